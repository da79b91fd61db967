import type { Attributes } from './engine/spans.ts'
import type { SimulatedWindow } from './window.ts'

const label = 'LowCardinality(String)'
const map = `Map(${label}, String)`

const identifier = (name: string): string => `\`${name.replace(/[\\`]/g, '\\$&')}\``

function bloomFilters(...columns: string[]): string {
  return columns
    .flatMap((column) => [
      `INDEX idx_${column}_keys mapKeys(${column}) TYPE bloom_filter(0.01) GRANULARITY 1`,
      `INDEX idx_${column}_values mapValues(${column}) TYPE bloom_filter(0.01) GRANULARITY 1`,
    ])
    .join(', ')
}

/** The OpenTelemetry Collector's tables, without their expiry: simulated time is not the server's. */
export function collectorTables(database = 'otel'): string[] {
  const db = identifier(database)
  return [
    `CREATE DATABASE IF NOT EXISTS ${db}`,
    `CREATE TABLE IF NOT EXISTS ${db}.otel_traces (
      Timestamp DateTime64(9), TraceId String, SpanId String, ParentSpanId String, TraceState String,
      SpanName ${label}, SpanKind ${label}, ServiceName ${label}, ResourceAttributes ${map},
      ScopeName String, ScopeVersion String, SpanAttributes ${map}, Duration UInt64,
      StatusCode ${label}, StatusMessage String,
      Events Nested (Timestamp DateTime64(9), Name ${label}, Attributes ${map}),
      Links Nested (TraceId String, SpanId String, TraceState String, Attributes ${map}),
      INDEX idx_trace_id TraceId TYPE bloom_filter(0.001) GRANULARITY 1,
      ${bloomFilters('ResourceAttributes', 'SpanAttributes')},
      INDEX idx_duration Duration TYPE minmax GRANULARITY 1
    ) ENGINE = MergeTree PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))`,
    `CREATE TABLE IF NOT EXISTS ${db}.otel_metrics_gauge (
      ResourceAttributes ${map}, ResourceSchemaUrl String, ScopeName String, ScopeVersion String,
      ScopeAttributes ${map}, ScopeDroppedAttrCount UInt32, ScopeSchemaUrl String, ServiceName ${label},
      MetricName String, MetricDescription String, MetricUnit String, Attributes ${map},
      StartTimeUnix DateTime64(9), TimeUnix DateTime64(9), Value Float64, Flags UInt32,
      Exemplars Nested (FilteredAttributes ${map}, TimeUnix DateTime64(9), Value Float64, SpanId String, TraceId String),
      ${bloomFilters('ResourceAttributes', 'ScopeAttributes', 'Attributes')}
    ) ENGINE = MergeTree PARTITION BY toDate(TimeUnix)
      ORDER BY (ServiceName, MetricName, Attributes, toUnixTimestamp64Nano(TimeUnix))`,
  ]
}

export interface Insert {
  query: string
  /** Goes on the line after the query. */
  data: string
}

const escapes: Readonly<Record<string, string>> = { '\t': '\\t', '\n': '\\n', '\r': '\\r', '\0': '\\0' }
const escaped = (text: string): string => text.replace(/[\\'\t\n\r\0]/g, (found) => escapes[found] ?? `\\${found}`)

function mapLiteral(attributes: Attributes): string {
  return `{${Object.entries(attributes).map(([key, value]) => `'${escaped(key)}':'${escaped(value)}'`)}}`
}

/** Epoch seconds, which no time zone can misread. ClickHouse takes them for a date unless they have ten digits. */
function timestamp(epochMs: number): string {
  const micros = String(Math.floor(epochMs * 1000)).padStart(16, '0')
  return `${micros.slice(0, -6)}.${micros.slice(-6)}`
}

/** A window has thousands of rows and a few hundred distinct values in each text column. */
function cached<Key, Text>(encode: (key: Key) => Text): (key: Key) => Text {
  const known = new Map<Key, Text>()
  return (key) => {
    let text = known.get(key)
    if (text === undefined) {
      text = encode(key)
      known.set(key, text)
    }
    return text
  }
}

const traceColumns =
  'Timestamp, TraceId, SpanId, ParentSpanId, SpanName, SpanKind, ServiceName, ResourceAttributes, SpanAttributes, Duration, StatusCode, StatusMessage'
const gaugeColumns = 'ResourceAttributes, MetricName, TimeUnix, Value'

/** One insert for each table that gets rows. */
export function insertsOf(windows: readonly SimulatedWindow[], database = 'otel'): Insert[] {
  const text = cached(escaped)
  const attributes = cached(mapLiteral)
  let traces = ''
  let gauges = ''
  for (const { namespace, ...window } of windows) {
    const resourceOf = (own: (app: string) => Attributes) =>
      cached((app: string) =>
        cached((pod: string) =>
          mapLiteral({ ...own(app), 'k8s.namespace.name': namespace, 'k8s.pod.name': pod, 'k8s.deployment.name': app }),
        ),
      )
    const ofPod = resourceOf(() => ({}))
    const ofService = resourceOf((app) => ({ 'service.name': app, 'service.namespace': namespace }))
    for (const span of window.spans)
      traces += `${timestamp(span.startMs)}\t${span.traceId}\t${span.spanId}\t${span.parentSpanId}\t${text(span.name)}\t${span.kind}\t${text(span.service)}\t${ofService(span.service)(span.pod)}\t${attributes(span.attributes)}\t${Math.round(span.durationMs * 1e6)}\t${span.status}\t${text(span.statusMessage)}\n`
    for (const gauge of window.gauges)
      gauges += `${ofPod(gauge.app)(gauge.pod)}\t${gauge.metric}\t${timestamp(gauge.timeMs)}\t${gauge.value.toFixed(4)}\n`
  }
  const db = identifier(database)
  return [
    { query: `INSERT INTO ${db}.otel_traces (${traceColumns}) FORMAT TabSeparated`, data: traces },
    { query: `INSERT INTO ${db}.otel_metrics_gauge (${gaugeColumns}) FORMAT TabSeparated`, data: gauges },
  ].filter(({ data }) => data !== '')
}
