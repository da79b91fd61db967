import { graderService } from '@stumper/grader'
import { regradeSchema, reverifySchema } from '@stumper/operations/table'
import { currentGrade } from '@stumper/shared'
import { verifierService } from '@stumper/verifier'
import { expect, test } from 'vitest'
import { serveInTest } from '../../../../test/support/event-log.ts'
import { finishedPuzzles } from '../../../../test/support/finished-puzzles.ts'
import { regrade } from './regrade.ts'
import { reverify } from './reverify.ts'
import { answerGrading } from './revisions.ts'

async function all(lines) {
  const found = []
  for await (const line of lines) found.push(line)
  return found
}

const delay = {
  chaos_type: 'NetworkDelay',
  app: 'cart',
  target: { target_service: 'pricing' },
  params: { latency: 300 },
}

/** One puzzle, graded by services that have stopped since. */
async function gradedUnder(settings, ending = {}, prepare = async (_stack) => {}) {
  const stack = await finishedPuzzles({ STUMPER_TELEMETRY_DEADLINE_S: '0' })
  await prepare(stack)
  const ref = await stack.finish([delay], { ending })
  await stack.log.updatePuzzle(ref, () => ({ type: 'puzzle.submitted', data: { trace_id: 't', namespace: 'shop0' } }))
  const env = { ...stack.env, ...settings }
  const services = await Promise.all([serveInTest(verifierService, env), serveInTest(graderService, env)])
  await stack.graded(ref)
  await Promise.all(services.map((service) => service.stop()))
  return { ...stack, ref, grade: async () => currentGrade(await stack.log.loadPuzzle(ref)) }
}

const lenient = { slo_ms: 100_000 }

test('a grade keeps its rules, entrance and judge, whoever computes it next', async () => {
  const settings = { STUMPER_RULES: JSON.stringify(lenient), STUMPER_ENTRANCE: 'storefront', STUMPER_JUDGE: 'zed' }
  const { log, ref, grade } = await gradedUnder(settings)
  expect((await grade()).outcome).toBe('absorbed')
  for (const env of [{}, { STUMPER_RULES: '{"significance": 0}', STUMPER_ENTRANCE: 'cart' }])
    expect(await all(regrade({ log, system: 'shop', env }, regradeSchema.parse({})))).toEqual([
      { puzzles: 1, changed: 0 },
    ])

  await all(regrade({ log, system: 'shop', env: {} }, regradeSchema.parse({ rules: {} })))
  expect(await grade()).toMatchObject({ outcome: 'valid', criteria: { entrance: 'storefront', judges: ['zed'] } })
  expect((await log.loadPuzzle(ref)).grades[0].grade.criteria.rules).toMatchObject(lenient)
})

test("the judge's answer decides, also when another came first and no grader runs", async () => {
  const { log, ref, grade } = await gradedUnder({ STUMPER_JUDGE: 'zed' })
  for (const [opponent, cause] of Object.entries({ abe: 'search', zed: 'cart' })) {
    await log.updatePuzzle(ref, () => ({ type: 'puzzle.answered', data: { opponent, causes: [cause] } }))
    await answerGrading(log, {})(ref)
  }
  expect(await grade()).toMatchObject({ hard: false, hard_by: 'zed' })
})

test("the campaign's criteria win over the services' settings", async () => {
  const criteria = { rules: lenient, judges: ['zed'] }
  const { grade } = await gradedUnder({ STUMPER_JUDGE: 'abe' }, {}, ({ systems }) =>
    systems.command('shop', { do: 'change', changes: { criteria } }),
  )
  expect(await grade()).toMatchObject({ outcome: 'absorbed', criteria })
})

test("reverify reads the submission's namespace where the ending names none, as the verifier does", async () => {
  const { log, env, grade } = await gradedUnder({}, { namespace: null })
  expect((await grade()).outcome).toBe('valid')
  expect(await all(reverify({ log, system: 'shop', env }, reverifySchema.parse({ all: true })))).toEqual([
    { puzzles: 1, changed: 0 },
  ])
})
