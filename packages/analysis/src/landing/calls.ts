import {
  type Call,
  callCount,
  callsOver,
  type Link,
  type Side,
  type Step,
  serviceNamed,
  stepsAbove,
  sumOf,
} from '../comparison.ts'
import {
  brokenCalls,
  failedMore,
  failureEffect,
  incidence,
  incidenceOf,
  increase,
  unansweredCalls,
} from '../symptoms/failures.ts'
import { testRise } from '../symptoms/rise.ts'
import { type Slowness, slowdown, slownessOf, transitTimings } from '../symptoms/slowdown.ts'
import { noResult, type TestResult } from '../symptoms/test-result.ts'
import { type LeafCheck, numberParam, type Signature } from './leaf-check.ts'

const callsOf = ({ leaf, traffic }: LeafCheck): string =>
  `calls ${leaf.chaos_type.startsWith('HTTP') ? 'to' : traffic.widened ? 'to and from' : 'between'} ${traffic.label}`

function slowTransit(check: LeafCheck, slowness: Slowness, calls: readonly Call[] = check.traffic.calls): TestResult {
  const label = (): string => `on ${callsOf(check)}, the time outside the callee's span`
  return slowdown(calls.flatMap(transitTimings), slowness, label)
}

function broken(check: LeafCheck, calls: readonly Call[] = check.traffic.calls): TestResult {
  return increase(calls.map(brokenCalls), check.symptoms.breakage, () => `${callsOf(check)} failed on the way`)
}

function unanswered(check: LeafCheck, calls: readonly Call[] = check.traffic.calls): TestResult {
  const label = (): string => `${callsOf(check)} failed with no callee span`
  return increase(calls.map(unansweredCalls), check.symptoms.breakage, label)
}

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

function delayOf({ leaf, symptoms }: LeafCheck, param: string): Slowness {
  return slownessOf(symptoms.comparison, symptoms.rules, numberParam(leaf, param))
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
  return increase(waiting.map(unansweredCalls), failureEffect(symptoms.rules), label)
}

/** A caller that gives up before the delay is over sees less of it than was injected. */
function cutShort(check: LeafCheck, calls: readonly Call[]): TestResult {
  const timedOut = calls.filter((call) => failedMore(call, 'timeout'))
  return slowTransit(check, check.symptoms.slowness, timedOut)
}

/** Every packet is held, so the bulk of the calls moves. A long delay runs into the caller's time-out. */
export const networkDelay: Signature = (check) => {
  const slowness = delayOf(check, 'latency')
  const share = check.leaf.params.latency ? slowness.share : slowness.share * 3
  const calls = networkCalls(check, 'slow')
  return {
    results: [
      slowTransit(check, { ...slowness, share }, calls),
      unanswered(check, networkCalls(check, 'broken')),
      cutShort(check, calls),
    ],
  }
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
      broken(check, networkCalls(check, 'broken')),
      hungForGood(check),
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
    slowTransit(check, slight, link.calls).p <= rules.significance
  const results = [slowTransit(check, slowness, calls), broken(check, networkCalls(check, 'broken'))]
  return slightly.p < 1 && comparison.links.some(drifted)
    ? { results, doubts: [slightly] }
    : { results: [...results, slightly] }
}

/** Nothing gets through: calls fail or hang. One that is slow, and yet answered and sound, did get through. */
export const unreachablePeer: Signature = (check) => {
  const { comparison, rules } = check.symptoms
  const hung = networkCalls(check, 'slow').filter(({ step: { after } }) => after && after.errors + after.childless > 0)
  return {
    results: [
      broken(check, networkCalls(check, 'broken')),
      slowTransit(check, slownessOf(comparison, rules, 1000), hung),
      hungForGood(check),
    ],
  }
}

/** A wrong address looks like a partition. A lookup that fails says so, and healthy ones hardly ever do. */
export const failedLookup: Signature = (check) => {
  const lookups = check.traffic.calls.map((call) => incidenceOf(call.step, (op) => op.failures?.dns ?? 0))
  const effect = { ...failureEffect(check.symptoms.rules), share: 0, prior: { rate: 1e-5, weight: 4 } }
  const named = increase(lookups, effect, () => `${callsOf(check)} could not resolve the name`)
  return { results: [...unreachablePeer(check).results, named] }
}

/** Where no traced caller saw a request fail, it is missing from the route's share of the service's traffic. */
function fewerRequests({ traffic, symptoms }: LeafCheck): TestResult {
  const all = traffic.service.steps.filter((step) => step.op.root)
  if (traffic.calls.length > 0 || all.length === 0) return noResult
  const tally = (side: 'before' | 'after') => {
    const count = (steps: readonly Step[]): number => sumOf(steps, (step) => step[side]?.count)
    return { hits: count(all) - count(traffic.steps.filter((step) => step.op.root)), n: count(all) }
  }
  const [before, after] = [tally('before'), tally('after')]
  const effect = { share: 0, oddsRatio: symptoms.rules.min_odds_ratio, prior: { rate: 0.5, weight: 1 } }
  return {
    ...noResult,
    p: testRise(before, after, effect),
    describe: () =>
      `${traffic.label} served ${after.n - after.hits} of the service's ${after.n} requests, against ${before.n - before.hits} of ${before.n} before`,
  }
}

/** The proxy holds the message outside the application, so the callee's own span stays fast. */
export const httpDelay: Signature = (check) => {
  const { leaf, traffic, symptoms } = check
  // With no route to go by, a link that its caller slowed says nothing of the callee's proxy.
  const anyRoute = (traffic.widened || !leaf.target.route) && !leaf.target.target_service
  const own = anyRoute ? callsOver(symptoms.ownLinks(traffic.service, traffic.service.incoming)) : undefined
  const calls = traffic.calls.filter((call) => !own || own.some(({ step }) => step === call.step))
  return {
    results: [slowTransit(check, delayOf(check, 'delay_duration'), calls), unanswered(check), cutShort(check, calls)],
  }
}

/** The caller fails or sees another status, while the callee saw nothing or answered well. */
export const httpBreak: Signature = (check) => {
  // A caller with no client span fails in the span that made the call.
  const bare = check.traffic.calls.filter((call) => !call.step.isCall)
  return { results: [broken(check), failedReaders(check, bare), fewerRequests(check)] }
}

/** The callee turns the rewritten request away, under another name. */
export const httpRewrite: Signature = (check) => {
  const refused = check.traffic.calls.map((call) =>
    incidenceOf(call.step, (op) => (op.statuses?.[404] ?? 0) + (op.statuses?.[405] ?? 0)),
  )
  const label = (): string => `${callsOf(check)} got status 404 or 405`
  return { results: [increase(refused, check.symptoms.breakage, label), broken(check), fewerRequests(check)] }
}

/** Callers that failed by themselves after one of these calls had gone well. */
export function failedReaders({ traffic, symptoms }: LeafCheck, calls = traffic.calls): TestResult {
  const hops = calls.flatMap((call) => (call.step.isCall ? call.step.parents : call.hops))
  const counts = hops.map((hop) =>
    incidence(hop.from, (side) => {
      const { disowned = 0, parents = 0 } = hop[side] ?? {}
      return { hits: Math.min(disowned, parents, hop.from[side]?.own_errors ?? 0), n: parents }
    }),
  )
  return increase(counts, failureEffect(symptoms.rules), () => `callers of ${traffic.label} failed on a good reply`)
}

/** The call itself goes well. Its caller then cannot read the answer. */
export const httpBody: Signature = (check) => {
  const { traffic, symptoms } = check
  const stops = [...new Set(traffic.calls.map((call) => call.step.op.service))]
    .flatMap((name) => symptoms.stopsIn(name))
    .filter((stop) => traffic.calls.some((call) => call.step === stop.after))
  return { results: [failedReaders(check), broken(check), ...stops.map((stop) => stop.result)] }
}
