import { type Call, type Comparison, callsOver } from '../comparison.ts'
import { countFrom, quantile } from '../histogram.ts'
import type { Rules } from '../rules.ts'
import { type Side, type Step, sumOf } from '../steps.ts'
import { type FailureWay, failureEffect, failuresOf, type Incidence, incidence } from './failures.ts'
import { lostChildren, lostFailures, underCutParents } from './lost-spans.ts'
import { type EffectSize, pooled, rateOf } from './rise.ts'

/** Failed spans of a call that have no callee span at all. */
function failedAlone(step: Step, side: Side): number {
  const op = step[side]
  if (!op) return 0
  const alone = op.own_errors - sumOf(step.children, (hop) => hop[side]?.disowned)
  // A call that the window's end cuts is in no edge, though its callee may well have a span.
  const cutAlone = op.count - op.self.n - sumOf(step.children, (hop) => underCutParents(hop.to, side))
  return Math.max(0, Math.min(alone, op.childless + Math.max(0, cutAlone)))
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

function failedBy(step: Step, side: Side, ways: readonly FailureWay[]): number {
  return sumOf(ways, (way) => failuresOf(step[side], way))
}

/** Calls that failed with no callee span, less those that failed in a way that the fault cannot cause. */
export function unansweredCalls(call: Call, except: readonly FailureWay[] = []): Incidence {
  const { step, hops } = call
  return incidence(step, (side) => {
    const alone = Math.max(0, failedAlone(step, side) - failedBy(step, side, except))
    const excused = sumOf(hops, (hop) => {
      const { errors = 0, disowned = 0, count = 0 } = hop[side] ?? {}
      return (lostChildren(hop, side) * (errors + disowned)) / (count || 1)
    })
    const detached = hops.length > 0 ? 0 : lostFailures(step, side)
    if (!call.shared) return { hits: alone, n: step[side]?.count ?? 0, excused: excused + detached }
    const hits = step.isCall ? Math.round(alone * shareOfUnanswered(call)) : 0
    return { hits, n: hits + sumOf(hops, (hop) => hop[side]?.count), excused }
  })
}

/** Calls that went wrong between the two services: unanswered, or answered well and yet failed for the caller. */
export function brokenCalls(call: Call, except: readonly FailureWay[] = []): Incidence {
  const [all, counted] = [unansweredCalls(call), unansweredCalls(call, except)]
  return incidence(call.step, (side) => {
    const { hits, n } = counted[side]
    // A caller that gives up on a slow callee says nothing of the way between them.
    const gaveUp = Math.max(0, failedBy(call.step, side, ['timeout']) - all[side].hits)
    const disowned = call.step.isCall ? sumOf(call.hops, (hop) => hop[side]?.disowned) : 0
    const lost = sumOf(
      call.hops,
      (hop) => (lostChildren(hop, side) * (hop[side]?.errors ?? 0)) / (hop[side]?.count || 1),
    )
    const excused = gaveUp > 0 ? (counted[side].excused ?? 0) : lost
    return { hits: Math.min(n, hits + Math.max(0, disowned - gaveUp)), n, excused }
  })
}

/** Calls that were still waiting when the window ended, `addedMs` longer than usual, and not for a slow callee. */
export function overdueCalls({ step, shared }: Call, addedMs: number): Incidence {
  const limit = quantile((step.before ?? step.op).duration, 0.9) + addedMs
  return incidence(step, (side) => {
    const op = step[side]
    if (!op || shared || !step.before || step.children.length === 0) return { hits: 0, n: 0 }
    const slowCallees = sumOf(step.children, ({ to }) => to[side] && countFrom(to[side].duration, addedMs / 2))
    return {
      hits: Math.max(0, Math.min(op.count - op.self.n, countFrom(op.duration, limit) - slowCallees)),
      n: op.count,
    }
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
export function breakageOf({ links }: Comparison, rules: Rules): EffectSize {
  const effect = failureEffect(rules)
  const usual = rateOf(pooled(callsOver(links).map((call) => brokenCalls(call).before)))
  return { ...effect, prior: { ...effect.prior, rate: Math.min(0.05, Math.max(leastBreakRate, usual)) } }
}
