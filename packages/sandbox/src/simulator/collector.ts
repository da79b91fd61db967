import { getOrInsert } from '@stumper/shared'
import { quoted } from '@stumper/telemetry'
import type { Attributes } from './engine/spans.ts'
import type { SimulatedWindow } from './window.ts'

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
  return (key) => getOrInsert(known, key, encode)
}

const traceColumns =
  'Timestamp, TraceId, SpanId, ParentSpanId, SpanName, SpanKind, ServiceName, ResourceAttributes, SpanAttributes, Duration, StatusCode, StatusMessage'
const logColumns = 'Timestamp, TraceId, SpanId, SeverityText, SeverityNumber, ServiceName, Body, ResourceAttributes'
const severityNumbers = { INFO: 9, WARN: 13, ERROR: 17 }
const gaugeColumns = 'ResourceAttributes, MetricName, TimeUnix, Value'

/** One insert for each table that gets rows. */
export function insertsOf(windows: readonly SimulatedWindow[], database = 'otel'): Insert[] {
  const text = cached(escaped)
  const attributes = cached(mapLiteral)
  let traces = ''
  let logs = ''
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
    for (const line of window.logs)
      logs += `${timestamp(line.timeMs)}\t${line.traceId}\t${line.spanId}\t${line.severity}\t${severityNumbers[line.severity]}\t${text(line.service)}\t${text(line.body)}\t${ofService(line.service)(line.pod)}\n`
    for (const gauge of window.gauges)
      gauges += `${ofPod(gauge.app)(gauge.pod)}\t${gauge.metric}\t${timestamp(gauge.timeMs)}\t${gauge.value.toFixed(4)}\n`
  }
  const db = quoted(database, '`')
  return [
    { query: `INSERT INTO ${db}.otel_traces (${traceColumns}) FORMAT TabSeparated`, data: traces },
    { query: `INSERT INTO ${db}.otel_logs (${logColumns}) FORMAT TabSeparated`, data: logs },
    { query: `INSERT INTO ${db}.otel_metrics_gauge (${gaugeColumns}) FORMAT TabSeparated`, data: gauges },
  ].filter(({ data }) => data !== '')
}
