import type { Operation } from '@stumper/shared'
import { type Call, type Comparison, callsOver, type Side, type Step, sumOf } from '../comparison.ts'
import type { Rules } from '../rules.ts'
import { type Effect, pooled, rateOf, type Tally, testRise } from './rise.ts'
import { noResult, type TestResult, togetherOrApart } from './test-result.ts'

/** How often something happened to one operation, in both windows. */
export interface Incidence {
  step: Step
  before: Tally
  after: Tally
}

export function incidence(step: Step, tally: (side: Side) => Tally): Incidence {
  return { step, before: tally('before'), after: tally('after') }
}

export function incidenceOf(step: Step, hits: (op: Operation) => number): Incidence {
  return incidence(step, (side) => {
    const op = step[side]
    return op ? { hits: hits(op), n: op.count } : { hits: 0, n: 0 }
  })
}

/** Most operations never fail, and a few often do: hence a low rate, lightly held. */
export function failureEffect(rules: Rules): Effect {
  return { share: rules.failed_share, oddsRatio: rules.min_odds_ratio, prior: { rate: 0.005, weight: 4 } }
}

function resultOf(what: string, incidences: readonly Incidence[], effect: Effect): TestResult {
  const before = pooled(incidences.map((one) => one.before))
  const after = pooled(incidences.map((one) => one.after))
  const expected = sumOf(incidences, (one) => rateOf(one.before) * one.after.n) / after.n
  const share = Math.max(0, rateOf(after) - expected)
  return {
    p: testRise({ hits: expected * before.n, n: before.n }, after, effect),
    samples: after.n,
    affected: share * after.n,
    share,
    addedMs: 0,
    steps: incidences.filter((one) => one.after.hits > 0).map((one) => one.step),
    describe: () => `${after.hits} of ${after.n} ${what}, against ${before.hits} of ${before.n} before`,
  }
}

/** Whether it happened more often, to all of these together or to any one. */
export function increase(incidences: readonly Incidence[], effect: Effect, label: (step?: Step) => string): TestResult {
  const seen = incidences.filter((one) => one.after.n > 0)
  if (seen.length === 0) return noResult
  return togetherOrApart(
    seen,
    (one) => one.after.hits > 0,
    (some) => resultOf(label(some.length === 1 ? some[0]?.step : undefined), some, effect),
  )
}

/** Whether more of these calls failed in this way than before. */
export function failedMore({ step }: Call, way: keyof NonNullable<Operation['failures']>): boolean {
  return (step.after?.failures?.[way] ?? 0) > (step.before?.failures?.[way] ?? 0)
}

/** Failures that start in this operation, and not in anything that it called. */
export function ownFailures(step: Step): Incidence {
  return incidenceOf(step, (op) => op.own_errors)
}

/** Failed spans of a call that have no callee span at all. */
function failedAlone(step: Step, side: Side): number {
  const op = step[side]
  if (!op) return 0
  return Math.max(0, op.own_errors - sumOf(step.children, (hop) => hop[side]?.disowned))
}

/** An operation that calls several services does not say which one failed to answer. The one that lost calls did. */
function shareOfUnanswered({ step, hops }: Call): number {
  const shortfall = (of: typeof hops): number =>
    sumOf(of, (hop) => {
      const usual = ((hop.before?.count ?? 0) / (step.before?.self.n || 1)) * (step.after?.self.n ?? 0)
      return Math.max(0, usual - (hop.after?.count ?? 0))
    })
  return shortfall(hops) / (shortfall(step.children) || 1)
}

/** Calls that failed with no callee span. */
export function unansweredCalls(call: Call): Incidence {
  return incidence(call.step, (side) => {
    if (!call.shared) return { hits: failedAlone(call.step, side), n: call.step[side]?.count ?? 0 }
    const share = call.step.isCall ? shareOfUnanswered(call) : 0
    const hits = Math.round(failedAlone(call.step, side) * share)
    return { hits, n: hits + sumOf(call.hops, (hop) => hop[side]?.count) }
  })
}

/** Calls that went wrong between the two services: unanswered, or answered well and yet failed for the caller. */
export function brokenCalls(call: Call): Incidence {
  const unanswered = unansweredCalls(call)
  return incidence(call.step, (side) => {
    const { hits, n } = unanswered[side]
    // A caller that gives up on a slow callee says nothing of the way between them.
    const gaveUp = call.step[side]?.failures?.timeout ?? 0
    const disowned = call.step.isCall ? sumOf(call.hops, (hop) => hop[side]?.disowned) : 0
    return { hits: Math.min(n, hits + Math.max(0, disowned - Math.max(0, gaveUp - hits))), n }
  })
}

/** Calls that did well, and yet have no callee span: its telemetry was lost, or its clock put it elsewhere. */
export function untracedCalls(call: Call): Incidence {
  return incidence(call.step, (side) => {
    const op = call.step[side]
    if (!op || !call.step.isCall || call.hops.length === 0) return { hits: 0, n: 0 }
    const untraced = Math.max(0, op.childless - failedAlone(call.step, side))
    if (!call.shared) return { hits: untraced, n: op.self.n }
    const hits = Math.round(untraced * shareOfUnanswered(call))
    return { hits, n: hits + sumOf(call.hops, (hop) => hop[side]?.count) }
  })
}

/** No network is faultless, however clean the normal window was. */
const leastBreakRate = 0.0004

/** A call with a short baseline breaks about as often as the namespace's other calls did. */
export function breakageOf({ links }: Comparison, rules: Rules): Effect {
  const effect = failureEffect(rules)
  const usual = rateOf(pooled(callsOver(links).map((call) => brokenCalls(call).before)))
  return { ...effect, prior: { ...effect.prior, rate: Math.min(0.05, Math.max(leastBreakRate, usual)) } }
}
