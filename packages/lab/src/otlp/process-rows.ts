import { type Origin, resourceColumns, type TelemetryRow, timestamp } from '@stumper/telemetry/otlp'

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
