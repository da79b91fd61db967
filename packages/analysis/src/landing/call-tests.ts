import type { Call } from '../comparison.ts'
import { brokenCalls, unansweredCalls } from '../symptoms/failed-calls.ts'
import { type FailureWay, failedMore, failureEffect, incidence, increase } from '../symptoms/failures.ts'
import { type Slowness, slowdown, slowerThanItsBest, slownessOf, transitTimings } from '../symptoms/slowdown.ts'
import type { TestResult } from '../symptoms/test-result.ts'
import type { Evidence, LeafCheck } from './leaf-check.ts'

export const callsOf = ({ leaf, traffic }: LeafCheck): string =>
  `calls ${leaf.chaos_type.startsWith('HTTP') ? 'to' : traffic.widened ? 'to and from' : 'between'} ${traffic.label}`

const transitOf = (check: LeafCheck) => (): string => `on ${callsOf(check)}, the time outside the callee's span`

export function slowTransit(check: LeafCheck, slowness: Slowness, calls: readonly Call[]): TestResult {
  return slowdown(calls.flatMap(transitTimings), slowness, transitOf(check))
}

/** A call that fails in one of these ways never had a connection, so no fault on an open one touched it. */
export const unconnected: readonly FailureWay[] = ['dns', 'refused']

/** Calls that failed on the way, other than in the ways that this fault cannot cause. */
export function broken(check: LeafCheck, calls: readonly Call[], except: readonly FailureWay[]): TestResult {
  const counts = calls.map((call) => brokenCalls(call, except))
  return increase(
    counts,
    check.symptoms.breakage,
    () => `${callsOf(check)} failed ${except.length > 0 ? 'in a way that fits this fault' : 'on the way'}`,
  )
}

interface Delay {
  /** Unknown when the leaf does not say. */
  ms: number | undefined
  /** The calls to test for added time, and for time-outs. */
  slow: readonly Call[]
  failing: readonly Call[]
  /** The least share of the calls that it holds, as a multiple of `slow_share`. None where they are not all the target's. */
  bulk: number | undefined
}

/**
 * A delay holds every message, so the bulk of the calls moves: a few slow ones are a stall of the machine or of either
 * end. A caller that gives up before the delay is over sees less of it than was injected, or no callee span at all.
 */
export function delayed(check: LeafCheck, { ms, slow, failing, bulk }: Delay): Evidence {
  const { symptoms } = check
  const { comparison, rules } = symptoms
  const slowness = slownessOf(comparison, rules, ms)
  const share = bulk ? rules.slow_share * bulk : slowness.share
  const gaveUp = (call: Call): boolean =>
    failedMore(call, 'timeout') ||
    (brokenCalls(call, unconnected).after.hits > 0 && slowTransit(check, symptoms.slowness, [call]).share > 0.5)
  const unanswered = failing.filter(gaveUp).map((call) => unansweredCalls(call, [...unconnected, 'reset']))
  return {
    results: [
      slowTransit(check, { ...slowness, share }, slow),
      increase(unanswered, symptoms.breakage, () => `${callsOf(check)} timed out with no callee span`),
      slowTransit(check, { ...symptoms.slowness, share: Math.max(share, rules.slow_share) }, slow.filter(gaveUp)),
      symptoms.overdue(slow, callsOf(check), slowness.addedMs),
    ],
    doubts: [
      slowTransit(check, slowness, slow),
      slowerThanItsBest(slow.flatMap(transitTimings), slowness, transitOf(check)),
    ],
  }
}

/** Callers that failed by themselves after one of these calls had gone well. */
export function failedReaders({ traffic, symptoms }: LeafCheck, calls = traffic.calls): TestResult {
  const hops = calls.flatMap((call) => (call.step.isCall ? call.step.parents : call.hops))
  const counts = hops.map((hop) => {
    const own = symptoms.ownFailures(hop.from)
    return incidence(hop.from, (side) => {
      const { disowned = 0, parents = 0 } = hop[side] ?? {}
      return { hits: Math.min(disowned, parents, own[side].hits), n: parents, excused: own[side].excused ?? 0 }
    })
  })
  return increase(counts, failureEffect(symptoms.rules), () => `callers of ${traffic.label} failed on a good reply`)
}
