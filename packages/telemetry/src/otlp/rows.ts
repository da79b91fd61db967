import type { ExporterTable } from '@stumper/telemetry'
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
  columns: { ServiceName: string } & Record<string, unknown>
}

const spanKinds = ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer']
const statusCodes = ['Unset', 'Ok', 'Error']

/** Epoch seconds, which no time zone can misread. ClickHouse takes them for a date unless they have ten digits. */
function timestamp(nanos: bigint): string {
  const digits = String(nanos).padStart(19, '0')
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`
}

const millis = (nanos: bigint): number => Number(nanos / 1_000_000n)

/** Adds the attributes that a collector in Kubernetes adds. */
function resourceColumns({ namespace, service, pod }: Origin, own: Readonly<Record<string, string>> = {}) {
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

function* spanRows(request: unknown, origin: Origin): Generator<TelemetryRow> {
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

function* logRows(request: unknown, origin: Origin): Generator<TelemetryRow> {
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
function* metricRows(request: unknown, origin: Origin): Generator<TelemetryRow> {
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

const readers: Record<OtlpSignal, (request: unknown, origin: Origin) => Iterable<TelemetryRow>> = {
  traces: spanRows,
  logs: logRows,
  metrics: metricRows,
}

/** The exporter's rows for one export request. Throws when it is not OTLP. */
export function rowsOf(signal: OtlpSignal, request: unknown, origin: Origin): TelemetryRow[] {
  return [...readers[signal](request, origin)]
}

/** A sample that the lab takes of a process, as the kubelet would. */
export function gaugeRow(origin: Origin, atMs: number, metric: string, value: number): TelemetryRow {
  const TimeUnix = timestamp(BigInt(atMs) * 1_000_000n)
  const columns = { ...resourceColumns(origin), MetricName: metric, StartTimeUnix: TimeUnix, TimeUnix, Value: value }
  return { table: 'otel_metrics_gauge', atMs, columns }
}

const severities: Readonly<Record<string, number>> = { TRACE: 1, DEBUG: 5, INFO: 9, WARN: 13, ERROR: 17, FATAL: 21 }

/** The first word that names a level, or the number that pino and bunyan write for one. */
function severityOf(line: string): string {
  const [, tens, word] = /"level":\s*([1-6])0\b|\b(debug|info|warn|error|fatal)(?:ing)?\b/i.exec(line) ?? []
  return (tens ? Object.keys(severities)[Number(tens) - 1] : word?.toUpperCase()) ?? ''
}

/** A line that a process printed. */
export function outputRow(origin: Origin, atMs: number, line: string): TelemetryRow {
  const SeverityText = severityOf(line)
  const columns = {
    ...resourceColumns(origin),
    Timestamp: timestamp(BigInt(atMs) * 1_000_000n),
    TraceId: /trace_?id\W{1,4}([0-9a-f]{32})\b/i.exec(line)?.[1] ?? '',
    SpanId: /span_?id\W{1,4}([0-9a-f]{16})\b/i.exec(line)?.[1] ?? '',
    SeverityText,
    SeverityNumber: severities[SeverityText] ?? 0,
    Body: line,
  }
  return { table: 'otel_logs', atMs, columns }
}
