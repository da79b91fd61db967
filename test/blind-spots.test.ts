import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { loadSystem } from '@stumper/sandbox/simulator'
import { expect, test } from 'vitest'
import { projectRoot } from './support/requirements.ts'
import { runStumper, scratchFolder } from './support/stumper.ts'

const spots = { east: ['accounts', 'cart', 'payments'], west: ['catalog', 'search', 'orders'] }
const rounds = 30

/** The example opponent, except that it never suspects some services. */
const blindOpponent = (blindTo: string[]) => `
const print = console.log
console.log = (line) => print(JSON.stringify({ causes: JSON.parse(line).causes.filter((name) => !${JSON.stringify(blindTo)}.includes(name)) }))
await import('${pathToFileURL(join(projectRoot, 'examples/opponent.mjs'))}')`

/** The puzzles after the first four rounds. Both campaigns have the same seed and the same six services to choose from. */
async function latePuzzles(name: keyof typeof spots) {
  const state = scratchFolder()
  const { workloads } = await loadSystem({ system: 'shop' })
  const others = workloads.map(({ app }) => app).filter((app) => !Object.values(spots).flat().includes(app))
  const avoided = ['family=network', 'family=dns', ...others.map((app) => `service=${app}`)]
  mkdirSync(join(state, 'shop'))
  writeFileSync(join(state, 'shop/memory.md'), avoided.map((what) => `avoid: ${what}\n`).join(''))
  writeFileSync(join(state, 'opponent.mjs'), blindOpponent(spots[name]))
  const plan = `--rounds ${rounds} --k-outer 2 --no-batches --cap jvm=100,http=100,dns=100,pod=100,stress=100`
  const { code, stderr } = await runStumper(
    [
      'run',
      'shop',
      '--sandbox',
      '--state-dir',
      state,
      ...plan.split(' '),
      '--opponent',
      `${name}=node ${state}/opponent.mjs`,
    ],
    { env: { STUMPER_SANDBOX_SPANS: '1500', STUMPER_SANDBOX_PUZZLE_S: '0.3' } },
  )
  expect(code, stderr).toBe(0)
  const folder = join(state, 'shop/rounds')
  const files = readdirSync(folder).map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')))
  return files.filter(({ round }) => round > 4).flatMap(({ puzzles }) => puzzles)
}

const shareOn = (puzzles, services) =>
  puzzles.filter((puzzle) => services.includes(puzzle.picked_faults[0].app)).length / puzzles.length

test("the planner's picks drift toward each opponent's own blind spot", { timeout: 600_000 }, async () => {
  const [east, west] = await Promise.all([latePuzzles('east'), latePuzzles('west')])
  for (const [name, puzzles] of Object.entries({ east, west }))
    for (const puzzle of puzzles.filter((puzzle) => puzzle.outcome === 'valid' && shareOn([puzzle], spots[name]) === 1))
      expect(puzzle).toMatchObject({ hard: true, hard_by: name })
  // Every pick is in one of the two spots, so this holds for the western one in the same measure.
  expect(shareOn(east, spots.east) - shareOn(west, spots.east)).toBeGreaterThan(0.1)
})
