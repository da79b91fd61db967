import { applicationServices, gaugeRows, rounded } from '@stumper/analysis'
import { namesTooling, type Profile, type Profiles, type Window } from '@stumper/shared'
import {
  type EvidenceScope,
  readResourceGauges,
  readSpanSeries,
  type SpanSearch,
  searchSpans,
} from '@stumper/telemetry'
import { z } from 'zod'
import type { EvidenceTool } from './case.ts'
import { disclosedAttributes, disclosedMessage } from './disclosure.ts'
import { serviceArgument, toolOf } from './tool.ts'

const mostSpansFound = 200
const mostSpansInTrace = 1000

async function shownSpans(
  scope: EvidenceScope,
  normal: Profile,
  window: Window,
  search: SpanSearch,
  signal: AbortSignal,
) {
  return (await searchSpans(scope, window, search, signal)).map((row) => ({
    trace_id: row.trace_id,
    span_id: row.span_id,
    parent_span_id: row.parent_id,
    service: row.service,
    name: row.name,
    kind: row.kind,
    start_ms: row.start_us / 1000,
    duration_ms: row.duration_us / 1000,
    error: row.failed,
    message: disclosedMessage(row.message, normal),
    attributes: disclosedAttributes(row.attributes, normal),
  }))
}

export function spanTools(scope: EvidenceScope, normal: Profile): EvidenceTool[] {
  const { windows } = scope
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
      async ({ window, ...search }, signal) => ({
        spans: await shownSpans(scope, normal, windows[window], search, signal),
      }),
    ),
    toolOf(
      'get_trace',
      'The spans of one trace that start in either window, in order of time.',
      { trace_id: z.string().min(1).max(200) },
      async ({ trace_id }, signal) => {
        const search = { trace_id, limit: mostSpansInTrace }
        const early = await shownSpans(scope, normal, windows.normal, search, signal)
        return { spans: [...early, ...(await shownSpans(scope, normal, windows.abnormal, search, signal))] }
      },
    ),
  ]
}

/** Only the application's own services: a helper pod's gauges would name the fault. */
export function metricsTool(scope: EvidenceScope, profiles: Profiles): EvidenceTool {
  const services = applicationServices(profiles)
  return toolOf(
    'metrics',
    "Each service's CPU, memory and restart gauges, and its spans' count, errors and p90 latency, as [epoch ms, value] points in both windows. summary has the gauges' means and peaks.",
    {
      service: serviceArgument,
      metric: z.string().max(200).default('').describe('Only metrics whose name holds this text.'),
    },
    async (wanted, signal) => {
      const series = new Map<string, { service: string; metric: string; normal: number[][]; abnormal: number[][] }>()
      for (const window of ['normal', 'abnormal'] as const)
        for (const { service, metric, time_ms, mean } of [
          ...(await readResourceGauges(scope, scope.windows[window], signal)),
          ...(await readSpanSeries(scope, scope.windows[window], signal)),
        ]) {
          const isWanted = service === (wanted.service ?? service) && metric.includes(wanted.metric)
          if (!isWanted || !services.has(service) || namesTooling(metric, profiles.normal)) continue
          const key = `${service}\0${metric}`
          const line = series.get(key) ?? { service, metric, normal: [], abnormal: [] }
          line[window].push([time_ms, rounded(mean)])
          series.set(key, line)
        }
      const summary = gaugeRows(profiles, wanted.service).filter(({ service }) => services.has(service))
      return { series: [...series.values()], summary }
    },
  )
}
