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
} from '../signs/failures.ts'
import { testRise } from '../signs/rise.ts'
import { noSign, type Sign } from '../signs/sign.ts'
import { type Slowness, slowdown, slownessOf, transitTimings } from '../signs/slowdown.ts'
import { numberParam, type Signature, type Trial } from './trial.ts'

const callsOf = ({ leaf, struck }: Trial): string =>
  `calls ${leaf.chaos_type.startsWith('HTTP') ? 'to' : struck.widened ? 'to and from' : 'between'} ${struck.label}`

function slowTransit(trial: Trial, slowness: Slowness, calls: readonly Call[] = trial.struck.calls): Sign {
  const label = (): string => `on ${callsOf(trial)}, the time outside the callee's span`
  return slowdown(calls.flatMap(transitTimings), slowness, label)
}

function broken(trial: Trial, calls: readonly Call[] = trial.struck.calls): Sign {
  return increase(calls.map(brokenCalls), trial.symptoms.breakage, () => `${callsOf(trial)} failed on the way`)
}

function unanswered(trial: Trial, calls: readonly Call[] = trial.struck.calls): Sign {
  const label = (): string => `${callsOf(trial)} failed with no callee span`
  return increase(calls.map(unansweredCalls), trial.symptoms.breakage, label)
}

/** A fault on all of a pod's traffic must not be credited with a link that the other end slowed or broke. */
function networkCalls({ struck, symptoms }: Trial, change: 'slow' | 'broken'): Call[] {
  if (!struck.widened) return struck.calls
  const { service } = struck
  const signOf = change === 'slow' ? symptoms.slowLink : symptoms.brokenLink
  const links = [...service.incoming, ...service.outgoing].filter(
    (link) => signOf(link).p === 1 || symptoms.endToBlame(link, change) === service,
  )
  const inbound = links.filter((link) => link.callee === service.name)
  return callsOver(service.incoming.length > 0 ? inbound : links)
}

function delayOf({ leaf, symptoms }: Trial, param: string): Slowness {
  return slownessOf(symptoms.comparison, symptoms.rules, numberParam(leaf, param))
}

/** A call that hangs for good is never exported, and nor is the span that made it. Only that span's caller gives up. */
function hungForGood({ struck, symptoms }: Trial): Sign {
  const count = (side: Side): number => sumOf(struck.calls, (call) => callCount(call, side))
  if (count('after') > 0 || count('before') < symptoms.rules.min_samples) return noSign
  const above = stepsAbove(struck.calls.map((call) => call.step))
  const callers = new Set(struck.calls.map((call) => serviceNamed(symptoms.comparison, call.step.op.service)))
  const waiting = callsOver([...callers].flatMap((caller) => caller.incoming)).filter(
    (call) => above.has(call.step) && call.step.after?.failures?.timeout,
  )
  const label = (): string => `requests that need ${struck.label}, which completed no call, timed out with no span`
  return increase(waiting.map(unansweredCalls), failureEffect(symptoms.rules), label)
}

/** A caller that gives up before the delay is over sees less of it than was injected. */
function cutShort(trial: Trial, calls: readonly Call[]): Sign {
  const timedOut = calls.filter((call) => failedMore(call, 'timeout'))
  return slowTransit(trial, trial.symptoms.slowness, timedOut)
}

/** Every packet is held, so the bulk of the calls moves. A long delay runs into the caller's time-out. */
export const networkDelay: Signature = (trial) => {
  const slowness = delayOf(trial, 'latency')
  const share = trial.leaf.params.latency ? slowness.share : slowness.share * 3
  const calls = networkCalls(trial, 'slow')
  return {
    signs: [
      slowTransit(trial, { ...slowness, share }, calls),
      unanswered(trial, networkCalls(trial, 'broken')),
      cutShort(trial, calls),
    ],
  }
}

/** TCP sends a lost packet again after 200 ms at the earliest. */
const retransmissionMs = 200

/** Lost packets give a tail of retransmissions, and past that the calls fail. */
export const networkLoss: Signature = (trial) => {
  const { comparison, rules } = trial.symptoms
  const calls = networkCalls(trial, 'slow')
  return {
    signs: [
      slowTransit(trial, { ...slownessOf(comparison, rules, retransmissionMs), share: rules.failed_share }, calls),
      broken(trial, networkCalls(trial, 'broken')),
      hungForGood(trial),
    ],
  }
}

/**
 * A narrow or crowded link adds anything from a millisecond up. So does a busy node, to all of its links:
 * a slight slowdown is left in doubt when links between other services show it too.
 */
export const networkSqueeze: Signature = (trial) => {
  const { struck, symptoms } = trial
  const { slowness, comparison, rules } = symptoms
  const calls = networkCalls(trial, 'slow')
  const slight = { ...slowness, addedMs: slowness.addedMs / 20, ratio: 1.5, share: slowness.share * 3 }
  const slightly = slowTransit(trial, slight, calls)
  const drifted = (link: Link): boolean =>
    !link.calls.some((call) => struck.calls.includes(call)) &&
    symptoms.slowLink(link).p > rules.significance &&
    slowTransit(trial, slight, link.calls).p <= rules.significance
  const signs = [slowTransit(trial, slowness, calls), broken(trial, networkCalls(trial, 'broken'))]
  return slightly.p < 1 && comparison.links.some(drifted)
    ? { signs, doubts: [slightly] }
    : { signs: [...signs, slightly] }
}

/** Nothing gets through: calls fail or hang. One that is slow, and yet answered and sound, did get through. */
export const unreachablePeer: Signature = (trial) => {
  const { comparison, rules } = trial.symptoms
  const hung = networkCalls(trial, 'slow').filter(({ step: { after } }) => after && after.errors + after.childless > 0)
  return {
    signs: [
      broken(trial, networkCalls(trial, 'broken')),
      slowTransit(trial, slownessOf(comparison, rules, 1000), hung),
      hungForGood(trial),
    ],
  }
}

/** A wrong address looks like a partition. A lookup that fails says so, and healthy ones hardly ever do. */
export const failedLookup: Signature = (trial) => {
  const lookups = trial.struck.calls.map((call) => incidenceOf(call.step, (op) => op.failures?.dns ?? 0))
  const effect = { ...failureEffect(trial.symptoms.rules), share: 0, prior: { rate: 1e-5, weight: 4 } }
  const named = increase(lookups, effect, () => `${callsOf(trial)} could not resolve the name`)
  return { signs: [...unreachablePeer(trial).signs, named] }
}

/** Where no traced caller saw a request fail, it is missing from the route's share of the service's traffic. */
function fewerRequests({ struck, symptoms }: Trial): Sign {
  const all = struck.service.steps.filter((step) => step.op.root)
  if (struck.calls.length > 0 || all.length === 0) return noSign
  const tally = (side: 'before' | 'after') => {
    const count = (steps: readonly Step[]): number => sumOf(steps, (step) => step[side]?.count)
    return { hits: count(all) - count(struck.steps.filter((step) => step.op.root)), n: count(all) }
  }
  const [before, after] = [tally('before'), tally('after')]
  const effect = { share: 0, oddsRatio: symptoms.rules.min_odds_ratio, prior: { rate: 0.5, weight: 1 } }
  return {
    ...noSign,
    p: testRise(before, after, effect),
    describe: () =>
      `${struck.label} served ${after.n - after.hits} of the service's ${after.n} requests, against ${before.n - before.hits} of ${before.n} before`,
  }
}

/** The proxy holds the message outside the application, so the callee's own span stays fast. */
export const httpDelay: Signature = (trial) => {
  const { leaf, struck, symptoms } = trial
  // With no route to go by, a link that its caller slowed says nothing of the callee's proxy.
  const anyRoute = (struck.widened || !leaf.target.route) && !leaf.target.target_service
  const own = anyRoute ? callsOver(symptoms.ownLinks(struck.service, struck.service.incoming)) : undefined
  const calls = struck.calls.filter((call) => !own || own.some(({ step }) => step === call.step))
  return {
    signs: [slowTransit(trial, delayOf(trial, 'delay_duration'), calls), unanswered(trial), cutShort(trial, calls)],
  }
}

/** The caller fails or sees another status, while the callee saw nothing or answered well. */
export const httpBreak: Signature = (trial) => {
  // A caller with no client span fails in the span that made the call.
  const bare = trial.struck.calls.filter((call) => !call.step.isCall)
  return { signs: [broken(trial), failedReaders(trial, bare), fewerRequests(trial)] }
}

/** The callee turns the rewritten request away, under another name. */
export const httpRewrite: Signature = (trial) => {
  const refused = trial.struck.calls.map((call) =>
    incidenceOf(call.step, (op) => (op.statuses?.[404] ?? 0) + (op.statuses?.[405] ?? 0)),
  )
  const label = (): string => `${callsOf(trial)} got status 404 or 405`
  return { signs: [increase(refused, trial.symptoms.breakage, label), broken(trial), fewerRequests(trial)] }
}

/** Callers that failed by themselves after one of these calls had gone well. */
export function failedReaders({ struck, symptoms }: Trial, calls = struck.calls): Sign {
  const hops = calls.flatMap((call) => (call.step.isCall ? call.step.parents : call.hops))
  const counts = hops.map((hop) =>
    incidence(hop.from, (side) => {
      const { disowned = 0, parents = 0 } = hop[side] ?? {}
      return { hits: Math.min(disowned, parents, hop.from[side]?.own_errors ?? 0), n: parents }
    }),
  )
  return increase(counts, failureEffect(symptoms.rules), () => `callers of ${struck.label} failed on a good reply`)
}

/** The call itself goes well. Its caller then cannot read the answer. */
export const httpBody: Signature = (trial) => {
  const { struck, symptoms } = trial
  const stops = [...new Set(struck.calls.map((call) => call.step.op.service))]
    .flatMap((name) => symptoms.stopsIn(name))
    .filter((stop) => struck.calls.some((call) => call.step === stop.after))
  return { signs: [failedReaders(trial), broken(trial), ...stops.map((stop) => stop.sign)] }
}
