import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { decodeEntry } from '@stumper/runtime'
import { expect, test } from 'vitest'
import { freshLog } from './support/event-log.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

// Each file is what `stumper export shop --log` wrote in that release or format, from a simulated campaign. Add files; never rewrite one.
const folder = join(import.meta.dirname, 'fixtures/logs')

/** Facts that no change of rules should touch. Newer rules may well change the other grades. */
const recorded = {
  'shop-0.1.0.jsonl.gz': {
    events: 69,
    puzzles: 10,
    facts: {
      r1p1: { outcome: 'valid', hard_by: 'example', offline_rca: { named_cause: 'accounts', correct: true } },
      r1p2: { outcome: 'environment-failure', failure: { cause: 'restart-failed' } },
      r1p3: { excluded: true },
      r1p4: { outcome: 'injection-noop' },
      r2p3: { picked_faults: [{ app: 'cart' }, { app: 'inventory' }], injection_landed: true },
    },
  },
  'shop-profile-2.jsonl.gz': {
    events: 36,
    puzzles: 4,
    facts: {
      r1p1: { outcome: 'valid', hard_by: 'example', offline_rca: { named_cause: 'reviews', correct: true } },
      r1p2: { outcome: 'absorbed' },
      r2p2: { outcome: 'valid', offline_rca: { named_cause: 'warehouse', correct: false } },
    },
  },
}

test.each(readdirSync(folder))('%s is restored, read whole and replayed', async (file) => {
  const { events, puzzles, facts } = recorded[file]
  const { env, log } = await freshLog()
  const state = scratchFolder()
  const stumper = async (...args: string[]) => {
    const { code, stdout, stderr } = await runStumper([...args, '--state-dir', state, '--json'], { env })
    expect(code, stdout + stderr).toBe(0)
    return jsonLines(stdout)
  }

  await stumper('import', 'shop', join(folder, file))
  const problems = []
  for await (const entry of log.entries()) problems.push(decodeEntry(entry).problem)
  expect(problems).toEqual(new Array(events).fill(undefined))

  expect((await stumper('regrade', 'shop')).at(-1).puzzles).toBe(puzzles)
  expect(await stumper('regrade', 'shop')).toEqual([{ puzzles, changed: 0 }])
  const rounds = join(state, 'shop/rounds')
  const onDisk = readdirSync(rounds).flatMap((name) => JSON.parse(readFileSync(join(rounds, name), 'utf8')).puzzles)
  expect(new Set(onDisk.map(({ meaning }) => meaning))).toEqual(new Set([2]))
  const firstRevisions = []
  for await (const { type, data } of log.events({ system: 'shop' }))
    if (type === 'puzzle.graded' && data.revision === 1) firstRevisions.push(data.grade.meaning)
  expect(firstRevisions).toEqual(new Array(puzzles).fill(1))
  expect(Object.fromEntries(onDisk.map((puzzle) => [puzzle.id, puzzle]))).toMatchObject(facts)
})

test('a state directory of release 0.1.0 opens whole, gains its secret, and goes on', async () => {
  const state = scratchFolder()
  execFileSync('tar', ['-xzf', join(import.meta.dirname, 'fixtures/state-0.1.0.tar.gz'), '-C', state])
  const stumper = async (line: string) => {
    const { code, stdout, stderr } = await runStumper([...line.split(' '), '--sandbox', '--state-dir', state, '--json'])
    expect(code, stderr).toBe(0)
    return jsonLines(stdout)
  }
  const outcomes = () =>
    readdirSync(join(state, 'shop/rounds'))
      .sort()
      .flatMap((name) => JSON.parse(readFileSync(join(state, 'shop/rounds', name), 'utf8')).puzzles)
      .map(({ id, outcome, hard }) => [id, outcome, hard])
  const before = outcomes()
  expect((await stumper('campaign status shop'))[0].campaign.funnel.graded).toBe(before.length)
  expect(statSync(join(state, 'shop/.secret')).mode & 0o777).toBe(0o600)
  await stumper('run shop --rounds 1 --k-outer 1')
  expect(outcomes()).toEqual([...before, expect.anything()])
})
