import { afterAll, beforeAll, expect, test } from 'vitest'
import { buildProfile, collectorTelemetry, type Embedded, openEmbedded } from './index.ts'

const start = Date.UTC(2026, 2, 1)
const scope = { namespace: 'shop0', window: { start_ms: start, end_ms: start + 10_000 } }
let engine: Embedded

beforeAll(async () => {
  engine = await openEmbedded()
  await engine.query('CREATE DATABASE real')
})
afterAll(() => engine.close())

/** Each span is `[id, parent, service, kind, name, more]`. They share one trace, unless `more` names another. */
async function profileOf(spans) {
  await engine.query(`CREATE OR REPLACE TABLE real.otel_traces (Timestamp DateTime64(9, 'UTC'), TraceId String,
    SpanId String, ParentSpanId String, ServiceName LowCardinality(String), SpanName LowCardinality(String),
    SpanKind LowCardinality(String), Duration UInt64, StatusCode String, StatusMessage String,
    ResourceAttributes Map(LowCardinality(String), String), SpanAttributes Map(LowCardinality(String), String)) ENGINE = Memory`)
  const rows = spans.map(([SpanId, ParentSpanId, ServiceName, SpanKind, SpanName, more = {}]) => ({
    ...{ SpanId, ParentSpanId, ServiceName, SpanKind, SpanName },
    Timestamp: new Date(start + (more.at ?? 0)).toISOString().replace(/[TZ]/g, ' ').trim(),
    TraceId: more.trace ?? 'one',
    Duration: (more.ms ?? 10) * 1e6,
    StatusCode: more.error === undefined ? 'Unset' : 'Error',
    StatusMessage: more.error ?? '',
    ResourceAttributes: { 'service.namespace': scope.namespace, ...more.resource },
    SpanAttributes: more.attributes ?? {},
  }))
  await engine.query(
    `INSERT INTO real.otel_traces FORMAT JSONEachRow\n${rows.map((row) => JSON.stringify(row)).join('\n')}`,
  )
  return buildProfile(collectorTelemetry(engine, 'real'), scope)
}

const named = ({ operations }, name) => operations.find((op) => op.name === name)

test('a call keeps its failure and its time, though its connection has spans', async () => {
  const profile = await profileOf([
    ['a', '', 'web', 'Client', 'GET', { error: 'connect ECONNREFUSED', ms: 20 }],
    ['b', 'a', 'web', 'Client', 'dns.lookup'],
    ['c', 'a', 'web', 'Internal', 'tcp.connect', { error: 'connect ECONNREFUSED' }],
  ])
  expect(named(profile, 'GET')).toMatchObject({ own_errors: 1, childless: 1, self: { sum_ms: 20 } })
  expect(named(profile, 'tcp.connect').orphans).toBeUndefined()
  expect(profile.edges).toEqual([])
})

test.each([
  ['dns', { error: 'getaddrinfo EAI_AGAIN tax' }],
  ['dns', { error: 'dial tcp: lookup tax on 10.0.0.10:53: i/o timeout' }],
  ['refused', { error: 'fetch failed', attributes: { 'error.type': 'ECONNREFUSED' } }],
  ['reset', { error: 'socket hang up' }],
  ['timeout', { attributes: { 'rpc.grpc.status_code': '4' } }],
  ['timeout', { attributes: { 'rpc.system.name': 'grpc', 'rpc.response.status_code': 'DEADLINE_EXCEEDED' } }],
])('a failure reads as %s: %j', async (way, more) => {
  const { operations } = await profileOf([['a', '', 'web', 'Client', 'call', more]])
  expect(operations).toMatchObject([{ errors: 1, failures: { timeout: 0, refused: 0, dns: 0, [way]: 1 } }])
})

test('the current RPC conventions give the protocol, and OK is no failure', async () => {
  const attributes = { 'rpc.system.name': 'grpc', 'rpc.status_code': 'OK' }
  const { operations } = await profileOf([['a', '', 'web', 'Client', 'call', { attributes }]])
  expect(operations).toMatchObject([{ protocol: 'rpc', errors: 0 }])
})

test.each([
  [{ 'db.query.text': 'SELECT a FROM "public"."items" i JOIN stock s ON 1' }, ['select', 'items', ['stock']]],
  [{ 'db.statement': 'insert into `orders`(id) values (?)' }, ['insert', 'orders', undefined]],
  [{ 'db.query.text': 'UPDATE stock SET n = 1' }, ['update', 'stock', undefined]],
  [{ 'db.query.summary': 'SELECT levels depots' }, ['select', 'levels', ['depots']]],
  [{ 'db.query.text': 'get from cart', 'db.operation.name': 'get' }, ['get', undefined, undefined]],
])('the verb and tables of %j', async (given, expected) => {
  const attributes = { 'db.system.name': 'other_sql', ...given }
  const { operations } = await profileOf([['a', '', 'web', 'Client', 'query', { attributes }]])
  expect(operations.map((op) => [op.verb, op.table, op.joined])).toEqual([expected])
})

test('a sidecar and an unnamed SDK belong to their workload, and a pod is known by any of its names', async () => {
  const resource = (pod) => ({ 'k8s.deployment.name': 'stock', 'pod.name': pod })
  const { services } = await profileOf([
    ['a', '', 'stock.shop0', 'Server', 'proxy', { resource: resource('first') }],
    ['b', 'a', 'unknown_service:java', 'Server', 'GET', { resource: resource('second') }],
  ])
  expect(services).toMatchObject([{ service: 'stock', pods: [expect.any(String), expect.any(String)] }])
})

test('ids with no digit fold by their number, and a busy route beside them stays', async () => {
  const paths = [...[...'abcdefghijklmnopqrstuvwxyz'].map((letter) => `${letter}-kettle`), ...Array(5).fill('search')]
  const { operations } = await profileOf(paths.map((path, id) => [`${id}`, '', 'web', 'Server', `GET /items/${path}`]))
  expect(operations.map((op) => [op.name, op.count])).toEqual([
    ['GET /items/*', 26],
    ['GET /items/search', 5],
  ])
})

test("a call takes its callee's route template, even one that never arrived", async () => {
  const call = (path) => ({ attributes: { 'http.request.method': 'GET', 'url.full': `http://tax${path}` } })
  const { operations } = await profileOf([
    ['a', '', 'web', 'Client', 'GET', call('/rates/eu')],
    ['b', 'a', 'tax', 'Server', 'GET /rates/:region'],
    ['c', '', 'web', 'Client', 'GET', call('/rates/jp')],
  ])
  expect(operations.filter((op) => op.service === 'web')).toMatchObject([{ route: '/rates/*', count: 2, childless: 1 }])
})

test('a span whose parent is lost is an orphan, and one whose parent outlasts the window is not', async () => {
  const profile = await profileOf([
    ['a', '', 'web', 'Server', 'parent', { ms: 60_000 }],
    ['b', 'a', 'web', 'Internal', 'child'],
    ['c', 'lost', 'web', 'Internal', 'child'],
  ])
  expect(named(profile, 'child')).toMatchObject({ count: 2, orphans: 1 })
})

test('an edge counts the failed children that took their parent with them', async () => {
  const request = (trace, error) => [
    ['a', '', 'web', 'Server', 'page', { trace, error }],
    ['b', 'a', 'web', 'Client', 'banner', { trace, error: 'boom' }],
  ]
  const { edges } = await profileOf([...request('1', 'boom'), ...request('2'), ...request('3')])
  expect(edges).toMatchObject([{ errors: 3, fatal: { all: 1, last: 1 } }])
})

test('each operation is described, also where no two spans of a block are alike', async () => {
  const names = ['add', 'list', 'pay']
  const profile = await profileOf(names.map((name) => [name, '', 'web', 'Server', name, { trace: name }]))
  expect(profile.operations.map((op) => op.name)).toEqual(names)
})

test('durations in microseconds are refused', async () => {
  const spans = Array.from({ length: 20 }, (_, trace) => [
    ['a', '', 'web', 'Server', 'parent', { trace: `${trace}`, ms: 0.03 }],
    ['b', 'a', 'web', 'Internal', 'child', { trace: `${trace}`, at: 2, ms: 0.02 }],
  ])
  await expect(profileOf(spans.flat())).rejects.toThrow(/20 of 20 spans start after .* microseconds/)
})

test.each(['DateTime', 'DateTime64(9)'])('gauges are read from a table whose time is a %s', async (type) => {
  await engine.query(`CREATE OR REPLACE TABLE real.otel_metrics_gauge ENGINE = Memory AS
    SELECT CAST(${start / 1000 + 1}, '${type}') AS TimeUnix, 'web' AS ServiceName, 'k8s.pod.cpu.usage' AS MetricName,
      0.5 AS Value, map('service.namespace', '${scope.namespace}') AS ResourceAttributes`)
  const { gauges } = await profileOf([['a', '', 'web', 'Server', 'GET']])
  expect(gauges).toMatchObject([{ service: 'web', gauge: 'cpu_cores', max: 0.5 }])
})
