import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { loadSystem } from '@stumper/sandbox/simulator'
import { expect, test } from 'vitest'
import { projectRoot } from './support/requirements.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

const spots = { east: ['accounts', 'cart', 'payments'], west: ['catalog', 'search', 'orders'] }

/** The example opponent, except that it never suspects some services. */
const blindOpponent = (blindTo: string[]) => `
const print = console.log
console.log = (line) => print(JSON.stringify({ causes: JSON.parse(line).causes.filter((name) => !${JSON.stringify(blindTo)}.includes(name)) }))
await import('${pathToFileURL(join(projectRoot, 'examples/opponent.mjs'))}')`

/**
 * Plays one round and plans the next. The first is planned before any grade and the second after all of them, so the
 * two campaigns pose the same puzzles, and their next plans differ by the opponent alone.
 */
async function campaignAgainst(name: keyof typeof spots) {
  const state = scratchFolder()
  const { workloads } = await loadSystem({ system: 'shop' })
  const others = workloads.map(({ app }) => app).filter((app) => !Object.values(spots).flat().includes(app))
  const avoided = ['family=network,dns,stress', ...others.map((app) => `service=${app}`)]
  mkdirSync(join(state, 'shop'))
  writeFileSync(join(state, 'shop/memory.md'), avoided.map((what) => `avoid: ${what}\n`).join(''))
  writeFileSync(join(state, 'opponent.mjs'), blindOpponent(spots[name]))
  const run = async (...args: string[]) => {
    const common = 'run shop --sandbox --no-batches --cap jvm=100,http=100,pod=100'.split(' ')
    const { code, stdout, stderr } = await runStumper([...common, '--state-dir', state, ...args], {
      env: { STUMPER_SANDBOX_SPANS: '1500', STUMPER_SANDBOX_PUZZLE_S: '0.3' },
    })
    expect(code, stderr).toBe(0)
    return stdout
  }
  await run(
    '--rounds',
    '1',
    '--k-outer',
    '20',
    '--allow-path',
    join(projectRoot, 'examples'),
    '--opponent',
    `${name}=node ${state}/opponent.mjs`,
  )
  const folder = join(state, 'shop/rounds')
  const played = readdirSync(folder).flatMap((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')).puzzles)
  return { played, next: jsonLines(await run('--dry-run', '--json', '--k-outer', '8')) }
}

test("the planner's picks drift toward each opponent's own blind spot", { timeout: 600_000 }, async () => {
  const [east, west] = await Promise.all([campaignAgainst('east'), campaignAgainst('west')])
  for (const [name, { played }] of Object.entries({ east, west })) {
    const missed = played.filter(
      ({ outcome, fairness, picked_faults }) =>
        outcome === 'valid' && fairness === 'fair' && spots[name].includes(picked_faults[0].app),
    )
    expect(missed.length).toBeGreaterThan(0)
    for (const puzzle of missed) expect(puzzle).toMatchObject({ hard: true, hard_by: name })
  }
  // Every pick is in one of the two spots, so this holds for the western one in the same measure.
  const [own, other] = [east, west].map(
    ({ next }) => next.filter(({ leaves }) => spots.east.includes(leaves[0].app)).length,
  )
  expect(own - other).toBeGreaterThanOrEqual(2)
})
