import { callsOver } from '../comparison.ts'
import { isEntry, type Step, sumOf, withStatus } from '../steps.ts'
import { incidenceOf, increase } from '../symptoms/failures.ts'
import { testRise } from '../symptoms/rise.ts'
import { noResult, type TestResult } from '../symptoms/test-result.ts'
import { broken, callsOf, delayed, failedReaders, unconnected } from './call-tests.ts'
import { type LeafCheck, numberParam, type Signature } from './leaf-check.ts'

/** The proxy answers or hangs up at once, on a connection that was open. */
const spoiled = (check: LeafCheck): TestResult => broken(check, check.traffic.calls, [...unconnected, 'timeout'])

/** Where no traced caller saw a request fail, it is missing from the route's share of the service's traffic. */
function fewerRequests({ traffic, symptoms }: LeafCheck): TestResult {
  const all = traffic.service.steps.filter(isEntry)
  if (traffic.calls.length > 0 || all.length === 0) return noResult
  const tally = (side: 'before' | 'after') => {
    const count = (steps: readonly Step[]): number => sumOf(steps, (step) => step[side]?.count)
    return { hits: count(all) - count(traffic.steps.filter(isEntry)), n: count(all) }
  }
  const [before, after] = [tally('before'), tally('after')]
  const effect = { share: 0, oddsRatio: symptoms.rules.min_odds_ratio, prior: { rate: 0.5, weight: 1 } }
  return {
    ...noResult,
    p: testRise(before, after, effect),
    samples: after.n - after.hits,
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
  const ms = numberParam(leaf, 'delay_duration')
  return delayed(check, { ms, slow: calls, failing: traffic.calls, bulk: anyRoute ? undefined : 2 })
}

/** The caller fails or sees another status, while the callee saw nothing or answered well. */
export const httpBreak: Signature = (check) => {
  // A caller with no client span fails in the span that made the call.
  const bare = check.traffic.calls.filter((call) => !call.step.isCall)
  return { results: [spoiled(check), failedReaders(check, bare), fewerRequests(check)] }
}

/** The callee turns the rewritten request away, under another name. */
export const httpRewrite: Signature = (check) => {
  const refused = check.traffic.calls.map((call) => incidenceOf(call.step, (op) => withStatus(op, 404, 405)))
  // A few such answers are usual, and a short baseline may have none.
  const effect = { ...check.symptoms.breakage, share: check.symptoms.rules.slow_share }
  const label = (): string => `${callsOf(check)} got status 404 or 405`
  return { results: [increase(refused, effect, label), spoiled(check), fewerRequests(check)] }
}

/** The call itself goes well. Its caller then cannot read the answer. */
export const httpBody: Signature = (check) => {
  const { traffic, symptoms } = check
  const stops = [...new Set(traffic.calls.map((call) => call.step.op.service))]
    .flatMap((name) => symptoms.stopsIn(name))
    .filter((stop) => traffic.calls.some((call) => call.step === stop.after))
  return { results: [failedReaders(check), spoiled(check), ...stops.map((stop) => stop.result)] }
}
