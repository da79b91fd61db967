import type { Histogram } from '@stumper/shared'
import { type Call, type Comparison, type Step, sumOf } from '../comparison.ts'
import { countFrom, emptyHistogram, meanMs, mergeHistograms, msAt, placeOf, quantile } from '../histogram.ts'
import type { Rules } from '../rules.ts'
import { formatMs } from '../wording.ts'
import { type Effect, pooled, rateOf, type Tally, testRise } from './rise.ts'
import { noResult, strongest, type TestResult, togetherOrApart } from './test-result.ts'

/** One kind of time in both windows. */
export interface Timing {
  step: Step
  before: Histogram
  after: Histogram
}

const nothing = emptyHistogram()

export function selfTiming(step: Step): Timing {
  return { step, before: step.before?.self ?? nothing, after: step.after?.self ?? nothing }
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
  }))
}

/** What makes a span slow, and how many must be. */
export interface Slowness extends Effect {
  addedMs: number
  ratio: number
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

interface Counted {
  timing: Timing
  before: Tally
  after: Tally
}

function countSlow(timing: Timing, usualMs: number, slowness: Pick<Slowness, 'addedMs' | 'ratio'>): Counted {
  const limit = limitOf(usualMs, slowness.addedMs, slowness.ratio)
  const tally = (histogram: Histogram): Tally => ({ hits: countFrom(histogram, limit), n: histogram.n })
  return { timing, before: tally(timing.before), after: tally(timing.after) }
}

function resultOf(what: string, counts: readonly Counted[], slowness: Slowness): TestResult {
  const before = pooled(counts.map((count) => count.before))
  const after = pooled(counts.map((count) => count.after))
  // The mix of operations differs between windows, so each one's baseline is weighed by its spans of today.
  const expected = sumOf(counts, (count) => rateOf(count.before) * count.after.n) / after.n
  const share = Math.max(0, rateOf(after) - expected)
  const slow = counts.filter((count) => count.after.hits > 0)
  const addedMs = sumOf(
    slow,
    ({ timing }) => Math.max(0, meanMs(timing.after) - meanMs(timing.before)) * timing.after.n,
  )
  const describe = (): string => {
    const [was, is] = (['before', 'after'] as const).map((side) =>
      mergeHistograms(counts.map((count) => count.timing[side])),
    )
    const figures = (histogram = nothing): string =>
      `${formatMs(quantile(histogram, 0.5))} (mean ${formatMs(meanMs(histogram))})`
    const change = before.n > 0 ? `went from a median of ${figures(was)} to` : 'had no baseline, and a median of'
    return `${what} ${change} ${figures(is)}, with ${after.hits} of ${after.n} spans slow against ${before.hits} of ${before.n}`
  }
  const p = testRise({ hits: expected * before.n, n: before.n }, after, slowness)
  return {
    p,
    samples: after.n,
    affected: share * after.n,
    share,
    addedMs,
    steps: slow.map((count) => count.timing.step),
    describe,
  }
}

/** Beyond the median shows a shift of the bulk. Beyond the tail shows a fault on an operation that is often slow. */
const usualQuantiles = [0.5, 0.9]

/** Whether these times grew, all together or any one of them. `label` words one, or all when it is given none. */
export function slowdown(timings: readonly Timing[], slowness: Slowness, label: (step?: Step) => string): TestResult {
  const seen = timings.filter((timing) => timing.after.n > 0)
  if (seen.length === 0) return noResult
  // An operation that the normal window never saw is measured against its kin.
  const kin = seen.some((timing) => timing.before.n === 0) && mergeHistograms(timings.map((timing) => timing.before))
  const [bulk = [], tail = []] = usualQuantiles.map((q) =>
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
