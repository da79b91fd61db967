import type { Comparison } from '../comparison.ts'
import { meanMs } from '../histogram.ts'
import { sumOf } from '../steps.ts'

/** With fewer, the services that one fault slows are half of them. */
const leastServices = 6
/** Two healthy windows differ by this much. */
const usualDrift = 1.25

/**
 * How many times slower the typical service became in its own spans, or 1. A fault slows a few services; a crowded
 * machine or a rise in traffic slows them all.
 */
export function driftOf({ services }: Comparison): number {
  const ratios = [...services.values()]
    .flatMap(({ steps }) => {
      const pairs = steps.flatMap(({ before, after }) => (before?.self.n && after?.self.n ? [{ before, after }] : []))
      const usualMs = sumOf(pairs, ({ before, after }) => meanMs(before.self) * after.self.n)
      return usualMs > 0 ? [sumOf(pairs, ({ after }) => after.self.sum_ms) / usualMs] : []
    })
    .sort((a, b) => a - b)
  const typical = ratios[Math.floor((ratios.length - 1) / 2)] ?? 1
  return ratios.length >= leastServices && typical > usualDrift ? typical : 1
}
