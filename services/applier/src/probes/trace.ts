import { pause, poll, waitMs } from '@stumper/runtime'
import { compareMeasured, type ProbeOfType, type Window } from '@stumper/shared'
import { type ClickHouseSettings, hasArrived, lagLeftMs, spansOf, type Telemetry } from '@stumper/telemetry'
import { z } from 'zod'
import { type Check, probeNamespaceOf } from './check.ts'

type TraceProbe = ProbeOfType<'trace'>

const measures = {
  count: 'count()',
  error_rate: 'avg(failed)',
  mean_ms: 'avg(duration_us) / 1000',
  p50_ms: 'quantileExact(0.5)(duration_us) / 1000',
  p95_ms: 'quantileExact(0.95)(duration_us) / 1000',
  p99_ms: 'quantileExact(0.99)(duration_us) / 1000',
  max_ms: 'max(duration_us) / 1000',
} satisfies Record<TraceProbe['metric'], string>

const rowsSchema = z.tuple([z.object({ spans: z.coerce.number(), measured: z.coerce.number() })])

function likePattern(glob: string): string {
  return glob.replace(/[\\%_]/g, '\\$&').replaceAll('*', '%')
}

export function traceCheck(telemetry: () => Telemetry): Check<TraceProbe> {
  return async (probe, context) => {
    const { window } = context
    if (!window) throw new Error('the puzzle ended without windows, so there are no traces to read')
    const spans = spansOf(telemetry(), { namespace: probeNamespaceOf(context), window })
    const sql = `SELECT count() AS spans, ${measures[probe.metric]} AS measured FROM (
      SELECT failed, duration_us FROM (${spans.sql})
      WHERE service = {probeService:String} AND name LIKE {probeName:String} AND kind LIKE {probeKind:String}
      LIMIT 1 BY trace_id, span_id)`
    const params = {
      ...spans.params,
      probeService: probe.service,
      probeName: likePattern(probe.operation ?? '*'),
      probeKind: probe.kind?.toLowerCase() ?? '%',
    }
    const [row] = rowsSchema.parse(await telemetry().query(sql, params, context.signal))
    const subject = [probe.service, probe.operation].filter(Boolean).join(' ')
    if (row.spans === 0 && probe.metric !== 'count') throw new Error(`${subject} has no spans in the window`)
    return compareMeasured(`${probe.metric} of ${subject}`, row.measured, probe.comparator)
  }
}

/** Spans arrive late, the slowest last, and a window read too early would look healthy. Throws if they never come. */
export async function awaitSpans(
  telemetry: Telemetry,
  stretch: { namespace: string; window: Window },
  settings: ClickHouseSettings,
  signal: AbortSignal,
): Promise<void> {
  await pause(lagLeftMs(stretch.window, settings.STUMPER_TELEMETRY_LAG_S * 1000), signal)
  const withinMs = settings.STUMPER_TELEMETRY_DEADLINE_S * 1000
  const polling = { everyMs: waitMs(settings, 'telemetryPoll'), withinMs, signal }
  if (await poll(polling, async () => (await hasArrived(telemetry, stretch, signal)) || undefined)) return
  signal.throwIfAborted()
  throw new Error(`the spans of ${stretch.namespace} did not reach ClickHouse in time`)
}
