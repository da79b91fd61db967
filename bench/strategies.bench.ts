/**
 * Compares the strategies on simulated systems: npm run bench -- strategies [system...] [arm...] [seed...]
 * Each finished campaign is kept in bench/results/strategies, so a run can be split among processes, and resumed.
 * After a change to the planner or the analysis delete its JSON files, and after one to the simulator or the profiles
 * the whole folder.
 */
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { windowsKept } from '@stumper/planning'
import type { SystemSource } from '@stumper/sandbox/simulator'
import { type Arm, arms, judgeIn, type Played, playArm } from './strategies/arm.ts'
import { overSeeds, totalOf, written } from './strategies/intervals.ts'
import { Laboratory, realSystem, shelfIn } from './strategies/laboratory.ts'
import { armLabels, curvesOf } from './strategies/plot.ts'
import { reportTarget } from './targets.ts'

type Seed = Record<Arm, Played[]>

const puzzles = 150
const results = join(import.meta.dirname, 'results/strategies')
const sources: SystemSource[] = [{ system: 'shop' }, realSystem('ts')]

/** The planner was tuned on seeds 1 to 10 and 101 to 103. Whoever tunes it on these must measure on others. */
const heldOutSeeds = [11, 12, 13, 14, 15]
const fileOf = (system: string, arm: Arm, seed: number): string => join(results, `${system}-${arm}-${seed}.json`)

async function playSeeds(source: SystemSource, seeds: readonly number[], wanted: readonly Arm[]): Promise<void> {
  let laboratory: Laboratory | undefined
  for (const seed of seeds) {
    const due = wanted.filter((arm) => !existsSync(fileOf(source.system, arm, seed)))
    if (due.length === 0) continue
    laboratory ??= await Laboratory.open(source, shelfIn(join(results, 'profiles')))
    const normals = await laboratory.normalWindows(seed, windowsKept)
    const judge = judgeIn(laboratory, seed, normals)
    for (const arm of due) {
      const played = await playArm(laboratory, { arm, seed, puzzles, normals, judge })
      writeFileSync(fileOf(source.system, arm, seed), JSON.stringify(played))
      console.error(
        `${source.system}, seed ${seed}, ${armLabels[arm]}: ${played.filter(({ hard }) => hard).length} hard`,
      )
    }
  }
  await laboratory?.close()
}

function resultsOf(system: string, seed: number): Seed {
  const read = (arm: Arm): Played[] => JSON.parse(readFileSync(fileOf(system, arm, seed), 'utf8'))
  return { learned: read('learned'), unlearning: read('unlearning'), genetic: read('genetic'), random: read('random') }
}

function report(system: string, seeds: readonly Seed[]): void {
  const count = (arm: Arm, wanted: (puzzle: Played) => boolean) =>
    totalOf((seed: Seed) => seed[arm].filter(wanted).length)
  const hard = (arm: Arm) => count(arm, (puzzle) => puzzle.hard)
  const share = (arm: Arm, outcome: Played['outcome']) =>
    overSeeds(
      seeds,
      (sample) => (100 * count(arm, (puzzle) => puzzle.outcome === outcome)(sample)) / (puzzles * sample.length),
    )
  const lead = (arm: Arm) => overSeeds(seeds, (sample) => hard('learned')(sample) / hard(arm)(sample))
  console.log(`\n${system} (simulated): ${seeds.length} seeds of ${puzzles} puzzles, with 95% intervals\n`)
  console.log(
    '| Strategy | Valid | No-ops | Hard | Different fingerprints among them | `learned` over it |\n|---|---|---|---|---|---|',
  )
  for (const arm of arms) {
    const distinct = totalOf(
      (seed: Seed) => new Set(seed[arm].filter((puzzle) => puzzle.hard).map(({ fingerprint }) => fingerprint)).size,
    )
    const cells = [
      armLabels[arm],
      written(share(arm, 'valid'), 1, '%'),
      written(share(arm, 'injection-noop'), 1, '%'),
      written(overSeeds(seeds, hard(arm))),
      distinct(seeds),
      arm === 'learned' ? '' : written(lead(arm), 2),
    ]
    console.log(`| ${cells.join(' | ')} |`)
  }
  const predicted = totalOf((seed: Seed) => seed.learned.reduce((sum, puzzle) => sum + (puzzle.predicted_hard ?? 0), 0))
  console.log(`\nThe learned planner predicted ${predicted(seeds).toFixed(0)} hard puzzles.`)
  reportTarget(`${system}: valid puzzles, %`, share('learned', 'valid').value, '>=', 60)
  reportTarget(`${system}: no-ops, %`, share('learned', 'injection-noop').value, '<=', 10)
  reportTarget(`${system}: hard puzzles over random`, lead('random').value, '>=', 3)
  reportTarget(`${system}: hard puzzles over genetic`, lead('genetic').value, '>=', 2)
  reportTarget(
    `${system}: hard puzzles more than with learning off`,
    hard('learned')(seeds) - hard('unlearning')(seeds),
    '>=',
    1,
  )
  writeFileSync(join(results, `strategies-${system}.svg`), curvesOf(system, seeds))
}

const words = process.argv.slice(2)
const orAll = <Item>(named: readonly Item[], all: readonly Item[]): readonly Item[] => (named.length > 0 ? named : all)
const seeds = orAll(words.filter((word) => /^\d+$/.test(word)).map(Number), heldOutSeeds)
const wanted = orAll(
  arms.filter((arm) => words.includes(arm)),
  arms,
)
const known: string[] = [...sources.map(({ system }) => system), ...arms]
if (words.some((word) => !/^\d+$/.test(word) && !known.includes(word)))
  throw new Error(`Name seeds, or any of ${known.join(', ')}.`)
for (const source of orAll(
  sources.filter(({ system }) => words.includes(system)),
  sources,
)) {
  if (source.catalogDir && !existsSync(source.catalogDir)) {
    console.error(`${source.system} is left out: it needs ${source.catalogDir}.`)
    continue
  }
  await playSeeds(source, seeds, wanted)
  if (wanted.length === arms.length)
    report(
      source.system,
      seeds.map((seed) => resultsOf(source.system, seed)),
    )
}
