import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import {
  Aegis,
  AegisAnswered,
  activeTraces,
  cancelTrace,
  downloadDatapack,
  findSubmission,
  NoReply,
  ProxyAnswered,
  readTrace,
  removeFault,
  requireSystem,
  traceDatapacks,
  traceDetector,
} from '@stumper/aegis'
import { loadSettings } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { patiently, sandboxInTest } from '../../../../test/support/sandbox.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { sandboxSettings } from '../settings.ts'
import { Failures } from './failures.ts'

test('a failed submit leaves a trace or not, and its label tells which', async () => {
  const { sandbox, aegis, submit } = await sandboxInTest({}, { tuning: { restart: 600 } })
  const cases = [
    ['pool-full', AegisAnswered, false],
    ['submit-error', AegisAnswered, false],
    ['empty-items', Error, false],
    ['rate-limited', ProxyAnswered, false],
    ['error-after-commit', AegisAnswered, true],
    ['proxy-error-after-commit', ProxyAnswered, true],
    ['lost-reply', NoReply, true],
    ['never-enqueued', NoReply, true],
  ] as const
  await aegis.projectId()
  for (const [index, [label, kind, committed]] of cases.entries()) {
    sandbox.failures.next(label)
    await expect(submit({ label, namespace: `shop${index}` }), label).rejects.toBeInstanceOf(kind)
    const records = sandbox.record().filter((record) => record.label === label)
    expect(records.map(({ failedOnPurpose }) => failedOnPurpose)).toEqual(committed ? [[label]] : [])
    expect(await findSubmission(aegis, { label, sinceMs: Date.now() })).toEqual(
      committed ? { trace_id: records[0].trace_id, namespace: `shop${index}` } : undefined,
    )
  }
  expect((await activeTraces(aegis)).map(({ state }) => state)).toEqual(['Pending', 'Running', 'Running', 'Running'])

  const held = vi.fn(() => findSubmission(aegis, { label: 'held', sinceMs: Date.now() }))
  sandbox.afterCommit(held)
  const traceId = await submit({ label: 'held', namespace: 'shop9' })
  expect(held).toHaveResolvedWith({ trace_id: traceId, namespace: 'shop9' })
})

test('each death in the pipeline has its last event, and a failed build keeps its windows', async () => {
  const { sandbox, aegis, outage, submit, reached } = await sandboxInTest()
  const deaths = [
    ['restart-failed', 'restart.pedestal.failed'],
    ['restart-stuck', 'trace.cancelled'],
    ['injection-failed', 'fault.injection.failed'],
    ['batch-refused', 'fault.injection.failed'],
    ['build-failed', 'datapack.build.failed'],
    ['detector-failed', 'algorithm.run.failed'],
    ['algorithm-failed', 'algorithm.run.failed'],
  ] as const
  for (const [index, [name, last_event]] of deaths.entries()) {
    sandbox.failures.next(name)
    const leaves = name === 'batch-refused' ? [outage, { ...outage, app: 'cart' }] : [outage]
    const trace = await reached(await submit({ leaves, namespace: `shop${index}`, algorithms: ['random'] }))
    expect(trace, name).toMatchObject({ state: 'Failed', last_event })
    expect(sandbox.record().at(-1)?.failedOnPurpose).toEqual([name])
    if (name === 'build-failed')
      expect(await traceDatapacks(aegis, trace)).toMatchObject([
        { built: false, windows: sandbox.record().at(-1)?.windows },
      ])
  }
})

test('cancelling leaves a fault live, and only removing it ends it', async () => {
  const { sandbox, aegis, submit, reached } = await sandboxInTest()
  sandbox.failures.next('stays-running')
  const trace = await reached(await submit(), /fault.injection.started/)
  await cancelTrace(aegis, trace.id)
  expect(sandbox.record()).toMatchObject([{ state: 'Cancelled', faults: [{ live: true }] }])
  expect(await removeFault(aegis, trace)).toBe(true)
  expect(sandbox.record()).toMatchObject([{ faults: [{ live: false }] }])
  expect(await readTrace(aegis, '11111111-2222-4333-8444-555555555555')).toBeUndefined()
})

test('a lock that expires during the restart lets a namespace be handed out twice', async () => {
  const { sandbox, submit } = await sandboxInTest({}, { tuning: { restart: 600, maxCount: 1 } })
  await submit({ namespace: null })
  await vi.waitFor(() => submit({ namespace: null }), patiently)
  await vi.waitFor(
    () => expect(sandbox.record()).toMatchObject([{ restartedUnder: true }, { namespace: 'shop0' }]),
    patiently,
  )
})

test('a full pool answers 429, overlapping allocations 500, and a named namespace waits for its lock', async () => {
  const { sandbox, aegis, submit, reached } = await sandboxInTest(
    {
      STUMPER_SANDBOX_PUZZLE_S: '6000',
    },
    { tuning: { maxCount: 2 } },
  )
  await submit({ namespace: null })
  await submit({ namespace: null })
  await expect(submit({ namespace: null })).rejects.toMatchObject({ status: 429, retryAfterMs: undefined })
  await vi.waitFor(async () => {
    const errors = await Promise.all([1, 2, 3].map(() => submit({ namespace: null }).catch((error) => error.status)))
    expect(errors).toContain(500)
  }, patiently)
  expect(sandbox.overlappingSubmits()).toBeGreaterThan(0)
  await reached(await submit({ namespace: 'shop1' }), /no.namespace.available/)
  await submit({ namespace: 'shop7' })
  expect((await requireSystem(aegis, 'shop')).count).toBe(8)
  await expect(submit({ namespace: 'other' })).rejects.toMatchObject({ status: 400 })
  await expect(requireSystem(aegis, 'shoq')).rejects.toThrow('It knows: shop')
})

test('the client rides out a lost token, proxy errors, Infinity and a cut download', async () => {
  const { sandbox, aegis, submit, reached } = await sandboxInTest()
  const listProjects = () => aegis.list('/api/v2/projects', {}, z.object({ id: z.number() }))
  await listProjects()
  for (const name of ['token-expired', 'proxy-error', 'read-error', 'infinity'] as const) sandbox.failures.next(name)
  expect(await listProjects()).toHaveLength(2)
  await aegis.projectId()
  sandbox.failures.next('token-expired')
  const trace = await reached(await submit())
  expect(sandbox.record()).toHaveLength(1)
  expect((await traceDetector(aegis, trace))?.issues[0].kinds).toEqual(['succ_rate'])

  const [{ id }] = await traceDatapacks(aegis, trace)
  const [clean, cut] = [scratchFolder(), scratchFolder()]
  const files = await downloadDatapack(aegis, id, clean)
  sandbox.failures.next('download-cut', 2)
  writeFileSync(join(cut, 'normal_traces.parquet.part'), 'not its first bytes')
  writeFileSync(join(cut, 'env.json'), 'damaged')
  await downloadDatapack(aegis, id, cut)
  for (const file of files)
    expect(readFileSync(join(cut, file)).equals(readFileSync(join(clean, file))), file).toBe(true)

  const stranger = new Aegis({ ...aegis.settings, AEGIS_KEY_SECRET: 'ks_wrong' })
  await expect(stranger.signIn().finally(() => stranger.close())).rejects.toBeInstanceOf(BadInput)
})

test('a rate fails the same chances for the same seed, and a misspelt one is refused', () => {
  const draws = (seed: number) => {
    const failures = new Failures(seed)
    failures.rate('lost-reply', 0.2)
    return Array.from({ length: 500 }, () => failures.strikes('lost-reply'))
  }
  expect(draws(1)).toEqual(draws(1))
  expect(draws(1)).not.toEqual(draws(2))
  expect(draws(1).filter(Boolean).length / 500).toBeCloseTo(0.2, 1)
  const rates = (text: string) =>
    loadSettings(sandboxSettings, { STUMPER_SANDBOX_FAILURES: text }).STUMPER_SANDBOX_FAILURES.flatMap(
      (one) => one.rates,
    )
  expect(rates('build-failed=0.1, lost-reply = 1')).toEqual([
    ['build-failed', 0.1],
    ['lost-reply', 1],
  ])
  for (const text of ['build=0.1', 'build-failed', 'build-failed=2']) expect(() => rates(text)).toThrow(BadInput)
})
