import { NoReply, traceDatapacks } from '@stumper/aegis'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { freshLog } from '../../../test/support/event-log.ts'
import { patiently, sandboxInTest } from '../../../test/support/sandbox.ts'
import { gradeOf } from '../../../test/support/scripted-campaign.ts'
import { algorithmStep } from './algorithms.ts'

async function validPuzzle(algorithms: string[] = []) {
  const [{ log }, { sandbox, aegis, submit, reached }] = await Promise.all([freshLog(), sandboxInTest()])
  const leaves = [{ chaos_type: 'PodFailure', app: 'cart', target: {}, params: {} }]
  const trace = await reached(await submit({ leaves, algorithms }))
  const [datapack] = await traceDatapacks(aegis, trace)
  const puzzle = {
    system: 'shop',
    campaign: 'c1',
    puzzle: 'r1p1',
    intent: { backend: 'aegis' },
    submission: { trace_id: trace.id },
    ending: { datapack, detector: { verdict: 'fired' } },
    grades: [{ grade: gradeOf('cart') }],
    answers: [],
  }
  const step = (algorithm, more = {}) =>
    algorithmStep({ log, aegis, deadlineMs: 600_000, sinceMs: Date.now(), ...more }, puzzle, algorithm, true)
  const answer = (algorithm, more = {}) =>
    vi.waitUntil(async () => [await step(algorithm, more)].find((result) => result !== 'waiting'), patiently)
  const runsOf = async (algorithm) => {
    const rows = await aegis.list('/api/v2/executions', {}, z.object({ id: z.number(), algorithm_name: z.string() }))
    return rows.filter((row) => row.algorithm_name === algorithm).length
  }
  return { sandbox, aegis, puzzle, step, answer, runsOf }
}

test('a run that was named at submit is collected, and another is started once however many ask', async () => {
  const { step, answer, runsOf } = await validPuzzle(['traceback'])
  expect(await answer('traceback')).toMatchObject({
    opponent: 'traceback',
    status: 'answered',
    source: 'aegis',
    causes: expect.arrayContaining([expect.any(String)]),
  })
  expect(await Promise.all([step('random'), step('random'), step('random')])).toContain('waiting')
  expect(await answer('random')).toMatchObject({ status: 'answered', version: expect.stringMatching(/^\d/) })
  expect([await runsOf('traceback'), await runsOf('random')]).toEqual([1, 1])
})

test('a run whose reply is lost is found by its label, and one that fails or is refused is no answer', async () => {
  const { sandbox, aegis, puzzle, step, answer, runsOf } = await validPuzzle()
  const write = aegis.write.bind(aegis)
  const lost = vi.spyOn(aegis, 'write').mockImplementationOnce(async (...call) => {
    await write(...call)
    throw new NoReply('the connection broke', true)
  })
  expect(await step('random')).toBe('waiting')
  expect((await answer('random')).status).toBe('answered')
  expect([lost.mock.calls.length, await runsOf('random')]).toEqual([1, 1])

  sandbox.failures.next('algorithm-failed')
  puzzle.answers.push(await answer('traceback'))
  expect(puzzle.answers).toMatchObject([{ status: 'crashed', causes: [] }])
  expect(await step('traceback')).toBe('none')
  expect(await answer('traceback', { retries: true })).toMatchObject({ status: 'answered' })
  expect(await step('unheard-of')).toMatchObject({
    status: 'crashed',
    details: expect.stringContaining('aegis answered'),
  })
  expect(await step('unheard-of', { deadlineMs: 0 })).toMatchObject({ status: 'timed-out' })
})
