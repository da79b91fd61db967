import type { Histogram } from '@stumper/shared'
import type { Call, Comparison } from '../comparison.ts'
import { countFrom, emptyHistogram, meanMs, mergeHistograms, msAt, placeOf, quantile } from '../histogram.ts'
import type { Rules } from '../rules.ts'
import { type Side, type Step, sumOf } from '../steps.ts'
import { formatMs } from '../wording.ts'
import { lostChildren } from './lost-spans.ts'
import { type Counts, type EffectSize, excusedClause, type Proportion, pooled, rateOf, riseOf } from './rise.ts'
import { noResult, strongest, type TestResult, togetherOrApart } from './test-result.ts'

/** One kind of time in both windows. */
export interface Timing {
  step: Step
  before: Histogram
  after: Histogram
  /** How many spans would seem slower by this much through no fault of their own. */
  excused?: (side: Side, addedMs: number) => number
}

const nothing = emptyHistogram()

/** Spans whose self time holds a slow child that was lost, or the pauses between retries of a failed one. */
function slowThroughChildren(step: Step, side: Side, addedMs: number): number {
  const detached = sumOf(step.detached, (orphan) => orphan[side] && countFrom(orphan[side].duration, addedMs))
  return (
    detached +
    sumOf(step.children, (hop) => {
      const { duration } = hop.to[side] ?? hop.to.op
      const lost = (lostChildren(hop, side) * countFrom(duration, addedMs)) / (duration.n || 1)
      const { count = 0, parents = 0, errors = 0 } = hop[side] ?? {}
      const repeats = count - (parents * (hop.before?.count ?? 1)) / (hop.before?.parents || 1)
      return lost + Math.max(0, Math.min(parents, errors, repeats))
    })
  )
}

export function selfTiming(step: Step): Timing {
  // With no children to miss, a span that the window's end cuts counts too. In a short window most slow spans are cut.
  if (step.children.length === 0 && step.before?.self.n && step.after && step.after.count > step.after.self.n)
    return wholeTiming(step)
  return {
    step,
    before: step.before?.self ?? nothing,
    after: step.after?.self ?? nothing,
    excused: (side, addedMs) => slowThroughChildren(step, side, addedMs),
  }
}

export function wholeTiming(step: Step): Timing {
  return { step, before: step.before?.duration ?? nothing, after: step.after?.duration ?? nothing }
}

/** A call's own self time also covers the calls that never reached the callee. */
export function transitTimings(call: Call): Timing[] {
  if (!call.shared) return [selfTiming(call.step)]
  return call.hops.map((hop) => ({
    step: hop.to,
    before: hop.before?.transit ?? nothing,
    after: hop.after?.transit ?? nothing,
    excused: (side, addedMs) =>
      (slowThroughChildren(call.step, side, addedMs) * (hop[side]?.count ?? 0)) / (call.step[side]?.self.n || 1),
  }))
}

/** What makes a span slow, and how many must be. */
export interface Slowness extends EffectSize {
  addedMs: number
  ratio: number
  /** The quantiles of the baseline that count as usual, where they are not the median and the tail. */
  usual?: readonly [number, number]
}

/** A baseline of a few spans leans on the rest of the namespace by this many. */
const priorWeight = 8
/** No system is free of stalls, however clean its normal window was. */
const leastStallRate = 0.0005
/** A fault slows a few services. What is left without them is the abnormal window's own noise. */
const servicesSetAside = 3

const stallRates = new WeakMap<Comparison, Map<number, number>>()

function measureStalls({ services }: Comparison, addedMs: number): number {
  const byService = [...services.values()].map(({ steps }) =>
    steps.flatMap((step) =>
      step.before ? [countSlow(selfTiming(step), quantile(step.before.self, 0.5), { addedMs, ratio: 1 })] : [],
    ),
  )
  const before = pooled(byService.flat().map((count) => count.before))
  const after = byService.map((counts) => pooled(counts.map((count) => count.after))).sort((a, b) => b.hits - a.hits)
  return Math.min(0.05, Math.max(leastStallRate, rateOf(before), rateOf(pooled(after.slice(servicesSetAside)))))
}

/** How often a span takes this much longer than its operation's median, with no fault to blame. */
function stallRate(comparison: Comparison, addedMs: number): number {
  const known = stallRates.get(comparison) ?? new Map<number, number>()
  const rate = known.get(addedMs) ?? measureStalls(comparison, addedMs)
  stallRates.set(comparison, known.set(addedMs, rate))
  return rate
}

/** A fault that names its delay must add at least half of it. Otherwise the rules say what is slow. */
export function slownessOf(comparison: Comparison, rules: Rules, delayMs?: number): Slowness {
  const addedMs = delayMs ? delayMs / 2 : rules.slow_ms
  return {
    addedMs,
    ratio: delayMs ? 1 : rules.slow_ratio,
    // The longer the delay, the less likely that a few such spans are chance.
    share: rules.slow_share * Math.min(1, rules.slow_ms / addedMs),
    oddsRatio: rules.min_odds_ratio,
    prior: { rate: stallRate(comparison, addedMs), weight: priorWeight },
  }
}

/** The nearest edge of a bin, and never one below the usual time. */
export function limitOf(usualMs: number, addedMs: number, ratio: number): number {
  const edge = Math.round(placeOf(Math.max(usualMs + addedMs, usualMs * ratio)))
  return msAt(Math.max(edge, Math.ceil(placeOf(usualMs))) + 1e-6)
}

interface Counted extends Counts {
  timing: Timing
  limitMs: number
}

function countSlow(timing: Timing, usualMs: number, slowness: Pick<Slowness, 'addedMs' | 'ratio'>): Counted {
  const limitMs = limitOf(usualMs, slowness.addedMs, slowness.ratio)
  const tally = (side: Side): Proportion => ({
    hits: countFrom(timing[side], limitMs),
    n: timing[side].n,
    excused: timing.excused?.(side, limitMs - usualMs) ?? 0,
  })
  return { timing, limitMs, before: tally('before'), after: tally('after') }
}

function resultOf(what: string, counts: readonly Counted[], slowness: Slowness): TestResult {
  const rise = riseOf(counts, slowness)
  const { before, after, p, share, excused } = rise
  const slow = counts.filter((count) => count.after.hits > 0)
  const addedMs = sumOf(
    slow,
    ({ timing }) => Math.max(0, meanMs(timing.after) - meanMs(timing.before)) * timing.after.n,
  )
  const describe = (): string => {
    const merged = (side: Side): Histogram => mergeHistograms(counts.map((count) => count.timing[side]))
    const [was, is] = [merged('before'), merged('after')]
    const baseline = `${before.hits} of ${before.n}${excusedClause(rise)}`
    // The median speaks only of a slowdown that most spans share.
    if (before.n === 0 || share <= 0.5 || quantile(is, 0.5) < quantile(was, 0.5) * 1.2) {
      const limitMs = Math.min(...(slow.length > 0 ? slow : counts).map((count) => count.limitMs))
      return `${what} was slow (${formatMs(limitMs)} or more) in ${after.hits} of ${after.n} spans, against ${baseline}`
    }
    const figures = (histogram: Histogram): string =>
      `${formatMs(quantile(histogram, 0.5))} (mean ${formatMs(meanMs(histogram))})`
    return `${what} went from a median of ${figures(was)} to ${figures(is)}, with ${after.hits} of ${after.n} spans slow against ${baseline}`
  }
  const steps = slow.map((count) => count.timing.step)
  return { p, samples: after.n, affected: share * after.n, share, addedMs, excused, steps, describe }
}

/** Beyond the median shows a shift of the bulk. Beyond the tail shows a fault on an operation that is often slow. */
const usualQuantiles = [0.5, 0.9] as const

/** Whether these times grew, all together or any one of them. `label` words one, or all when it is given none. */
export function slowdown(timings: readonly Timing[], slowness: Slowness, label: (step?: Step) => string): TestResult {
  const seen = timings.filter((timing) => timing.after.n > 0)
  if (seen.length === 0) return noResult
  // An operation that the normal window never saw is measured against its kin.
  const kin = seen.some((timing) => timing.before.n === 0) && mergeHistograms(timings.map((timing) => timing.before))
  const [bulk = [], tail = []] = (slowness.usual ?? usualQuantiles).map((q) =>
    seen.map((timing) => {
      if (timing.before.n > 0 || !kin) return countSlow(timing, quantile(timing.before, q), slowness)
      return countSlow(timing, Math.max(quantile(kin, 0.99), slowness.addedMs / 2), slowness)
    }),
  )
  const test = (counts: readonly Counted[]): TestResult =>
    togetherOrApart(
      counts,
      (count) => count.after.hits > 0 && count.before.n > 0,
      (some) => resultOf(label(some.length === 1 ? some[0]?.timing.step : undefined), some, slowness),
    )
  const differ = sumOf(bulk, (count) => count.before.hits) > sumOf(tail, (count) => count.before.hits)
  return differ ? strongest([test(bulk), test(tail)]) : test(bulk)
}

/**
 * A service that was still warming up has a baseline of slow spans and fast ones, of which only the fast ones are its
 * true state. Whether all times are now slow against those. A cache that stopped hitting looks the same.
 */
export function slowerThanItsBest(
  timings: readonly Timing[],
  slowness: Slowness,
  label: (step?: Step) => string,
): TestResult {
  const best = { ...slowness, usual: [0.1, 0.1] as const, share: Math.max(slowness.share, 0.1) }
  const shifted = timings.filter((timing) => rateOf(countSlow(timing, quantile(timing.before, 0.1), best).after) > 0.95)
  return slowdown(shifted, best, (step) => `against the fastest tenth of an unsteady baseline, ${label(step)}`)
}
