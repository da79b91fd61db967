import { meanMs } from '../histogram.ts'
import type { Hop, Side, Step } from '../steps.ts'
import { selfTiming } from '../symptoms/slowdown.ts'

// Plain differences between the windows, with no test of their significance. None is below 0.

/** How many more of something there are than the normal window's rate for each span of the step would give. */
export function addedTo(step: Step, count: (side: Side) => number | undefined): number {
  const usual = (count('before') ?? 0) / (step.before?.count || 1)
  return Math.max(0, (count('after') ?? 0) - usual * (step.after?.count ?? 0))
}

export const addedErrors = (step: Step): number => addedTo(step, (side) => step[side]?.errors)

export const addedOwnErrors = (step: Step): number => addedTo(step, (side) => step[side]?.own_errors)

export const addedHopErrors = (hop: Hop): number => addedTo(hop.from, (side) => hop[side]?.errors)

/** For each span. An operation that the normal window lacks has no time to compare with. */
export function addedMeanMs({ before, after }: Step): number {
  return before && after ? Math.max(0, meanMs(after.duration) - meanMs(before.duration)) : 0
}

/** For each span. */
export function addedSelfMs(step: Step): number {
  const { before, after } = selfTiming(step)
  return Math.max(0, meanMs(after) - meanMs(before))
}

/** Children of this kind for each span of the parent. */
export function callsPerSpan(hop: Hop, side: Side): number {
  return (hop[side]?.count ?? 0) / (hop.from[side]?.self.n || 1)
}

/** How many of the parent's newly failed spans ended with this child, though it went well. */
export function addedFailuresAfter(hop: Hop): number {
  const disowned = addedTo(hop.from, (side) => hop[side]?.disowned)
  return Math.min(hop.after?.last ?? 0, disowned)
}
