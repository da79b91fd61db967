import { callsOver } from '../comparison.ts'
import { quantile } from '../histogram.ts'
import { isStray, type Step, stepsAbove, sumOf, withStatus } from '../steps.ts'
import { failureEffect, incidence, incidenceOf, increase } from '../symptoms/failures.ts'
import { selfTiming, slowdown, slowerThanItsBest, slownessOf, transitTimings } from '../symptoms/slowdown.ts'
import { calleesOf } from '../symptoms/stopped-calls.ts'
import { within } from '../symptoms/symptoms.ts'
import { noResult, type TestResult } from '../symptoms/test-result.ts'
import { failedReaders } from './call-tests.ts'
import { type Evidence, type LeafCheck, numberParam, type Signature } from './leaf-check.ts'

/** A fault that left no mark on a service whose spans hide its methods or tables was most likely never reached. */
function likelyCause({ traffic }: LeafCheck): Evidence['noop'] {
  return traffic.widened && traffic.coldCause !== 'no-traffic' ? { cause: traffic.coldCause } : undefined
}

/** The struck spans, and for queries the spans that made them: a driver's span may open after the agent's rule. */
function stepsAround({ traffic }: LeafCheck): Step[] {
  const enclosing = traffic.steps.flatMap((step) => (step.isCall ? step.parents.map((hop) => hop.from) : []))
  return [...new Set([...traffic.steps, ...enclosing])]
}

/** A server span ends when its caller hangs up, and so shows no more of a delay than the caller's time-out. */
function shortestTimeoutMs(steps: readonly Step[]): number {
  const limits = [...stepsAbove(steps)].flatMap(({ before, after, isCall }) => {
    const timeouts = after?.failures?.timeout ?? 0
    if (!after || !isCall || timeouts < Math.max(3, 3 * (before?.failures?.timeout ?? 0))) return []
    return [quantile(after.duration, 1 - timeouts / after.count / 2)]
  })
  return Math.min(...limits)
}

/** The time shows as the self time of the span that holds the method or the query. */
export const slowCode: Signature = (check) => {
  const { leaf, traffic, symptoms } = check
  const { comparison, rules } = symptoms
  const { name } = traffic.service
  const steps = stepsAround(check)
  const named = numberParam(leaf, 'latency_duration')
  const slowness = slownessOf(
    comparison,
    rules,
    named && Math.min(named, Math.max(shortestTimeoutMs(steps), 5 * rules.slow_ms)),
  )
  if (traffic.service.steps.length === 0) {
    const result = slowdown(traffic.calls.flatMap(transitTimings), slowness, () => `the time of calls to ${name}`)
    return { results: [result], noop: likelyCause(check) }
  }
  return {
    results: [symptoms.slowSteps(name, steps, slowness)],
    doubts: [slowerThanItsBest(steps.map(selfTiming), slowness, (step) => `the self time of ${within(name, step)}`)],
    noop: likelyCause(check),
  }
}

function failing(check: LeafCheck): TestResult {
  const { traffic, symptoms } = check
  const { name, steps } = traffic.service
  if (steps.length > 0)
    return symptoms.failingSteps(
      name,
      stepsAround(check).filter((step) => !isStray(step)),
    )
  const calls = traffic.calls.map((call) => incidenceOf(call.step, (op) => op.errors))
  return increase(calls, failureEffect(symptoms.rules), () => `calls to ${name} failed`)
}

/** A log does not say which method wrote it, so it speaks for any method that ran. A query has its own span. */
function logged({ leaf, traffic, symptoms }: LeafCheck): TestResult {
  const ran = traffic.steps.some((step) => step.after) && (traffic.widened || !leaf.target.table)
  return ran ? symptoms.ownLogs(traffic.service) : noResult
}

/**
 * Uncaught, it fails a span with no failed call below it. Caught, it leaves a new error in the log, or calls and log
 * lines that no longer happen.
 */
export const thrownException: Signature = (check) => {
  const steps = stepsAround(check)
  const stops = check.symptoms.stops(check.traffic.service).filter((stop) => steps.includes(stop.step))
  const own = stops.filter((stop) => check.symptoms.stoppedBy(stop).includes(check.traffic.service.name))
  return {
    results: [failing(check), ...own.map((stop) => stop.result), logged(check)],
    doubts: stops.map((stop) => stop.result),
    noop: likelyCause(check),
  }
}

/** A wrong value that is passed on makes a request that the next service finds malformed. */
function rejectedCalls({ traffic: { service }, symptoms }: LeafCheck): TestResult {
  const counts = callsOver(service.outgoing)
    .filter(({ step }) => step.isCall && step.op.protocol === 'http')
    .map(({ step, hops }) =>
      // Where the callee did well, something on the way replaced its status.
      incidence(step, (side) => ({
        hits: Math.min(
          withStatus(step[side], 400) + withStatus(step[side], 422),
          sumOf(hops, (hop) => hop[side]?.errors),
        ),
        n: step[side]?.count ?? 0,
      })),
    )
  const effect = { ...failureEffect(symptoms.rules), share: symptoms.rules.slow_share }
  const result = increase(counts, effect, () => `calls from ${service.name} were rejected with status 400 or 422`)
  return result.p < 1 ? result : noResult
}

/** As an exception; or the wrong value travels, and a caller stops or fails right after it has read it. */
export const wrongValue: Signature = (check) => {
  const { traffic, symptoms } = check
  const { name } = traffic.service
  const evidence = thrownException(check)
  const stops = traffic.service.incoming
    .flatMap((link) => symptoms.stopsIn(link.caller))
    .filter((stop) => stop.after && calleesOf(stop.after).includes(name) && symptoms.stoppedBy(stop).includes(name))
  return {
    ...evidence,
    results: [...evidence.results, ...stops.map((stop) => stop.result), failedReaders(check), rejectedCalls(check)],
  }
}
