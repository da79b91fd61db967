import { graderService } from '@stumper/grader'
import { excludeSchema, regradeSchema } from '@stumper/operations/table'
import { currentGrade } from '@stumper/shared'
import fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import { generateLog } from '../../../../bench/regrade/generated-log.ts'
import { simulatedPuzzles } from '../../../../bench/regrade/simulated-puzzles.ts'
import { freshLog, serveInTest } from '../../../../test/support/event-log.ts'
import { opponentsCaughtUp } from './caught-up.ts'
import { exclude, ranDuring } from './exclude.ts'
import { regrade } from './regrade.ts'
import { answerGrading } from './revisions.ts'
import { eachPuzzle } from './selection.ts'

let pool = []
beforeAll(async () => {
  pool = await simulatedPuzzles(10, 2000)
})

async function all(lines) {
  const found = []
  for await (const line of lines) found.push(line)
  return found
}

async function history(puzzles = 20) {
  const { log, env } = await freshLog()
  await generateLog(log, { puzzles, pool })
  const load = (selection = {}) =>
    all(eachPuzzle({ log, system: 'shop' }, { puzzles: [], ...selection }, async (puzzle) => puzzle))
  const replay = (options = {}, criteria = {}) =>
    all(regrade({ log, system: 'shop', env: {} }, regradeSchema.parse({ ...options, ...criteria })))
  return { log, env, load, replay }
}

/** No added time breaks the SLO, so only failures still do. */
const lenient = { rules: { slo_ms: 1e9 } }
const idsOf = (puzzles) => puzzles.flatMap(({ puzzle }) => puzzle ?? []).sort()

test('unchanged rules change nothing, and write nothing', async () => {
  const { log, replay } = await history()
  const end = await log.lastSeq()
  expect(await replay()).toEqual([{ puzzles: 20, changed: 0 }])
  expect(await log.lastSeq()).toBe(end)
})

test('a changed threshold changes exactly the puzzles that it should, and keeps their old grades', async () => {
  const { log, load, replay } = await history()
  const before = await load()
  const slowed = before.filter((puzzle) =>
    currentGrade(puzzle).slo.breaches.some(({ evidence }) => /\bslow\b/.test(evidence)),
  )
  expect(before.filter((puzzle) => currentGrade(puzzle).outcome === 'valid' && !slowed.includes(puzzle))).not.toEqual(
    [],
  )
  expect(slowed.length).toBeGreaterThan(0)

  const end = await log.lastSeq()
  const preview = await replay({ dry_run: true }, lenient)
  expect(await log.lastSeq()).toBe(end)
  expect(await replay({}, lenient)).toEqual(preview)
  expect(idsOf(preview)).toEqual(idsOf(slowed))
  for (const puzzle of await load()) {
    const old = before.find((other) => other.puzzle === puzzle.puzzle).grades
    expect(puzzle.grades.slice(0, old.length)).toEqual(old)
    expect(puzzle.grades.length - old.length).toBe(idsOf(slowed).includes(puzzle.puzzle) ? 1 : 0)
  }
  expect(await replay({}, lenient)).toEqual([{ puzzles: 20, changed: 0 }])
  expect((await replay({ rounds: { from: 2 } }, { rules: {} })).at(-1)).toEqual({
    puzzles: 10,
    changed: slowed.length / 2,
  })
})

test('a re-grade that is interrupted beside a live grader is finished by the next one', async () => {
  const { log, env, load, replay } = await history(40)
  const expected = await replay({ dry_run: true }, lenient)
  expect(expected.flatMap(({ changes }) => changes ?? [])).toContainEqual({
    what: 'outcome',
    from: 'valid',
    to: 'absorbed',
  })
  await serveInTest(graderService, env)

  const stop = new AbortController()
  const interrupted = async () => {
    for await (const _ of regrade({ log, system: 'shop', env: {}, signal: stop.signal }, regradeSchema.parse(lenient)))
      stop.abort(new Error('Ctrl-C'))
  }
  await expect(interrupted()).rejects.toThrow('Ctrl-C')
  expect((await replay({}, lenient)).at(-1).changed).toBeLessThan(expected.at(-1).changed)
  await opponentsCaughtUp(log)
  const revisions = new Map((await load()).map((puzzle) => [puzzle.puzzle, puzzle.grades.length]))
  for (const { puzzle, revision } of expected.slice(0, -1)) expect(revisions.get(puzzle)).toBe(revision)
  expect(await replay({}, lenient)).toEqual([{ puzzles: 40, changed: 0 }])
})

test('an answer that came long after the grade is seen, and the first by name judges until another is named', async () => {
  const { log, load, replay } = await history(140)
  const puzzle = (await load({ rounds: { to: 1 } })).find(
    (puzzle) => currentGrade(puzzle).outcome === 'valid' && puzzle.answers.length === 0,
  )
  const answer = (opponent) =>
    log.updatePuzzle(puzzle, () => ({ type: 'puzzle.answered', data: { opponent, causes: ['x'] } }))
  await answer('b')
  expect(await replay()).toMatchObject([{ puzzle: puzzle.puzzle }, { puzzles: 140, changed: 1 }])
  await answer('a')
  const grade = answerGrading(log, {})
  await grade(puzzle)
  expect(currentGrade(await log.loadPuzzle(puzzle)).hard_by).toBe('a')
  const [line] = await replay({ puzzles: [puzzle.puzzle] }, { judges: ['b'] })
  expect(line.changes).toEqual([{ what: 'hard_by', from: 'a', to: 'b' }])
})

test('an answer leaves a grade under the rules that it was made by', async () => {
  const { log, load, replay } = await history(10)
  const strict = { rules: { slo_ms: 600_000 } }
  const [changed] = (await replay({}, strict)).filter(({ fields }) => fields?.includes('slo'))
  const [puzzle] = await load({ puzzles: [changed.puzzle] })
  await log.updatePuzzle(puzzle, () => ({ type: 'puzzle.answered', data: { opponent: 'late', causes: ['x'] } }))
  const grade = answerGrading(log, {})
  await grade(puzzle)
  expect(currentGrade(await log.loadPuzzle(puzzle)).scores.at(-1).opponent).toBe('late')
  expect(await replay({}, strict)).toEqual([{ puzzles: 10, changed: 0 }])
})

test('a puzzle whose profiles are gone keeps its grade and is named, and the rest go on', async () => {
  const { log, load, replay } = await history(10)
  const [puzzle] = await load()
  await log.updatePuzzle(puzzle, () => ({
    type: 'puzzle.verified',
    data: { ...puzzle.verification, profiles: 'gone' },
  }))
  expect(await replay()).toEqual([
    { puzzle: puzzle.puzzle, skipped: expect.stringContaining('stumper reverify') },
    { puzzles: 10, changed: 0 },
  ])
})

test('puzzles are excluded by name, round or period, reversibly, and a misspelt name changes nothing', async () => {
  const { log, load } = await history()
  const run = (options) => all(exclude({ log, system: 'shop' }, excludeSchema.parse(options)))
  const excluded = async () => idsOf((await load()).filter((puzzle) => puzzle.excluded))
  await expect(run({ puzzles: ['r1p1', 'r9p9'] })).rejects.toThrow('no puzzle r9p9')
  await run({ rounds: { to: 1 }, dry_run: true })
  await run({ until: '2001-01-01T00:00:00Z' })
  expect(await excluded()).toEqual([])
  await run({ puzzles: ['r2p3'] })
  expect((await run({ rounds: { from: 2, to: 2 } })).at(-1)).toEqual({ puzzles: 10, changed: 9 })
  expect(await excluded()).toHaveLength(10)
  await run({ since: '2001-01-01T00:00:00Z', undo: true })
  expect(await excluded()).toEqual([])
  expect(() => exclude({ log, system: 'shop' }, excludeSchema.parse({}))).toThrow('Name the puzzles')
})

test('a puzzle is in a period exactly when the two share a moment', () => {
  const span = fc.tuple(fc.nat(20), fc.integer({ min: 1, max: 10 })).map(([start, length]) => [start, start + length])
  const at = (ms) => new Date(ms).toISOString()
  fc.assert(
    fc.property(span, span, ([began, ended], [since, until]) => {
      const shares = Array.from({ length: until - since }, (_, ms) => since + ms).some(
        (ms) => ms >= began && ms <= ended,
      )
      expect(ranDuring({ reached: { submitting: at(began), finished: at(ended) } }, at(since), at(until))).toBe(shares)
    }),
  )
})

test('a judge who is named before answering is kept, with no new revision', async () => {
  const { log, load, replay } = await history(10)
  const puzzle = (await load()).find((one) => currentGrade(one).outcome === 'valid' && one.answers.length === 0)
  expect(await replay({}, { judges: ['zed'] })).toEqual([{ puzzles: 10, changed: 0 }])
  for (const opponent of ['abe', 'zed'])
    await log.updatePuzzle(puzzle, () => ({ type: 'puzzle.answered', data: { opponent, causes: ['x'] } }))
  await replay()
  expect(currentGrade(await log.loadPuzzle(puzzle)).hard_by).toBe('zed')
})
