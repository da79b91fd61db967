import { severities, type Window, type Windows } from '@stumper/shared'
import { z } from 'zod'
import { sqlArrayOf } from './failure-ways.ts'
import { logLinesOf } from './log-lines.ts'
import { gaugesOf, spansOf } from './spans.ts'
import type { Sql, Telemetry } from './sql-source.ts'
import { namesToolingIn, toolingParams } from './tooling-sql.ts'

/** Every query is built from this and from bound parameters, so no argument can widen it. */
export interface EvidenceScope {
  telemetry: Telemetry
  namespace: string
  windows: Windows
  /** The application's words that read like the tooling's. */
  ownWords: readonly string[]
}

const pointsPerWindow = 12
const resourceMetric = '^(k8s\\.(pod|container)|container|jvm|process|system)[._]'

const spanRowsSchema = z.array(
  z.object({
    trace_id: z.string(),
    span_id: z.string(),
    parent_id: z.string(),
    service: z.string(),
    name: z.string(),
    kind: z.string(),
    start_us: z.coerce.number(),
    duration_us: z.coerce.number(),
    failed: z.coerce.boolean(),
    message: z.string(),
    attributes: z.record(z.string(), z.unknown()),
  }),
)

const sampleRowsSchema = z.array(
  z.object({ service: z.string(), metric: z.string(), step: z.number(), mean: z.number() }),
)

export interface SpanSearch {
  /** With it spans come in order of time, and otherwise the slowest first. */
  trace_id?: string
  service?: string
  /** Text that the span's name holds. */
  name?: string
  errors_only?: boolean
  min_duration_ms?: number
  limit: number
}

/** Leaves out the spans of the fault tooling itself. */
export async function searchSpans(
  { telemetry, namespace, ownWords }: EvidenceScope,
  window: Window,
  { trace_id = '', service = '', name = '', errors_only, min_duration_ms = 0, limit }: SpanSearch,
  signal: AbortSignal,
): Promise<z.infer<typeof spanRowsSchema>> {
  const spans = spansOf(telemetry, { namespace, window })
  const where = trace_id
    ? 'trace_id = {trace:String}'
    : `({of_service:String} = '' OR service = {of_service:String}) ${errors_only ? 'AND failed' : ''}
      AND positionCaseInsensitive(name, {in_name:String}) > 0 AND duration_us >= {least_us:Float64}`
  const sql = `SELECT trace_id, span_id, parent_id, service, name, kind, start_us, duration_us, failed, message, attributes
    FROM (${spans.sql})
    WHERE ${where} AND NOT ${namesToolingIn("concat(service, ' ', name)")}
    ORDER BY ${trace_id ? 'start_us' : 'duration_us DESC'}, trace_id, span_id
    LIMIT 1 BY trace_id, span_id LIMIT {most:UInt32}`
  const params = { trace: trace_id, of_service: service, in_name: name, least_us: min_duration_ms * 1000, most: limit }
  return spanRowsSchema.parse(
    await telemetry.query(sql, { ...params, ...toolingParams(ownWords), ...spans.params }, signal),
  )
}

async function seriesOf(telemetry: Telemetry, { sql, params }: Sql, window: Window, signal: AbortSignal) {
  const step_ms = (window.end_ms - window.start_ms) / pointsPerWindow
  const rows = sampleRowsSchema.parse(await telemetry.query(sql, { ...params, step_ms }, signal))
  return rows.map((row) => ({ ...row, time_ms: Math.round(window.start_ms + row.step * step_ms) }))
}

export async function readResourceGauges({ telemetry, namespace }: EvidenceScope, window: Window, signal: AbortSignal) {
  const gauges = gaugesOf(telemetry, { namespace, window })
  if (!gauges) return []
  const sql = `SELECT service, metric, toUInt32((time_ms - {start_ms:Int64}) / {step_ms:Float64}) AS step, avg(value) AS mean
    FROM (${gauges.sql}) WHERE match(metric, {wanted:String})
    GROUP BY service, metric, step ORDER BY service, metric, step LIMIT 200000`
  return seriesOf(telemetry, { sql, params: { ...gauges.params, wanted: resourceMetric } }, window, signal)
}

/** Each service's spans over time, under the same columns as its gauges. */
export async function readSpanSeries({ telemetry, namespace }: EvidenceScope, window: Window, signal: AbortSignal) {
  const spans = spansOf(telemetry, { namespace, window })
  const sql = `SELECT service, figure.1 AS metric, step, figure.2 AS mean FROM (
      SELECT service, toUInt32((start_us / 1000 - {start_ms:Int64}) / {step_ms:Float64}) AS step,
        [('spans.count', toFloat64(count())), ('spans.errors', toFloat64(countIf(failed))),
          ('spans.p90_ms', quantileExact(0.9)(duration_us) / 1000)] AS figures
      FROM (${spans.sql}) GROUP BY service, step)
    ARRAY JOIN figures AS figure ORDER BY service, metric, step LIMIT 200000`
  return seriesOf(telemetry, { sql, params: spans.params }, window, signal)
}

export interface LogSearch {
  services: readonly string[]
  /** The index of the lowest severity. */
  leastLevel: number
  contains: string
  trace_id: string
  limit: number
}

const longestLine = 1000

const lineRowsSchema = z.array(
  z.object({
    time_ms: z.number(),
    service: z.string(),
    severity: z.string(),
    message: z.string(),
    trace_id: z.string(),
    span_id: z.string(),
  }),
)

/** Leaves out every line that names the fault tooling, before the search, so that no search can tell of one. */
export async function searchLogs(
  { telemetry, namespace, ownWords }: EvidenceScope,
  window: Window,
  { services, leastLevel, contains, trace_id, limit }: LogSearch,
  signal: AbortSignal,
): Promise<z.infer<typeof lineRowsSchema>> {
  const lines = await logLinesOf(telemetry, { namespace, window }, signal)
  if (!lines) return []
  const sql = `SELECT time_us / 1000 AS time_ms, service, ${sqlArrayOf(severities)}[level + 1] AS severity,
      toValidUTF8(substring(trim(concat(body, ' ', exception)), 1, ${longestLine})) AS message, trace_id, span_id
    FROM (${lines.sql})
    WHERE has(JSONExtract({services:String}, 'Array(String)'), service) AND level >= {least:UInt8}
      AND NOT ${namesToolingIn("concat(body, ' ', exception)")}
      AND positionCaseInsensitive(message, {text:String}) > 0 AND ({trace:String} = '' OR trace_id = {trace:String})
    ORDER BY time_us, service, message LIMIT {most:UInt32}`
  const params = { services: JSON.stringify(services), least: leastLevel, text: contains, trace: trace_id, most: limit }
  return lineRowsSchema.parse(
    await telemetry.query(sql, { ...params, ...toolingParams(ownWords), ...lines.params }, signal),
  )
}
