import type { Window } from '@stumper/shared'
import { windowsOverlap } from '@stumper/shared'
import { quantile } from 'simple-statistics'

/** What the users saw of a stretch of time. */
export interface Health {
  requests: number
  failed: number
  /** The time within which nine requests in ten ended. */
  slowMs: number
}

export function healthOf(
  requests: readonly { atMs: number; tookMs?: number; failure?: string }[],
  nowMs: number,
): Health {
  const times = requests.map(({ atMs, tookMs }) => tookMs ?? nowMs - atMs)
  return {
    requests: requests.length,
    failed: requests.filter(({ failure }) => failure).length,
    slowMs: times.length > 0 ? quantile(times, 0.9) : 0,
  }
}

/** How a stretch is worse than the copy's first window, by more than chance allows. Undefined if it is not. */
export function illness(now: Health, usual: Health): string | undefined {
  const expected = (now.requests * usual.failed) / Math.max(1, usual.requests)
  if (now.failed > expected + 4 * Math.sqrt(expected) + 2) return `${now.failed} of its ${now.requests} requests fail`
  const [slowMs, usualMs] = [now.slowMs, usual.slowMs].map(Math.round)
  if (now.slowMs > 2 * usual.slowMs + 100) return `its slow requests take ${slowMs} ms, against ${usualMs} ms at first`
  return undefined
}

/** A shorter pause of the whole machine delays too few requests to pass for a fault. */
export const stallMs = 250

export function stallIn(window: Window, stalls: readonly Window[]): string | undefined {
  const lengths = stalls
    .filter((stall) => windowsOverlap(stall, window))
    .map(({ start_ms, end_ms }) => end_ms - start_ms)
  return lengths.length > 0 ? `The machine stalled for ${Math.round(Math.max(...lengths))} ms` : undefined
}

/** The rise, for each user's request, in the time that a copy's processes wait for a core. The SLO allows 100 ms. */
const starvedMs = 60
/** A burst in the rest of a window delays as many requests as break the SLO. */
const calmShare = 0.85

export interface Contention {
  /** For each sample of a window: how long the services that the puzzle does not strike waited, per request. */
  waitsMs: { normal: readonly number[]; abnormal: readonly number[] }
  /** Copies, this one included, in which a heavy fault ran during the abnormal window. */
  heavyIn: readonly string[]
}

export function starvation({ waitsMs: { normal, abnormal }, heavyIn }: Contention): string | undefined {
  if (normal.length === 0 || abnormal.length === 0) return undefined
  const riseMs = Math.round(quantile([...abnormal], calmShare) - quantile([...normal], calmShare))
  if (riseMs < starvedMs) return undefined
  const cause = heavyIn.length > 0 ? `The fault in ${heavyIn.join(' and ')} spilled over` : 'The machine was busy'
  return `${cause}: other services waited ${riseMs} ms longer for a core with each request`
}
