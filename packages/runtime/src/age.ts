/** More than this between the wall clock and the monotonic one is a step, or a laptop's sleep. */
const stepMs = 5000
const mostKept = 50_000
const origins = new Map<number, number>()

/**
 * How long ago a stored time was. It runs on the monotonic clock from the first time that it is asked for. What had
 * passed by then counts only while the wall clock has kept pace, so a step can lengthen a wait once and never cut one.
 */
export function ageMs(atMs: number): number {
  const nowMs = performance.now()
  const isSteady = Math.abs(Date.now() - performance.timeOrigin - nowMs) < stepMs
  const origin = origins.get(atMs) ?? nowMs - (isSteady ? Math.max(0, Date.now() - atMs) : 0)
  origins.delete(atMs)
  origins.set(atMs, origin)
  if (origins.size > mostKept) origins.delete(origins.keys().next().value ?? atMs)
  return nowMs - origin
}
