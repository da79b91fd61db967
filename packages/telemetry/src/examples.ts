import { meanMs, operationKey } from '@stumper/analysis'
import { type ExampleTrace, groupBy, type Operation, type Profiles, severities } from '@stumper/shared'
import { z } from 'zod'
import { logLinesOf } from './log-lines.ts'
import { spansOf } from './spans.ts'
import type { Telemetry } from './sql-source.ts'

const [mostTraces, spansShown, spansRead, linesShown] = [6, 24, 2000, 2]

const number = z.coerce.number()
const spanSchema = z.object({
  trace_id: z.string(),
  span_id: z.string(),
  parent_id: z.string(),
  service: z.string(),
  label: z.string(),
  peer: z.string(),
  start_us: number,
  duration_us: number,
  is_failed: number,
})
type Span = z.infer<typeof spanSchema>
const lineSchema = z.object({ span_id: z.string(), level: number, text: z.string() })
type Line = z.infer<typeof lineSchema>

/** A request from each of the services whose own time or own failures grew most. It knows nothing of the fault. */
function tracesToShow({ normal, abnormal }: Profiles): string[] {
  const before = new Map(normal.operations.map((op) => [operationKey(op), op]))
  const failing = (op?: Operation): number => (op ? op.own_errors / (op.count || 1) : 0)
  const ownMs = (op?: Operation): number => (op?.self.n ? meanMs(op.self) : 0)
  const changes = abnormal.operations.map((op) => {
    const old = before.get(operationKey(op))
    // A new failure weighs as much as a second of delay.
    const [failures, delay] = [1000 * (failing(op) - failing(old)), ownMs(op) - ownMs(old)]
    const trace = (failures > delay && op.failed_trace) || op.slowest_trace
    return { service: op.service, trace, weight: Math.max(failures, delay) * Math.sqrt(op.count) }
  })
  const worst = groupBy(
    changes.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight),
    ({ service }) => service,
  )
  return [...new Set([...worst.values()].map(([{ trace }]) => trace))].slice(0, mostTraces)
}

function exampleOf(trace_id: string, spans: readonly Span[], lines: ReadonlyMap<string, Line[]>): ExampleTrace {
  const byId = new Map(spans.map((span) => [span.span_id, span]))
  const weight = (span: Span): number => span.duration_us + 1e9 * span.is_failed
  const kept = new Set<Span>()
  for (const span of [...byId.values()].sort((a, b) => weight(b) - weight(a)))
    if (kept.size < spansShown)
      for (let one = byId.get(span.span_id); one && !kept.has(one); one = byId.get(one.parent_id)) kept.add(one)
  const children = groupBy(
    [...byId.values()].filter((span) => kept.has(span)),
    ({ parent_id }) => (byId.has(parent_id) ? parent_id : ''),
  )
  const below = (parent: string, depth: number): ExampleTrace['spans'] =>
    (children.get(parent) ?? []).flatMap((span) => [
      {
        service: span.service,
        name: span.label,
        peer: span.peer || undefined,
        depth,
        start_ms: (span.start_us - (spans[0]?.start_us ?? 0)) / 1000,
        duration_ms: span.duration_us / 1000,
        failed: span.is_failed > 0,
        logs: lines.get(span.span_id)?.map(({ level, text }) => ({ severity: severities[level] ?? 'info', text })),
      },
      ...(span.span_id ? below(span.span_id, depth + 1) : []),
    ])
  return { trace_id, left_out: byId.size - kept.size, spans: below('', 0) }
}

/** Adds a few whole requests, since the telemetry may be gone by the time that someone looks at the puzzle. */
export async function withExamples(telemetry: Telemetry, profiles: Profiles, signal?: AbortSignal): Promise<Profiles> {
  const ids = tracesToShow(profiles)
  if (ids.length === 0) return profiles
  const window = { start_ms: profiles.normal.window.start_ms, end_ms: profiles.abnormal.window.end_ms }
  const scope = { namespace: profiles.namespace, window }
  const [spans, lines] = [spansOf(telemetry, scope), await logLinesOf(telemetry, scope, signal)]
  const params = { ...spans.params, ids: JSON.stringify(ids) }
  const chosen = "WHERE has(JSONExtract({ids:String}, 'Array(String)'), trace_id)"
  const spanRows = await telemetry.query(
    `SELECT trace_id, span_id, parent_id, service, substringUTF8(name, 1, 80) AS label, peer, start_us, duration_us, toUInt8(failed) AS is_failed
      FROM (${spans.sql}) ${chosen} ORDER BY start_us, span_id LIMIT ${spansRead} BY trace_id`,
    params,
    signal,
  )
  const lineRows = lines
    ? await telemetry.query(
        `SELECT span_id, level, substringUTF8(body, 1, 200) AS text FROM (${lines.sql}) ${chosen}
          ORDER BY level DESC, time_us, text LIMIT ${linesShown} BY span_id LIMIT ${spansRead}`,
        params,
        signal,
      )
    : []
  const byTrace = groupBy(z.array(spanSchema).parse(spanRows), ({ trace_id }) => trace_id)
  const bySpan = groupBy(z.array(lineSchema).parse(lineRows), ({ span_id }) => span_id)
  return {
    ...profiles,
    examples: ids.flatMap((id) => (byTrace.has(id) ? exampleOf(id, byTrace.get(id) ?? [], bySpan) : [])),
  }
}
