import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import {
  confirmedHittablePoints,
  downloadDatapack,
  findExecution,
  hittablePoints,
  pointThatRuns,
  readCatalog,
  readInjection,
  recentInjections,
  runAlgorithm,
  traceDatapacks,
  traceDetector,
  traceExecutions,
  traceNamespace,
} from '@stumper/aegis'
import { type Leaf, pointKey } from '@stumper/shared'
import { expect, onTestFinished, test } from 'vitest'
import { sandboxInTest } from '../../../test/support/sandbox.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { startClickHouse } from './clickhouse/index.ts'
import { catalogOfModel, readSandboxRecord } from './index.ts'

test('a puzzle runs through to the detector, the algorithms and a datapack', async () => {
  const { sandbox, aegis, outage, submit, reached } = await sandboxInTest()
  const trace = await reached(await submit({ algorithms: ['traceback', 'random'], namespace: null }))
  expect(trace).toMatchObject({ state: 'Completed', last_event: 'algorithm.result.collection' })
  expect(await traceNamespace(aegis, trace.id)).toBe('shop0')
  expect((await traceDetector(aegis, trace))?.verdict).toBe('fired')
  const executions = await traceExecutions(aegis, trace)
  expect(executions.map(({ algorithm, causes }) => [algorithm, causes.length > 0])).toEqual([
    ['detector', false],
    ['traceback', true],
    ['random', true],
  ])

  const [datapack] = await traceDatapacks(aegis, trace)
  const [record] = sandbox.record()
  expect(datapack).toMatchObject({ built: true, windows: record.windows })
  expect(record).toMatchObject({ label: 'puzzle', faults: [{ live: false, truth: { hadEffect: true } }] })
  expect((await readInjection(aegis, datapack.id)).leaves).toEqual([outage])
  expect(await downloadDatapack(aegis, datapack.id, scratchFolder())).toContain('abnormal_traces.parquet')

  const later = await runAlgorithm(aegis, { algorithm: 'random', datapack: datapack.name, label: 'later' })
  await reached(later.trace_id)
  expect(await findExecution(aegis, 'later')).toMatchObject({ state: 'success', causes: executions[2].causes })
  expect(await findExecution(aegis, 'never')).toBeUndefined()
})

test("the catalog's first row runs, whatever the spec names, and the client foresees it", async () => {
  const { sandbox, aegis, submit, reached } = await sandboxInTest()
  const catalog = await readCatalog(aegis, 'shop')
  expect(catalog).toEqual(catalogOfModel(sandbox.model))
  const hittable = hittablePoints(catalog)
  expect(await confirmedHittablePoints(aegis, 'shop', catalog)).toEqual(hittable)

  const shadowed = catalog.find((point) => point.chaos_type === 'HTTPRequestAbort' && !hittable.includes(point))
  const exact = hittable.findLast((point) => point.chaos_type === 'JVMException')
  for (const [index, point] of [shadowed, exact].entries())
    await reached(await submit({ leaves: [{ ...point, params: {} }], namespace: `shop${index}` }))
  const [moved, kept] = sandbox.record().map(({ faults }) => faults[0].ran)
  expect(pointKey(moved)).not.toBe(pointKey(shadowed))
  expect(moved).toMatchObject(await pointThatRuns(aegis, 'shop', shadowed))
  expect(kept.point_id).toBe(exact.point_id)

  const nowhere: Leaf = { chaos_type: 'PodKill', app: 'nowhere', target: {}, params: {} }
  expect((await reached(await submit({ leaves: [nowhere] }))).last_event).toBe('fault.injection.failed')
})

test('a batch has two build chains, counts once, and loses a leaf without a point in silence', async () => {
  const { sandbox, aegis, outage, submit, reached } = await sandboxInTest()
  await expect(submit({ leaves: [outage, { ...outage, chaos_type: 'PodKill' }] })).rejects.toThrow(/duplicate_services/)
  const trace = await reached(await submit({ leaves: [outage, { ...outage, app: 'nowhere' }] }))
  const [first, second] = await traceDatapacks(aegis, trace)
  expect([second.name, second.id]).toEqual([first.name, first.id + 1])
  expect(await recentInjections(aegis, 'shop', 50)).toMatchObject([
    { trace_id: trace.id, leaves: [outage, { app: 'nowhere' }] },
  ])
  expect(await recentInjections(aegis, 'ts', 50)).toEqual([])
  expect(sandbox.record()[0].faults.map(({ ran }) => ran?.app)).toEqual([outage.app, undefined])
})

test('a sandbox resumes its traces and its timeline, and a seed fixes its telemetry', async () => {
  const tracesOf = async (seed: number, interrupt: boolean) => {
    let run = await sandboxInTest({}, { seed })
    await run.reached(await run.submit())
    const second = await run.submit()
    if (interrupt) {
      await run.sandbox.stop()
      run = await sandboxInTest({}, { seed, stateDir: run.stateDir })
    }
    const [datapack] = await traceDatapacks(run.aegis, await run.reached(second))
    const [before, after] = readSandboxRecord(run.stateDir)
    expect(after.windows.normal.start_ms).toBeGreaterThan(before.windows.abnormal.end_ms)
    const folder = scratchFolder()
    await downloadDatapack(run.aegis, datapack.id, folder)
    await run.sandbox.stop()
    return readFileSync(join(folder, 'normal_traces.parquet'))
  }
  const traces = await tracesOf(1, false)
  expect((await tracesOf(1, true)).equals(traces)).toBe(true)
  expect((await tracesOf(2, false)).equals(traces)).toBe(false)
})

test("on a server of the user's, it keeps to a database of its own and to time that no earlier sandbox used", async () => {
  const server = await startClickHouse({ dataDir: scratchFolder() })
  onTestFinished(() => server.stop())
  const windows = []
  for (const _ of ['first', 'second']) {
    const { sandbox, submit, reached } = await sandboxInTest({ STUMPER_SANDBOX_CLICKHOUSE_URL: server.url })
    await reached(await submit())
    expect(sandbox.env).toMatchObject({ CLICKHOUSE_URL: new URL(server.url).origin, CLICKHOUSE_DATABASE: 'sandbox' })
    windows.push(sandbox.record()[0].windows)
  }
  expect(windows[1].normal.start_ms).toBeGreaterThan(windows[0].abnormal.end_ms)
})
