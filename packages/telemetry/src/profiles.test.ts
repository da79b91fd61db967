import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { quantile, verify } from '@stumper/analysis'
import { type LocalClickHouse, startClickHouse } from '@stumper/sandbox/clickhouse'
import { insertsOf, loadSystem, type Span, simulateWindow } from '@stumper/sandbox/simulator'
import { BadInput, type Profiles, profilesSchema, Unreachable } from '@stumper/shared'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { runSql } from '../../../test/support/clickhouse.ts'
import { collectorTables } from './exporter-tables.ts'
import { buildProfile, buildProfiles, checkSchema, clickHouseSettings, connectClickHouse, hasArrived } from './index.ts'

// Eight hours from UTC, where a date string in a query would miss the windows.
process.env.TZ = 'Asia/Shanghai'

const namespace = 'shop3'
const start = Date.UTC(2026, 2, 1, 12)
const windowsFrom = (from) => ({
  normal: { start_ms: from, end_ms: from + 60_000 },
  abnormal: { start_ms: from + 60_000, end_ms: from + 120_000 },
})
const windows = windowsFrom(start)
const leaves = [
  { chaos_type: 'NetworkDelay', app: 'storefront', target: { target_service: 'cart' }, params: { latency: 300 } },
  { chaos_type: 'HTTPRequestAbort', app: 'tax-rules', target: { http_method: 'GET', route: '/rules/*' }, params: {} },
  { chaos_type: 'JVMMySQLLatency', app: 'ledger', target: { table: 'no_such' }, params: { latency_duration: 500 } },
  { chaos_type: 'JVMException', app: 'pricing', target: { class: 'Unused', method: 'never' }, params: {} },
]

const folder = mkdtempSync(join(tmpdir(), 'stumper-test-'))
let server: LocalClickHouse
let spans: Span[]
let clean: Profiles

async function execute(sql) {
  await runSql(server.url, sql)
}

function connect(database, query = '', more = {}) {
  const settings = { CLICKHOUSE_URL: `${server.url}/${query}`, CLICKHOUSE_DATABASE: database, ...more }
  const telemetry = connectClickHouse(clickHouseSettings.parse(settings))
  onTestFinished(() => telemetry.close())
  return telemetry
}

let copies = 0
/** The clean spans, rewritten by `columns`, in a database of their own that has no gauges. */
async function variant(columns, from = 'otel.otel_traces') {
  const database = `copy${++copies}`
  await execute(`CREATE DATABASE ${database}`)
  await execute(
    `CREATE TABLE ${database}.otel_traces ENGINE = MergeTree PARTITION BY toDate(Timestamp) ORDER BY () AS SELECT ${columns} FROM ${from}`,
  )
  return connect(database)
}

const verdictsOf = (profiles, claimed = leaves) => {
  const { leaves: judged, slo } = verify({ system: 'shop', leaves: claimed, profiles })
  return [...judged.map((leaf) => leaf.noop_cause ?? leaf.verdict), slo.impact]
}
const spanFigures = ({ normal, abnormal }) =>
  [normal, abnormal].map(({ operations, edges, services }) => ({ operations, edges, services }))
const renamedKeys = (column, from, to) =>
  `mapApply((k, v) -> (transform(toString(k), ${JSON.stringify(from).replaceAll('"', "'")}, ${JSON.stringify(to).replaceAll('"', "'")}), v), ${column}) AS ${column}`

beforeAll(async () => {
  server = await startClickHouse({ dataDir: folder })
  const model = await loadSystem({ system: 'shop' })
  const simulate = (window, more) =>
    simulateWindow({ model, namespace, window, seed: 1, spansPerWindow: 2500, ...more })
  const ours = [simulate(windows.normal), simulate(windows.abnormal, { leaves })]
  const neighbour = simulate(windows.abnormal, { namespace: 'shop4', spansPerWindow: 300 })
  spans = ours.flatMap((window) => window.spans)
  for (const statement of collectorTables()) await execute(statement)
  for (const { query, data } of insertsOf([...ours, neighbour])) await execute(`${query}\n${data}`)
  const telemetry = connectClickHouse(clickHouseSettings.parse({ CLICKHOUSE_URL: server.url }))
  clean = await buildProfiles(telemetry, { namespace, windows })
  await telemetry.close()
})

afterAll(async () => {
  await server?.stop()
  rmSync(folder, { recursive: true, force: true })
})

test('a profile holds the spans of its own namespace and window, and survives being stored', () => {
  const { start_ms, end_ms } = windows.abnormal
  const inside = spans.filter((span) => span.startMs >= start_ms && span.startMs < end_ms)
  const ofCart = inside.filter((span) => span.service === 'cart')
  const operations = clean.abnormal.operations.filter((op) => op.service === 'cart')
  const sum = (items, value) => items.reduce((total, item) => total + value(item), 0)
  expect(clean.abnormal.spans).toBe(inside.length)
  expect(sum(operations, (op) => op.duration.sum_ms)).toBeCloseTo(
    sum(ofCart, (span) => span.durationMs),
    0,
  )
  expect(sum(clean.abnormal.services.find((one) => one.service === 'cart').spans, Number)).toBe(ofCart.length)
  expect(clean.abnormal.gauges.map((gauge) => gauge.gauge)).toContain('cpu_limit')
  expect(profilesSchema.parse(JSON.parse(JSON.stringify(clean)))).toEqual(clean)
  expect(verdictsOf(clean)).toEqual(['landed', 'landed', 'cold-table', 'method-never-called', 'violated'])
})

test('one window alone gives the same profile', async () => {
  expect(await buildProfile(connect('otel'), { namespace, window: windows.abnormal })).toEqual(clean.abnormal)
})

describe('gives the same profile with', () => {
  const newKeys = ['http.request.method', 'http.response.status_code', 'url.full', 'server.address']
  const oldKeys = ['http.method', 'http.status_code', 'http.url', 'net.peer.name']
  const oldDb = ['db.system', 'db.sql.table', 'db.operation']
  const newDb = ['db.system.name', 'db.collection.name', 'db.operation.name']
  const only = (key) => `mapFilter((k, v) -> k != '${key}', ResourceAttributes)`
  test.each([
    [
      'old spellings of kind, status and attributes',
      `* REPLACE (concat('SPAN_KIND_', upper(SpanKind)) AS SpanKind, concat('STATUS_CODE_', upper(StatusCode)) AS StatusCode,
        toInt64(Duration) AS Duration, ${renamedKeys('SpanAttributes', newKeys, oldKeys)})`,
    ],
    [
      'new attribute names',
      `* REPLACE (${renamedKeys('SpanAttributes', [...oldKeys, ...oldDb], [...newKeys, ...newDb])})`,
    ],
    [
      'duplicated spans',
      '*',
      '(SELECT * FROM otel.otel_traces UNION ALL SELECT * FROM otel.otel_traces WHERE cityHash64(SpanId) % 3 = 0)',
    ],
    ['the namespace in service.namespace alone', `* REPLACE (${only('k8s.namespace.name')} AS ResourceAttributes)`],
    [
      'the namespace in k8s.namespace.name, and another value beside it',
      `* REPLACE (mapConcat(${only('service.namespace')}, map('service.namespace', 'shop')) AS ResourceAttributes)`,
    ],
  ])('%s', async (_, columns, from) => {
    const profiles = await buildProfiles(await variant(columns, from), { namespace, windows })
    expect(spanFigures(profiles)).toEqual(spanFigures(clean))
  })

  test('a server in another time zone', async () => {
    expect(await connect('otel').query('SELECT timezone() AS zone')).toEqual([{ zone: 'Asia/Shanghai' }])
    expect(await buildProfiles(connect('otel'), { namespace, windows })).toEqual(clean)
    expect(clean.normal.spans).toBe(spans.filter((span) => span.startMs < windows.normal.end_ms).length)
  })

  test.each([
    ['quoted', 1, '7'],
    ['bare', 0, 7],
  ])('%s 64-bit integers', async (_, setting, seven) => {
    const telemetry = connect('otel', `?ch_output_format_json_quote_64bit_integers=${setting}`)
    expect(await telemetry.query('SELECT toUInt64(7) AS n')).toEqual([{ n: seven }])
    expect(await buildProfiles(telemetry, { namespace, windows })).toEqual(clean)
  })

  test.each(['24.8', '25.7'])('the default settings of ClickHouse %s, which aegis deploys', async (version) => {
    const telemetry = connect('otel', `?ch_compatibility=${version}`)
    expect(await telemetry.query("SELECT getSetting('compatibility') AS version")).toEqual([{ version }])
    expect(await buildProfiles(telemetry, { namespace, windows })).toEqual(clean)
  })

  test("a window across the server's midnight", async () => {
    const shiftMs = 4 * 3_600_000 - 90_000
    const telemetry = await variant(`* REPLACE (Timestamp + INTERVAL ${shiftMs / 1000} SECOND AS Timestamp)`)
    expect(await telemetry.query(`SELECT DISTINCT _partition_id FROM ${telemetry.spanTable}`)).toHaveLength(2)
    const profiles = await buildProfiles(telemetry, { namespace, windows: windowsFrom(start + shiftMs) })
    expect(spanFigures(profiles)).toEqual(spanFigures(clean))
  })
})

describe('gives the same verdicts with', () => {
  test('no span kinds', async () => {
    const profiles = await buildProfiles(await variant("* REPLACE ('Unspecified' AS SpanKind)"), { namespace, windows })
    expect(new Set(profiles.abnormal.operations.map((op) => op.kind))).toEqual(new Set(['unknown']))
    expect(verdictsOf(profiles)).toEqual(verdictsOf(clean))
  })

  test('a service that calls itself', async () => {
    const telemetry = await variant("* REPLACE (if(ServiceName = 'tax', 'tax-rules', ServiceName) AS ServiceName)")
    expect(verdictsOf(await buildProfiles(telemetry, { namespace, windows }))).toEqual(verdictsOf(clean))
  })

  test.each([`pan'ier "é" \\ 购物车`, '__proto__'])('a service and a namespace named %s', async (name) => {
    const text = `unhex('${Buffer.from(name).toString('hex')}')`
    const telemetry = await variant(
      `* REPLACE (if(ServiceName = 'cart', ${text}, ServiceName) AS ServiceName,
        mapApply((k, v) -> (k, if(v = '${namespace}', ${text}, v)), ResourceAttributes) AS ResourceAttributes)`,
    )
    const claimed = [{ ...leaves[0], target: { target_service: name } }, ...leaves.slice(1)]
    expect(verdictsOf(await buildProfiles(telemetry, { namespace: name, windows }), claimed)).toEqual(verdictsOf(clean))
  })
})

test('self time counts overlapping children once, and leaves out a span that the window cuts', async () => {
  const rows = [
    ['p', '', 'a', 'parent', 0, 100],
    ['c1', 'p', 'a', 'child', 10, 40],
    ['c2', 'p', 'a', 'child', 30, 40],
    ['c3', 'p', 'a', 'call', 80, 10],
    ['s', 'c3', 'b', 'served', 83, 4],
    ['cut', '', 'a', 'parent', 59_990, 100],
  ]
  const values = rows.map(
    ([id, parent, service, name, at, ms]) => `('${id}', '${parent}', '${service}', '${name}', ${at}, ${ms})`,
  )
  const telemetry = await variant(
    `fromUnixTimestamp64Milli(${start} + c5) AS Timestamp, if(c1 = 'cut', 't2', 't1') AS TraceId, c1 AS SpanId, c2 AS ParentSpanId,
      c3 AS ServiceName, c4 AS SpanName, '' AS SpanKind, c6 * 1000000 AS Duration, '' AS StatusCode, '' AS StatusMessage,
      map('service.namespace', '${namespace}') AS ResourceAttributes, map('', '') AS SpanAttributes`,
    `values(${values})`,
  )
  const { operations, edges } = await buildProfile(telemetry, { namespace, window: windows.normal })
  const parent = operations.find((op) => op.name === 'parent')
  expect(parent).toMatchObject({
    count: 2,
    childless: 0,
    self: { n: 1, sum_ms: 30 },
    longest_self: { ms: 30, bucket: 0 },
  })
  expect(Math.abs(quantile(parent.duration, 0.5) - 100)).toBeLessThan(19)
  const edgeTo = (name) => edges.find((edge) => operations[edge.to].name === name)
  expect(edgeTo('child')).toMatchObject({ count: 2, parents: 1, last: 0 })
  expect(edgeTo('served')).toMatchObject({ count: 1, last: 1, transit: { sum_ms: 6 } })
  expect(operations.find((op) => op.name === 'child').reach).toEqual([[operations.indexOf(parent), 1, 2]])
})

test('telemetry has arrived only once the end of the window has', async () => {
  const scope = { namespace, window: windows.abnormal }
  const late = await variant('*', `otel.otel_traces WHERE toUnixTimestamp64Milli(Timestamp) < ${start + 90_000}`)
  expect(await hasArrived(connect('otel'), scope)).toBe(true)
  expect(await hasArrived(late, scope)).toBe(false)
  expect(await hasArrived(connect('otel'), { ...scope, namespace: 'shop9' })).toBe(false)
  const [, , cold] = verify({
    system: 'shop',
    leaves,
    profiles: await buildProfiles(late, { namespace, windows }),
  }).leaves
  expect(cold.verdict).toBe('inconclusive')
})

describe('a failure names its cause:', () => {
  test('a missing table', async () => {
    const failure = buildProfiles(connect('nowhere'), { namespace, windows })
    await expect(failure).rejects.toThrow(/no table nowhere\.otel_traces.*CLICKHOUSE_DATABASE/)
    await expect(failure).rejects.toBeInstanceOf(BadInput)
  })

  test('a missing column, though a missing gauge table is none', async () => {
    const telemetry = await variant('* EXCEPT ParentSpanId')
    await expect(buildProfiles(telemetry, { namespace, windows })).rejects.toThrow(
      /otel_traces has no column ParentSpanId/,
    )
    expect(await checkSchema(await variant('*'))).toEqual({ gauges: false })
  })

  test('a write, and a query over its memory', async () => {
    await expect(connect('otel').query('CREATE DATABASE written')).rejects.toThrow(/readonly/)
    const small = connect('otel', '', { STUMPER_QUERY_MEMORY_MB: 1 })
    await expect(small.query('SELECT uniqExact(number) FROM numbers(3000000)')).rejects.toThrow(
      /STUMPER_QUERY_MEMORY_MB/,
    )
  })

  test('a server that hangs up, after bounded retries and without its password', async () => {
    let tries = 0
    const rude = createServer((request) => {
      tries += 1
      request.socket.destroy()
    })
    await new Promise((resolve) => rude.listen(0, '127.0.0.1', resolve))
    onTestFinished(() => rude.close())
    const CLICKHOUSE_URL = `http://reader:hunter2@127.0.0.1:${rude.address().port}`
    const error = await connect('otel', '', { CLICKHOUSE_URL })
      .query('SELECT 1')
      .catch((e) => e)
    expect(error).toBeInstanceOf(Unreachable)
    expect(error.message).not.toContain('hunter2')
    expect(tries).toBe(3)
  })
})
