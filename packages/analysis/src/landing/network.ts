import type { ConnectionFailure } from '@stumper/shared'
import { type Call, callCount, callsOver, hostService, type Link, serviceNamed } from '../comparison.ts'
import { type Side, stepsAbove, sumOf } from '../steps.ts'
import { unansweredCalls } from '../symptoms/failed-calls.ts'
import { type FailureWay, failureEffect, failuresOf, incidenceOf, increase } from '../symptoms/failures.ts'
import { connectionComplaints } from '../symptoms/logs.ts'
import { slownessOf } from '../symptoms/slowdown.ts'
import { hungMs } from '../symptoms/symptoms.ts'
import { noResult, type TestResult } from '../symptoms/test-result.ts'
import { broken, callsOf, delayed, slowTransit, unconnected } from './call-tests.ts'
import { type LeafCheck, numberParam, type Signature } from './leaf-check.ts'

/** A fault on all of a pod's traffic must not be credited with a link that the other end slowed or broke. */
function networkCalls({ traffic, symptoms }: LeafCheck, change: 'slow' | 'broken'): Call[] {
  if (!traffic.widened) return traffic.calls
  const { service } = traffic
  const resultOf = change === 'slow' ? symptoms.slowLink : symptoms.brokenLink
  const links = [...service.incoming, ...service.outgoing].filter(
    (link) => resultOf(link).p === 1 || symptoms.endToBlame(link, change) === service,
  )
  const inbound = links.filter((link) => link.callee === service.name)
  return callsOver(service.incoming.length > 0 ? inbound : links)
}

/** A call that hangs for good is never exported, and nor is the span that made it. Only that span's caller gives up. */
function hungForGood({ traffic, symptoms }: LeafCheck): TestResult {
  const count = (side: Side): number => sumOf(traffic.calls, (call) => callCount(call, side))
  if (count('after') > 0 || count('before') < symptoms.rules.min_samples) return noResult
  const above = stepsAbove(traffic.calls.map((call) => call.step))
  const callers = new Set(traffic.calls.map((call) => serviceNamed(symptoms.comparison, call.step.op.service)))
  const waiting = callsOver([...callers].flatMap((caller) => caller.incoming)).filter(
    (call) => above.has(call.step) && call.step.after?.failures?.timeout,
  )
  const label = (): string => `requests that need ${traffic.label}, which completed no call, timed out with no span`
  return increase(
    waiting.map((call) => unansweredCalls(call)),
    failureEffect(symptoms.rules),
    label,
  )
}

export const networkDelay: Signature = (check) => {
  const ms = numberParam(check.leaf, 'latency')
  return delayed(check, {
    ms,
    slow: networkCalls(check, 'slow'),
    failing: networkCalls(check, 'broken'),
    bulk: ms ? 2 : 3,
  })
}

/** TCP sends a lost packet again after 200 ms at the earliest. */
const retransmissionMs = 200

/** Lost packets give a tail of retransmissions, and past that the calls fail. */
export const networkLoss: Signature = (check) => {
  const { comparison, rules } = check.symptoms
  const calls = networkCalls(check, 'slow')
  return {
    results: [
      slowTransit(check, { ...slownessOf(comparison, rules, retransmissionMs), share: rules.failed_share }, calls),
      broken(check, networkCalls(check, 'broken'), unconnected),
      hungForGood(check),
      check.symptoms.overdue(calls, callsOf(check)),
    ],
  }
}

/**
 * A narrow or crowded link adds anything from a millisecond up. So does a busy node, to all of its links:
 * a slight slowdown is left in doubt when links between other services show it too.
 */
export const networkSqueeze: Signature = (check) => {
  const { traffic, symptoms } = check
  const { slowness, comparison, rules } = symptoms
  const calls = networkCalls(check, 'slow')
  const slight = { ...slowness, addedMs: slowness.addedMs / 20, ratio: 1.5, share: slowness.share * 3 }
  const slightly = slowTransit(check, slight, calls)
  const drifted = (link: Link): boolean =>
    !link.calls.some((call) => traffic.calls.includes(call)) &&
    symptoms.slowLink(link).p > rules.significance &&
    slowTransit(check, slight, link.calls).p <= rules.suggestive
  const results = [
    slowTransit(check, slowness, calls),
    broken(check, networkCalls(check, 'broken'), unconnected),
    symptoms.overdue(calls, callsOf(check)),
  ]
  return slightly.p < 1 && comparison.links.some(drifted)
    ? { results, doubts: [slightly] }
    : { results: [...results, slightly] }
}

function neverArrived(check: LeafCheck, except: readonly FailureWay[]): TestResult {
  const counts = networkCalls(check, 'broken').map((call) => unansweredCalls(call, except))
  return increase(
    counts,
    check.symptoms.breakage,
    () => `${callsOf(check)} failed in a way that fits this fault, with no callee span`,
  )
}

/** Nothing gets through: calls fail or hang. One that is slow, and yet answered and sound, did get through. */
function unreachable(check: LeafCheck, except: readonly FailureWay[]): TestResult[] {
  const { comparison, rules, slowness } = check.symptoms
  const calls = networkCalls(check, 'slow')
  // A store has no spans, so its calls are always childless. Without attributes they have no status either.
  const hung = calls.filter(
    ({ step: { after, op }, hops }) =>
      after && after.errors + (hops.length > 0 || !op.protocol ? after.childless : 0) > 0,
  )
  // Where only the replies are dropped, the callee has its span.
  const timedOut = calls.filter((call) => failuresOf(call.step.after, 'timeout') * 2 > callCount(call, 'after'))
  return [
    neverArrived(check, except),
    slowTransit(check, slownessOf(comparison, rules, hungMs), hung),
    slowTransit(check, slowness, timedOut),
    hungForGood(check),
  ]
}

/** Where the calls have no spans, the caller's log is all that shows of them. */
function loggedFailures({ leaf, traffic, symptoms }: LeafCheck, ways: readonly ConnectionFailure[]): TestResult {
  const peer = hostService(leaf.target.target_service ?? leaf.target.domain ?? '')
  if (!peer || traffic.calls.some((call) => call.step.after)) return noResult
  return connectionComplaints(traffic.service, peer, ways, symptoms.rules)
}

/** A firewall drops packets or refuses the connection. Names still resolve. */
export const partition: Signature = (check) => ({
  results: [...unreachable(check, ['dns']), loggedFailures(check, ['timeout', 'refused'])],
})

/** A lookup that fails says so, in the call or in its attempt to connect, and healthy ones hardly ever do. */
function unresolved(check: LeafCheck): TestResult {
  const { calls, service } = check.traffic
  const attempts = service.connections.filter(({ op }) => op.peer && calls.some(({ step }) => step.op.peer === op.peer))
  const steps = new Set([...calls.map((call) => call.step), ...attempts])
  const lookups = [...steps].map((step) => incidenceOf(step, (op) => op.failures?.dns ?? 0))
  const effect = { ...failureEffect(check.symptoms.rules), share: 0, prior: { rate: 1e-5, weight: 4 } }
  return increase(lookups, effect, () => `${callsOf(check)} could not resolve the name`)
}

/** Not every client says why it failed. One that was refused or cut off had an address, and one that hung may have. */
export const failedLookup: Signature = (check) => ({
  results: [
    neverArrived(check, ['refused', 'reset', 'timeout', 'status']),
    unresolved(check),
    loggedFailures(check, ['dns']),
  ],
  doubts: unreachable(check, ['refused', 'reset', 'status']),
})

/** A wrong address looks like a partition. */
export const wrongAddress: Signature = (check) => ({ results: [...unreachable(check, []), unresolved(check)] })
