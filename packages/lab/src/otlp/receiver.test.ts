import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import {
  JsonLogsSerializer,
  JsonMetricsSerializer,
  JsonTraceSerializer,
  ProtobufLogsSerializer,
  ProtobufMetricsSerializer,
  ProtobufTraceSerializer,
} from '@opentelemetry/otlp-transformer'
import { resourceFromAttributes } from '@opentelemetry/resources'
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics'
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node'
import { type LocalClickHouse, startClickHouse } from '@stumper/sandbox/clickhouse'
import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { runSql } from '../../../../test/support/clickhouse.ts'
import { mostRequestBytes, Receiver } from './receiver.ts'

const dataDir = mkdtempSync(join(tmpdir(), 'stumper-test-'))
const receiver = new Receiver()
let clickHouse: LocalClickHouse
let url = ''

beforeAll(async () => {
  clickHouse = await startClickHouse({ dataDir })
  url = await receiver.start({ url: clickHouse.url, database: 'lab' })
})

afterAll(async () => {
  await receiver.stop()
  await clickHouse.stop()
  rmSync(dataDir, { recursive: true, force: true })
})

const post = (namespace, signal, body, headers = {}) =>
  fetch(`${url}/${namespace}/cart/cart-1/v1/${signal}`, { method: 'POST', body, headers })
const asJson = { 'content-type': 'application/json' }

async function stored(table, namespace, columns) {
  await receiver.flush()
  const sql = `SELECT ${columns} FROM lab.${table} WHERE ResourceAttributes['k8s.namespace.name'] = '${namespace}' FORMAT JSON`
  return JSON.parse(await runSql(clickHouse.url, sql)).data
}

const resource = resourceFromAttributes({ 'service.name': 'cart' })
const context = { traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8), traceFlags: 1 }

async function sdkMetrics() {
  const reader = new (class extends MetricReader {
    async onShutdown() {}
    async onForceFlush() {}
  })()
  const meter = new MeterProvider({ resource, readers: [reader] }).getMeter('shop')
  meter.createGauge('depth').record(0)
  meter.createCounter('orders', { valueType: 0 }).add(3, { speed: 'fast' })
  meter.createHistogram('took', { advice: { explicitBucketBoundaries: [1, 10] } }).record(4.5)
  return (await reader.collect()).resourceMetrics
}

test.each([
  ['protobuf', [ProtobufTraceSerializer, ProtobufLogsSerializer, ProtobufMetricsSerializer], {}],
  ['json', [JsonTraceSerializer, JsonLogsSerializer, JsonMetricsSerializer], asJson],
])("the SDK's %s reaches the exporter's columns unchanged", async (namespace, [traces, logs, metrics], headers) => {
  const attributes = { text: 'it\'s\t"é"\\', zero: 0, no: false, half: 0.5, list: ['a', 'b'] }
  const options = { kind: 2, startTime: [1_800_000_000, 123_456_789], attributes, links: [{ context }] }
  const span = new NodeTracerProvider({ resource }).getTracer('shop', '1.0').startSpan('GET', options)
  span.addEvent('exception', { why: 'late' }, [1_800_000_001, 0]).setStatus({ code: 2, message: 'timeout' })
  span.end([1_800_000_002, 123_456_790])
  const time = [1_800_000_000, 5]
  const record = {
    resource,
    instrumentationScope: { name: 'pino' },
    hrTime: time,
    hrTimeObserved: time,
    attributes: {},
  }
  const line = { ...record, body: { order: 7 }, severityNumber: 17, severityText: 'error', spanContext: context }
  const zipped = { ...headers, 'content-encoding': 'gzip' }
  const replies = [
    await post(namespace, 'traces', gzipSync(traces.serializeRequest([span])), zipped),
    await post(namespace, 'logs', logs.serializeRequest([line]), headers),
    await post(namespace, 'metrics', metrics.serializeRequest(await sdkMetrics()), headers),
  ]
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200])

  expect(
    await stored('otel_traces', namespace, '*, toString(toUnixTimestamp64Nano(Timestamp)) AS start'),
  ).toMatchObject([
    {
      start: '1800000000123456789',
      Duration: 2_000_000_001,
      TraceId: span.spanContext().traceId,
      SpanId: span.spanContext().spanId,
      ParentSpanId: '',
      ServiceName: 'cart',
      SpanKind: 'Client',
      StatusCode: 'Error',
      StatusMessage: 'timeout',
      SpanAttributes: { text: attributes.text, zero: '0', no: 'false', half: '0.5', list: '["a","b"]' },
      ResourceAttributes: { 'service.namespace': namespace, 'k8s.pod.name': 'cart-1' },
      'Events.Attributes': [{ why: 'late' }],
      'Links.SpanId': [context.spanId],
    },
  ])
  expect(await stored('otel_logs', namespace, 'Body, SeverityNumber, TraceId')).toEqual([
    { Body: '{"order":7}', SeverityNumber: 17, TraceId: context.traceId },
  ])
  expect(await stored('otel_metrics_gauge', namespace, 'MetricName, Value')).toEqual([
    { MetricName: 'depth', Value: 0 },
  ])
  expect(await stored('otel_metrics_sum', namespace, 'Value, IsMonotonic, Attributes')).toEqual([
    { Value: 3, IsMonotonic: true, Attributes: { speed: 'fast' } },
  ])
  expect(await stored('otel_metrics_histogram', namespace, 'Sum, BucketCounts, ExplicitBounds')).toEqual([
    { Sum: 4.5, BucketCounts: [0, 1, 0], ExplicitBounds: [1, 10] },
  ])
})

test('output is kept only from a service that exports no logs', async () => {
  const printed = (service, line) => ({ origin: { namespace: 'output', service, pod: 'p' }, atMs: Date.now(), line })
  const exported = { resourceLogs: [{ scopeLogs: [{ logRecords: [{ body: { stringValue: 'exported' } }] }] }] }
  await post('output', 'logs', JSON.stringify(exported), asJson)
  const output = [printed('cart', 'twice'), printed('mail', `{"level":40,"trace_id":"${context.traceId}"}`)]
  receiver.observe({ gauges: [], output })
  const rows = await stored('otel_logs', 'output', 'ServiceName, SeverityText, TraceId')
  expect(rows).toHaveLength(2)
  expect(rows).toContainEqual({ ServiceName: 'mail', SeverityText: 'WARN', TraceId: context.traceId })
})

test('no text or number in one export can cost the others their rows', async () => {
  const span = (name, time) => ({
    name,
    startTimeUnixNano: time,
    attributes: [{ key: name, value: { stringValue: name } }],
  })
  const names = [...fc.sample(fc.string({ unit: 'binary' }), 50), '\ud800', '\\\udc00', '\\ud800', '\0']
  const spans = [
    ...names.map((name) => span(name, '1800000000000000000')),
    span('early', 0),
    span('late', '9'.repeat(19)),
  ]
  await post('odd', 'traces', JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] }), asJson)
  const dataPoints = ['NaN', '-Infinity', 'x'].map((odd) => ({
    asDouble: odd,
    count: odd,
    sum: odd,
    bucketCounts: [odd, -1],
  }))
  const metrics = [{ gauge: { dataPoints } }, { histogram: { dataPoints, aggregationTemporality: 2 ** 40 } }]
  await post('odd', 'metrics', JSON.stringify({ resourceMetrics: [{ scopeMetrics: [{ metrics }] }] }), asJson)
  expect(await receiver.flush()).toBeUndefined()
  expect(await stored('otel_traces', 'odd', 'SpanName')).toHaveLength(spans.length)
})

test('without the secret nothing gets in, and what is not OTLP is refused and counts as lost', async () => {
  expect((await fetch(`${new URL(url).origin}/n/cart/p/v1/traces`, { method: 'POST', body: '' })).status).toBe(404)
  const refused = [
    await post('bad', 'traces', '{"resourceSpans": 3}', asJson),
    await post('bad', 'traces', Buffer.from([10, 200, 1])),
    await post('bad', 'traces', gzipSync(Buffer.alloc(mostRequestBytes + 1)), { 'content-encoding': 'gzip' }),
  ]
  expect(refused.map(({ status }) => status)).toEqual([400, 400, 400])
  expect(await refused[0].text()).toMatch(/not OTLP.*resourceSpans/)
  expect((await receiver.flush()).reason).toBe('an export of cart was refused')
})
