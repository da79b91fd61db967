import { ageMs } from '@stumper/runtime'
import { withSchemaNamed } from './schema.ts'
import { type Scope, spansOf } from './spans.ts'
import type { Telemetry } from './sql-source.ts'

/** A quiet system may start no span for some seconds, so one this near the end stands for the end. */
const nearEndShare = 0.05
/** Keeps the probe to the newest partitions. */
const lookAheadMs = 10 * 60_000

/** What is left of the wait for an ended window's slowest spans. The platform's clock may run ahead of ours. */
export function lagLeftMs({ end_ms }: Scope['window'], lagMs: number): number {
  return Math.max(0, lagMs - ageMs(end_ms))
}

/** Whether the namespace has reported a span from the window's last moments, or from just after. */
export async function hasArrived(telemetry: Telemetry, scope: Scope, signal?: AbortSignal): Promise<boolean> {
  const { start_ms, end_ms } = scope.window
  const window = { start_ms: end_ms - (end_ms - start_ms) * nearEndShare, end_ms: end_ms + lookAheadMs }
  const spans = spansOf(telemetry, { ...scope, window })
  const rows = telemetry.query(`SELECT 1 FROM (${spans.sql}) LIMIT 1`, spans.params, signal)
  return (await withSchemaNamed(telemetry, rows)).length > 0
}
