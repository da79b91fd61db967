import type { Window, Windows } from '@stumper/shared'
import { gaugesOf, type SqlParams, spansOf, type Telemetry } from '@stumper/telemetry'
import { z } from 'zod'
import type { EvidenceTool } from './case.ts'
import { disclosedAttributes, disclosedMessage, namesTooling, toolingPattern } from './disclosure.ts'
import { rounded, serviceArgument, toolOf } from './tool.ts'

/** Every query is built from this and from bound parameters, so no argument can widen it. */
export interface Confinement {
  telemetry: Telemetry
  namespace: string
  windows: Windows
}

const mostSpansFound = 200
const mostSpansInTrace = 1000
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

async function readSpans(
  { telemetry, namespace }: Confinement,
  window: Window,
  search: { where: string; params: SqlParams; order: string; limit: number },
  signal: AbortSignal,
) {
  const spans = spansOf(telemetry, { namespace, window })
  const sql = `SELECT trace_id, span_id, parent_id, service, name, kind, start_us, duration_us, failed, message, attributes
    FROM (${spans.sql})
    WHERE ${search.where} AND NOT match(lower(concat(service, ' ', name)), {tooling:String})
    ORDER BY ${search.order}, trace_id, span_id LIMIT 1 BY trace_id, span_id LIMIT {most:UInt32}`
  const params = { ...search.params, tooling: toolingPattern, most: search.limit, ...spans.params }
  return spanRowsSchema.parse(await telemetry.query(sql, params, signal)).map((row) => ({
    trace_id: row.trace_id,
    span_id: row.span_id,
    parent_span_id: row.parent_id,
    service: row.service,
    name: row.name,
    kind: row.kind,
    start_ms: row.start_us / 1000,
    duration_ms: row.duration_us / 1000,
    error: row.failed,
    message: disclosedMessage(row.message),
    attributes: disclosedAttributes(row.attributes),
  }))
}

async function readSamples({ telemetry, namespace }: Confinement, window: Window, signal: AbortSignal) {
  const gauges = gaugesOf(telemetry, { namespace, window })
  if (!gauges) return []
  const sql = `SELECT service, metric, toUInt32((time_ms - {start_ms:Int64}) / {step_ms:Float64}) AS step, avg(value) AS mean
    FROM (${gauges.sql}) WHERE match(metric, {wanted:String})
    GROUP BY service, metric, step ORDER BY service, metric, step LIMIT 200000`
  const step_ms = (window.end_ms - window.start_ms) / pointsPerWindow
  const rows = await telemetry.query(sql, { ...gauges.params, step_ms, wanted: resourceMetric }, signal)
  return sampleRowsSchema
    .parse(rows)
    .map((row) => ({ ...row, time_ms: Math.round(window.start_ms + row.step * step_ms) }))
}

export function spanTools(confinement: Confinement): EvidenceTool[] {
  const { windows } = confinement
  return [
    toolOf(
      'search_spans',
      'Spans of one window with their attributes, the slowest first.',
      {
        window: z.enum(['normal', 'abnormal']).default('abnormal'),
        service: serviceArgument,
        name: z.string().max(200).optional().describe('Only spans whose name holds this text.'),
        errors_only: z.boolean().default(false),
        min_duration_ms: z.number().min(0).max(1e9).default(0),
        limit: z.number().int().min(1).max(mostSpansFound).default(20),
      },
      async ({ window, service = '', name = '', errors_only, min_duration_ms, limit }, signal) => {
        const where = `({of_service:String} = '' OR service = {of_service:String})
          AND positionCaseInsensitive(name, {in_name:String}) > 0 AND duration_us >= {least_us:Float64}
          ${errors_only ? 'AND failed' : ''}`
        const params = { of_service: service, in_name: name, least_us: min_duration_ms * 1000 }
        const search = { where, params, order: 'duration_us DESC', limit }
        return { spans: await readSpans(confinement, windows[window], search, signal) }
      },
    ),
    toolOf(
      'get_trace',
      'The spans of one trace that start in either window, in order of time.',
      { trace_id: z.string().min(1).max(200) },
      async ({ trace_id }, signal) => {
        const where = 'trace_id = {of_trace:String}'
        const search = { where, params: { of_trace: trace_id }, order: 'start_us', limit: mostSpansInTrace }
        const normal = await readSpans(confinement, windows.normal, search, signal)
        return { spans: [...normal, ...(await readSpans(confinement, windows.abnormal, search, signal))] }
      },
    ),
  ]
}

/** `services` are the application's own: a helper pod's gauges would name the fault. */
export function metricsTool(confinement: Confinement, services: ReadonlySet<string>): EvidenceTool {
  return toolOf(
    'metrics',
    'CPU, memory and restart gauges of each service, as [epoch ms, value] points in both windows.',
    {
      service: serviceArgument,
      metric: z.string().max(200).default('').describe('Only metrics whose name holds this text.'),
    },
    async (wanted, signal) => {
      const series = new Map<string, { service: string; metric: string; normal: number[][]; abnormal: number[][] }>()
      for (const window of ['normal', 'abnormal'] as const)
        for (const { service, metric, time_ms, mean } of await readSamples(
          confinement,
          confinement.windows[window],
          signal,
        )) {
          const isWanted = service === (wanted.service ?? service) && metric.includes(wanted.metric)
          if (!isWanted || !services.has(service) || namesTooling(metric)) continue
          const key = `${service}\0${metric}`
          const line = series.get(key) ?? { service, metric, normal: [], abnormal: [] }
          line[window].push([time_ms, rounded(mean)])
          series.set(key, line)
        }
      return { series: [...series.values()] }
    },
  )
}
