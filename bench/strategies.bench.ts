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
import { type Arm, armNames, arms, judgeIn, type Played, playArm } from './strategies/arm.ts'
import { Laboratory, realSystem, shelfIn } from './strategies/laboratory.ts'
import { report, type Seed } from './strategies/report.ts'

const puzzles = 150
const results = join(import.meta.dirname, 'results/strategies')
const systems: { source: SystemSource; leastHard: number }[] = [
  { source: { system: 'shop' }, leastHard: 15 },
  { source: realSystem('ts'), leastHard: 8 },
  { source: realSystem('otel-demo'), leastHard: 8 },
]

/** The planner was tuned on seeds up to 55, and on 101 to 104. Whoever tunes it on these must measure on others. */
const heldOutSeeds = [56, 57, 58, 59, 60]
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
        `${source.system}, seed ${seed}, ${arms[arm].label}: ${played.filter(({ hard }) => hard).length} hard`,
      )
    }
  }
  await laboratory?.close()
}

function resultsOf(system: string, seed: number, wanted: readonly Arm[]): Seed {
  const read = (arm: Arm): Played[] => JSON.parse(readFileSync(fileOf(system, arm, seed), 'utf8'))
  return new Map(wanted.map((arm) => [arm, read(arm)]))
}

const words = process.argv.slice(2)
const orAll = <Item>(named: readonly Item[], all: readonly Item[]): readonly Item[] => (named.length > 0 ? named : all)
const seeds = orAll(words.filter((word) => /^\d+$/.test(word)).map(Number), heldOutSeeds)
const wanted = orAll(
  armNames.filter((arm) => words.includes(arm)),
  armNames,
)
const known: string[] = [...systems.map(({ source }) => source.system), ...armNames]
if (words.some((word) => !/^\d+$/.test(word) && !known.includes(word)))
  throw new Error(`Name seeds, or any of ${known.join(', ')}.`)
for (const { source, leastHard } of orAll(
  systems.filter(({ source }) => words.includes(source.system)),
  systems,
)) {
  if (source.catalogDir && !existsSync(source.catalogDir)) {
    console.error(`${source.system} is left out: it needs ${source.catalogDir}.`)
    continue
  }
  await playSeeds(source, seeds, wanted)
  const played = seeds.map((seed) => resultsOf(source.system, seed, wanted))
  report(source.system, played, leastHard)
}
