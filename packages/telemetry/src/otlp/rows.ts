import type { ExporterTable } from '../exporter-tables.ts'
import { logsRequestSchema, metricsSchema, tracesSchema } from './messages.ts'
import type { OtlpSignal } from './protobuf.ts'

/** The process that telemetry comes from. */
export interface Origin {
  namespace: string
  service: string
  pod: string
}

export interface TelemetryRow {
  table: ExporterTable
  /** The span's end, or the time of a log line or a sample, in epoch milliseconds. */
  atMs: number
  columns: { ServiceName: string; ResourceAttributes: Readonly<Record<string, string>> } & Record<string, unknown>
}

export const spanKinds = ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer']
const statusCodes = ['Unset', 'Ok', 'Error']

/** Epoch seconds, which no time zone can misread. ClickHouse takes them for a date unless they have ten digits. */
export function timestamp(nanos: bigint): string {
  const digits = String(nanos).padStart(19, '0')
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`
}

const millis = (nanos: bigint): number => Number(nanos / 1_000_000n)

/** With an origin, adds the attributes that a collector in Kubernetes adds. */
export function resourceColumns(
  origin: Origin | undefined,
  own: Readonly<Record<string, string>> = {},
): TelemetryRow['columns'] {
  if (!origin) return { ServiceName: own['service.name'] ?? '', ResourceAttributes: own }
  const { namespace, service, pod } = origin
  const ResourceAttributes = {
    'service.name': service,
    ...own,
    'service.namespace': namespace,
    'k8s.namespace.name': namespace,
    'k8s.deployment.name': service,
    'k8s.pod.name': pod,
  }
  return { ServiceName: ResourceAttributes['service.name'], ResourceAttributes }
}

function* spanRows(request: unknown, origin?: Origin): Generator<TelemetryRow> {
  for (const { resource, scopeSpans } of tracesSchema.parse(request).resourceSpans) {
    const shared = resourceColumns(origin, resource.attributes)
    for (const { scope, spans } of scopeSpans)
      for (const { events, links, startTimeUnixNano: start, endTimeUnixNano: end, ...span } of spans) {
        const columns = {
          ...shared,
          Timestamp: timestamp(start),
          Duration: String(end > start ? end - start : 0),
          TraceId: span.traceId,
          SpanId: span.spanId,
          ParentSpanId: span.parentSpanId,
          TraceState: span.traceState,
          SpanName: span.name,
          SpanKind: spanKinds[span.kind] ?? spanKinds[0],
          ScopeName: scope.name,
          ScopeVersion: scope.version,
          SpanAttributes: span.attributes,
          StatusCode: statusCodes[span.status.code] ?? statusCodes[0],
          StatusMessage: span.status.message,
          'Events.Timestamp': events.map((event) => timestamp(event.timeUnixNano)),
          'Events.Name': events.map((event) => event.name),
          'Events.Attributes': events.map((event) => event.attributes),
          'Links.TraceId': links.map((link) => link.traceId),
          'Links.SpanId': links.map((link) => link.spanId),
          'Links.TraceState': links.map((link) => link.traceState),
          'Links.Attributes': links.map((link) => link.attributes),
        }
        yield { table: 'otel_traces', atMs: millis(end), columns }
      }
  }
}

function* logRows(request: unknown, origin?: Origin): Generator<TelemetryRow> {
  for (const { resource, scopeLogs } of logsRequestSchema.parse(request).resourceLogs) {
    const shared = resourceColumns(origin, resource.attributes)
    for (const { scope, logRecords } of scopeLogs)
      for (const record of logRecords) {
        const time = record.timeUnixNano || record.observedTimeUnixNano
        const columns = {
          ...shared,
          Timestamp: timestamp(time),
          TraceId: record.traceId,
          SpanId: record.spanId,
          TraceFlags: record.flags & 0xff,
          SeverityText: record.severityText,
          SeverityNumber: record.severityNumber & 0xff,
          Body: record.body,
          ScopeName: scope.name,
          ScopeVersion: scope.version,
          LogAttributes: record.attributes,
        }
        yield { table: 'otel_logs', atMs: millis(time), columns }
      }
  }
}

interface Sample {
  startTimeUnixNano: bigint
  timeUnixNano: bigint
  attributes: Record<string, string>
}

/** Summaries and exponential histograms are left out, as they are from aegis's datapacks. */
function* metricRows(request: unknown, origin?: Origin): Generator<TelemetryRow> {
  for (const { resource, scopeMetrics } of metricsSchema.parse(request).resourceMetrics) {
    const shared = resourceColumns(origin, resource.attributes)
    for (const { scope, metrics } of scopeMetrics)
      for (const { name, description, unit, gauge, sum, histogram } of metrics) {
        const row = (table: ExporterTable, sample: Sample, own: object): TelemetryRow => ({
          table,
          atMs: millis(sample.timeUnixNano),
          columns: {
            ...shared,
            ScopeName: scope.name,
            ScopeVersion: scope.version,
            MetricName: name,
            MetricDescription: description,
            MetricUnit: unit,
            Attributes: sample.attributes,
            StartTimeUnix: timestamp(sample.startTimeUnixNano),
            TimeUnix: timestamp(sample.timeUnixNano),
            ...own,
          },
        })
        const valueAt = (sample: { asDouble?: string; asInt?: string }): string =>
          sample.asDouble ?? sample.asInt ?? '0'
        for (const sample of gauge?.dataPoints ?? [])
          yield row('otel_metrics_gauge', sample, { Value: valueAt(sample) })
        for (const sample of sum?.dataPoints ?? [])
          yield row('otel_metrics_sum', sample, {
            Value: valueAt(sample),
            AggregationTemporality: sum?.aggregationTemporality,
            IsMonotonic: sum?.isMonotonic,
          })
        for (const sample of histogram?.dataPoints ?? [])
          yield row('otel_metrics_histogram', sample, {
            Count: sample.count,
            Sum: sample.sum,
            Min: sample.min,
            Max: sample.max,
            BucketCounts: sample.bucketCounts,
            ExplicitBounds: sample.explicitBounds,
            AggregationTemporality: histogram?.aggregationTemporality,
          })
      }
  }
}

const readers: Record<OtlpSignal, (request: unknown, origin?: Origin) => Iterable<TelemetryRow>> = {
  traces: spanRows,
  logs: logRows,
  metrics: metricRows,
}

/** The exporter's rows for one export request. Throws when it is not OTLP. */
export function rowsOf(signal: OtlpSignal, request: unknown, origin?: Origin): TelemetryRow[] {
  return [...readers[signal](request, origin)]
}

/** A row as a line of JSON. A lone surrogate, which JSON may carry, would make ClickHouse refuse the whole insert. */
export function rowText(columns: TelemetryRow['columns']): string {
  return JSON.stringify(columns).replace(/(?<!\\)((?:\\\\)*)\\ud[89a-f][0-9a-f]{2}/g, '$1\ufffd')
}
