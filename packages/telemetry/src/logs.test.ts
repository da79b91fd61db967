import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { collectorTables, collectorTelemetry, type Embedded, openDatapack, openEmbedded } from './index.ts'
import { readLogs } from './logs.ts'

const start = Date.UTC(2026, 2, 1)
const windows = [0, 10_000].map((from) => ({ start_ms: start + from, end_ms: start + from + 10_000 }))
let engine: Embedded

beforeAll(async () => {
  engine = await openEmbedded()
  for (const statement of collectorTables('logged')) await engine.query(statement)
})
afterAll(() => engine.close())

/** A line is its text, or `[text, more]`. Each comes a millisecond after the last, unless `more.at` says when. */
async function store(lines) {
  await engine.query('TRUNCATE TABLE logged.otel_logs')
  const rows = lines.map((line, place) => {
    const [Body, { at = place, span = '', resource, ...more } = {}] = [line].flat()
    const ResourceAttributes = { 'service.namespace': 'shop0', ...resource }
    const ids = { TraceId: span && `trace${span}`, SpanId: span }
    return {
      Timestamp: ((start + at) / 1000).toFixed(3),
      ServiceName: 'cart',
      Body,
      ResourceAttributes,
      ...ids,
      ...more,
    }
  })
  await engine.query(
    `INSERT INTO logged.otel_logs FORMAT JSONEachRow\n${rows.map((row) => JSON.stringify(row)).join('\n')}`,
  )
}

const read = (database = 'logged') =>
  readLogs(collectorTelemetry(engine, database), 'shop0', windows, ['cart', 'tax', 'orders'])
const logsOf = (lines) => store(lines).then(() => read())
const counts = ({ templates }) => Object.fromEntries(templates.map(({ text, count }) => [text, count]))

test.each([
  ['took * ms for order *', ['took 5 ms for order 1f0c5b9e-77aa', 'took 1200 ms for order ab12cd34-0e0e']],
  ['user logged in', ['user logged in: ada', 'user logged in: grace']],
  ['cart was saved as', ['cart was saved as {"items":["lamp"]}', 'cart was saved as {"items":[]}']],
  ['card charged', ['{"level":30,"user":"ada","msg":"card charged"}', '{"user":"grace","msg":"card charged"}']],
  ['card charged', ['user=ada msg="card charged"', 'level=info user=grace msg="card charged"']],
  ['no such café', ['no such café\n  at first', 'no such café\n  at second']],
  [
    'shop.cart: emptied',
    ['2026-03-01 00:00:01,250 INFO shop.cart: emptied', '2026-03-01 00:00:09,7 INFO shop.cart: emptied'],
  ],
])('lines that differ only in their values are one template: %s', async (template, lines) => {
  expect(counts((await logsOf(lines))[0])).toEqual({ [template]: 2 })
})

test('a place in the source tells a statement, whatever its words', async () => {
  const [{ templates }] = await logsOf([
    'Cart#41 sum is ada',
    'Cart#41 sum is grace',
    'Cart#57 sum is ada',
    'cart.go:9 up',
  ])
  expect(templates.map(({ line, count }) => [line, count])).toEqual([
    [41, 2],
    [57, 1],
    [9, 1],
  ])
})

test('severity comes from the number, the text or the line, and a failed connection is told by its words', async () => {
  const [{ templates }] = await logsOf([
    ['a declined', { SeverityNumber: 17 }],
    ['b payment refused', { SeverityText: 'Warning' }],
    'c [ERROR] call failed: tax: connection refused',
    ['d retrying', { SeverityNumber: 13, LogAttributes: { 'exception.type': 'ECONNRESET' } }],
    ['e no error after a timeout', { SeverityNumber: 9 }],
  ])
  expect(templates.map(({ text, severity, failure }) => [text, severity, failure])).toEqual([
    ['a declined', 'error', undefined],
    ['b payment refused', 'warn', undefined],
    ['c [ERROR] call failed: tax: connection refused', 'error', 'refused'],
    ['d retrying', 'warn', 'reset'],
    ['e no error after a timeout', 'info', undefined],
  ])
})

test('each window has its own lines by time, and none of another namespace or of Kubernetes', async () => {
  const [normal, abnormal] = await logsOf([
    ['early', { at: -1 }],
    ['ready', { at: 2500 }],
    ['ready', { at: 13_000 }],
    ['ready', { at: 19_999, ServiceName: '', resource: { 'k8s.deployment.name': 'cart' } }],
    ['late', { at: 20_000 }],
    ['foreign', { resource: { 'service.namespace': 'shop1' } }],
    ['Killing', { LogAttributes: { 'k8s.event.reason': 'Killing' } }],
  ])
  expect([counts(normal), counts(abnormal)]).toEqual([{ ready: 1 }, { ready: 2 }])
  expect(abnormal.templates[0].first_bucket).toBe(3)
  expect(abnormal.volumes).toEqual([{ service: 'cart', severity: 'info', lines: [0, 0, 0, 1, 0, 0, 0, 0, 0, 1] }])
})

test.each([
  ['ERROR POST /orders failed: tax: invalid reply', 'tax'],
  ['WARN cart got no answer from http://orders:8080/list', 'orders'],
  ['ERROR POST /orders failed: tax-rules and syntax.tax are no peers', undefined],
  ['INFO asking tax now', undefined],
])('the peer of "%s" is %s', async (line, peer) => {
  const [{ templates }] = await logsOf([line])
  expect(templates.map((template) => template.peer)).toEqual([peer])
})

test('the order within a span counts each template once', async () => {
  const inSpan = (span, ...texts) => texts.map((text) => [text, { span }])
  const [{ templates }] = await logsOf([
    ...inSpan('x', 'asked', 'loaded', 'asked', 'loaded', 'sent'),
    ...inSpan('y', 'asked', 'sent'),
    'loaded',
  ])
  expect(templates.map(({ text, count, spans, next }) => [text, count, spans, next.toSorted()])).toEqual([
    [
      'asked',
      3,
      2,
      [
        [1, 1],
        [2, 1],
      ],
    ],
    ['loaded', 3, 1, [[2, 1]]],
    ['sent', 2, 2, []],
  ])
})

test('any lines are all counted, in a bounded number of templates', async () => {
  const line = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 200 }), fc.stringMatching(/^[a-z]{9}$/))
  const [lines] = fc.sample(fc.array(line, { minLength: 600, maxLength: 600 }), 1)
  const [{ templates }] = await logsOf(lines)
  expect(templates.reduce((sum, { count }) => sum + count, 0)).toBe(600)
  expect(templates.length).toBeLessThanOrEqual(203)
})

test('a collector with no logs gives none, and a table without TimestampTime is read', async () => {
  await store(['ready'])
  await engine.query('CREATE DATABASE newer')
  expect(await read('newer')).toBeUndefined()
  await engine.query(
    'CREATE TABLE newer.otel_logs ENGINE = Memory AS SELECT * EXCEPT TimestampTime FROM logged.otel_logs',
  )
  expect(await read('newer')).toEqual(await read())
})

test.each([
  ['raw', 'Timestamp, TraceId, SpanId, SeverityText, ServiceName, Body, toJSONString(LogAttributes) AS LogAttributes'],
  [
    'normalised',
    'Timestamp AS time, TraceId AS trace_id, SpanId AS span_id, SeverityText AS level, ServiceName AS service_name, Body AS message',
  ],
])('a datapack in the %s layout gives the same logs', async (_, columns) => {
  const folder = mkdtempSync(join(tmpdir(), 'stumper-test-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const live = await logsOf([
    ['asked', { span: 'x' }],
    ['declined', { span: 'x', SeverityText: 'ERROR' }],
  ])
  const write = (name, select) => engine.query(`INSERT INTO FUNCTION file('${join(folder, name)}.parquet') ${select}`)
  const spans = `SELECT now64(9) AS time, 't' AS trace_id, 's' AS span_id, '' AS parent_span_id, 'cart' AS service_name, 'GET' AS span_name, 1 AS duration`
  for (const side of ['normal', 'abnormal']) await write(`${side}_traces`, spans)
  await write('normal_logs', `SELECT ${columns} FROM logged.otel_logs`)
  writeFileSync(
    join(folder, 'env.json'),
    '{"NAMESPACE": "shop0", "NORMAL_START": 1, "NORMAL_END": 2, "ABNORMAL_START": 2, "ABNORMAL_END": 3}',
  )
  const pack = await openDatapack(folder, engine)
  expect(await readLogs(pack.telemetry, 'shop0', windows).finally(pack.close)).toEqual(live)
})
