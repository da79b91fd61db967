import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseChecksums, sha256Of } from '@stumper/aegis'
import { type LocalClickHouse, startClickHouse } from '@stumper/sandbox/clickhouse'
import { insertsOf, loadSystem, simulateWindow } from '@stumper/sandbox/simulator'
import { BadInput } from '@stumper/shared'
import { Session } from 'chdb'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { runSql } from '../../../../test/support/clickhouse.ts'
import { needs, sharedPath } from '../../../../test/support/requirements.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import {
  buildProfiles,
  clickHouseSettings,
  collectorTables,
  connectClickHouse,
  DatapackReader,
  writeDatapack,
} from '../index.ts'

const start = Date.UTC(2026, 2, 1, 12) + 437
const windows = {
  normal: { start_ms: start, end_ms: start + 20_000 },
  abnormal: { start_ms: start + 20_291, end_ms: start + 40_563 },
}
const delay = {
  chaos_type: 'NetworkDelay',
  app: 'storefront',
  target: { target_service: 'cart' },
  params: { latency: 300 },
}
const subject = { system: 'shop', namespace: 'shop3', windows, leaves: [delay] }

const dataDir = mkdtempSync(join(tmpdir(), 'stumper-test-'))
let server: LocalClickHouse | undefined

async function execute(sql) {
  await runSql(server.url, sql)
}

function connect(database = 'otel') {
  const clickHouse = connectClickHouse(
    clickHouseSettings.parse({ CLICKHOUSE_URL: server.url, CLICKHOUSE_DATABASE: database }),
  )
  onTestFinished(() => clickHouse.close())
  return clickHouse
}

async function written(more = {}, clickHouse = connect()) {
  const folder = join(scratchFolder(), 'pack')
  await writeDatapack(clickHouse, { ...subject, ...more }, folder)
  return folder
}

/** The server's front reaches no file, so this goes to its engine. */
async function inFiles(sql) {
  const session = new Session(dataDir)
  onTestFinished(() => session.close())
  return JSON.parse(Buffer.from((await session.queryAsync(sql, { format: 'JSON' })).bytes()).toString()).data
}

const rowsOf = (folder, name, columns) => inFiles(`SELECT ${columns} FROM file('${join(folder, name)}.parquet')`)

beforeAll(async () => {
  server = await startClickHouse({ dataDir })
  for (const statement of collectorTables()) await execute(statement)
  const model = await loadSystem({ system: 'shop' })
  const simulate = (namespace, window, leaves = []) =>
    simulateWindow({ model, namespace, window, leaves, seed: 1, spansPerWindow: 600 })
  const traffic = [
    simulate('shop3', windows.normal),
    simulate('shop3', windows.abnormal, [delay]),
    simulate('shop4', windows.abnormal),
  ]
  const unlogged = traffic.map((window) => ({ ...window, logs: [] }))
  for (const { query, data } of insertsOf(unlogged)) await execute(`${query}\n${data}`)
  const at = (ms) => `fromUnixTimestamp64Milli(${ms})`
  const of = (namespace) => `map('service.namespace', '${namespace}', 'k8s.deployment.name', 'cart')`
  const { abnormal } = windows
  await execute(`INSERT INTO otel.otel_logs (Timestamp, Body, ResourceAttributes, LogAttributes) VALUES
    (${at(start - 1)}, 'too early', ${of('shop3')}, map()), (${at(start)}, 'first', ${of('shop3')}, map('path', '/a')),
    (${at(abnormal.end_ms - 1)}, 'last', ${of('shop3')}, map()), (${at(abnormal.end_ms)}, 'too late', ${of('shop3')}, map()),
    (${at(start)}, 'a neighbour', ${of('shop30')}, map()), (${at(start)}, 'Applied', ${of('shop3')}, map('event.domain', 'k8s'))`)
  await execute(`INSERT INTO otel.otel_metrics_sum (TimeUnix, Value, ResourceAttributes, Attributes) VALUES
    (${at(start)}, 7, ${of('shop3')}, map()), (${at(start)}, 8, ${of('shop4')}, map('source', 'shop30/cart')),
    (${at(start + 1)}, 9, map(), map('source', 'shop3/tax', 'source_workload', 'tax'))`)
  await execute(`INSERT INTO otel.otel_metrics_histogram (TimeUnix, BucketCounts, ExplicitBounds, ResourceAttributes)
    VALUES (${at(abnormal.start_ms)}, [1, 2], [0.5], ${of('shop3')})`)
})
afterAll(async () => {
  await server?.stop()
  rmSync(dataDir, { recursive: true, force: true })
})

test('each file holds its own namespace and window, and no event of Kubernetes', async () => {
  const folder = await written()
  expect(await rowsOf(folder, 'normal_logs', 'Body, LogAttributes')).toEqual([
    { Body: 'first', LogAttributes: '{"path":"/a"}' },
  ])
  expect(await rowsOf(folder, 'abnormal_logs', 'Body')).toEqual([{ Body: 'last' }])
  expect(await rowsOf(folder, 'normal_metrics_sum', 'ServiceName, Value')).toEqual([
    { ServiceName: 'cart', Value: 7 },
    { ServiceName: 'tax', Value: 9 },
  ])
  expect(await rowsOf(folder, 'abnormal_metrics_histogram', 'ExplicitBounds')).toEqual([{ ExplicitBounds: [0.5] }])
  expect(await rowsOf(folder, 'normal_metrics_histogram', 'Count')).toEqual([])
  expect(await rowsOf(folder, 'abnormal_trace_id_ts', 'count() AS n')).toEqual(
    await rowsOf(folder, 'abnormal_traces', 'uniqExact(TraceId) AS n'),
  )
  const checksums = parseChecksums(readFileSync(join(folder, 'sha256sum.txt'), 'utf8'))
  expect([...checksums.keys(), 'sha256sum.txt'].sort()).toEqual(readdirSync(folder).sort())
  for (const [name, sum] of checksums) expect(await sha256Of(join(folder, name)), name).toBe(sum)
})

test("traces and gauges have the columns of a recorded datapack's", async (context) => {
  needs(context, 'shared')
  const folder = await written()
  const columnsOf = async (pack, name) =>
    (await inFiles(`DESCRIBE file('${join(pack, name)}')`)).map(({ name, type }) => `${name} ${type}`)
  for (const name of ['normal_traces.parquet', 'normal_metrics.parquet'])
    expect(await columnsOf(folder, name)).toEqual(await columnsOf(sharedPath('data/recorded/rig-02'), name))
})

test('a collector with no logs or metrics gives the traces alone', async () => {
  await execute('CREATE DATABASE bare')
  await execute('CREATE TABLE bare.otel_traces ENGINE = Memory AS SELECT * FROM otel.otel_traces')
  expect(
    readdirSync(await written({}, connect('bare')))
      .filter((name) => name.startsWith('normal_'))
      .sort(),
  ).toEqual(['normal_trace_id_ts.parquet', 'normal_traces.parquet'])
})

test('expired telemetry, a reply that is cut off and a folder in use each leave nothing behind', async () => {
  const parent = scratchFolder()
  const folder = join(parent, 'pack')
  const clickHouse = connect()
  const expired = writeDatapack(clickHouse, { ...subject, namespace: 'shop9' }, folder)
  await expect(expired).rejects.toThrow(
    /no spans of shop9 in the normal window that began at 2026-03-01T12:00:00.437Z. They have expired/,
  )
  async function* stream(...query) {
    for await (const chunk of clickHouse.stream(...query)) yield chunk.subarray(0, 100)
    yield Buffer.from('Code: 241. DB::Exception: Memory limit exceeded')
  }
  await expect(writeDatapack({ ...clickHouse, stream }, subject, folder)).rejects.toThrow(
    /in the middle of normal_traces/,
  )
  expect(readdirSync(parent)).toEqual([])
  writeFileSync(join(parent, 'mine.txt'), '')
  await expect(writeDatapack(clickHouse, subject, parent)).rejects.toThrow(BadInput)
  expect(existsSync(join(parent, 'mine.txt'))).toBe(true)
})

// Last, because chdb binds one data directory to a process, and the reader needs its own.
test('a datapack reads back as the same claim and the same profiles, to the millisecond', async () => {
  const variant = { chaos_type: 'MemoryStress', variant: 'IOLatency', app: 'ledger', target: {}, params: {} }
  const folder = await written({ leaves: [delay, variant], simulated: true })
  const live = await buildProfiles(connect(), subject)
  await server.stop()
  server = undefined
  const reader = new DatapackReader()
  onTestFinished(() => reader.close())
  const pack = await reader.read(folder)
  expect(pack).toMatchObject({
    ...subject,
    simulated: true,
    leaves: [delay, { chaos_type: 'MemoryStress', app: 'ledger' }],
  })
  expect(live.abnormal.spans).toBeGreaterThan(100)
  expect(pack.profiles).toEqual(live)
})
