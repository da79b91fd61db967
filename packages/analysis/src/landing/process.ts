import { callsOver, type Service, serviceNamed, sumOf } from '../comparison.ts'
import { replacedPod, restart, silence } from '../symptoms/activity.ts'
import { cpuOf } from '../symptoms/cpu.ts'
import { increase, unansweredCalls, untracedCalls } from '../symptoms/failures.ts'
import { onsetStall } from '../symptoms/onset-stall.ts'
import { selfTiming, slowdown, slownessOf, transitTimings } from '../symptoms/slowdown.ts'
import { isOpaque, type Symptoms } from '../symptoms/symptoms.ts'
import { fact, noResult, strongest, type TestResult } from '../symptoms/test-result.ts'
import { type Evidence, type LeafCheck, numberParam, type Signature } from './leaf-check.ts'

function unansweredBy(service: Service, symptoms: Symptoms): TestResult {
  // A cut between two services leaves the callee's other callers served.
  const links = service.incoming.filter((link) => symptoms.endToBlame(link, 'broken') === service)
  const label = (): string => `calls to ${service.name} failed with no span of its own`
  return increase(callsOver(links).map(unansweredCalls), symptoms.breakage, label)
}

/**
 * Silence alone proves nothing: a service also falls silent when its caller dies, or its spans are lost.
 * With a restart on record, a single call that met the outage is enough.
 */
export const outage: Signature = ({ traffic: { service, steps }, symptoms }) => {
  const { comparison, rules } = symptoms
  const unanswered = unansweredBy(service, symptoms)
  const restarted = strongest([restart(comparison, service.name), replacedPod(comparison, service.name)])
  const callers = service.incoming.map((link) => link.caller)
  const quiet = silence(comparison, service.name, callers)
  if (restarted.p > 0) return { results: [unanswered], doubts: [quiet] }
  const lost = sumOf(callsOver(service.incoming), (call) =>
    [unansweredCalls(call), untracedCalls(call)].reduce((sum, { after }) => sum + after.hits, 0),
  )
  const unseenCallers = steps.some((step) => step.op.root)
  const felt = lost > 0 || unseenCallers || symptoms.starved(service).p <= rules.suggestive
  const calls = unanswered.samples > 0 ? `, ${felt ? 'and' : 'but'} ${unanswered.describe()}` : ''
  const describe = (): string => restarted.describe() + calls
  return { results: [{ ...unanswered, p: felt ? 0 : 1, describe }], noop: { cause: 'no-traffic' } }
}

/** A slowdown in opaque spans alone is left in doubt, unless another service slowed down that they may wait for. */
function starvation({ traffic: { service }, symptoms }: LeafCheck): Evidence {
  const opaque = symptoms.slowOpaque(service)
  const rival = (other: Service): boolean =>
    other !== service && symptoms.starved(other).p <= symptoms.rules.significance
  const explained = opaque.p === 1 || [...symptoms.comparison.services.values()].some(rival)
  return { results: [symptoms.starved(service)], doubts: explained ? [] : [opaque] }
}

/** A stressor that stays under the limit takes nothing from the service. At the limit, the kernel throttles both. */
export const cpuStress: Signature = (check) => {
  const { traffic, symptoms } = check
  const { service } = traffic
  const cpu = cpuOf(symptoms, service.name)
  const evidence = starvation(check)
  const withCpu = (result: TestResult): TestResult => ({
    ...result,
    describe: () => `${result.describe()}, and ${cpu.text}`,
  })
  if (cpu.state === 'unknown') return { ...evidence, noop: { cause: 'under-cpu-limit' } }
  if (cpu.state === 'flat') {
    const cause = check.leaf.target.method ? 'method-never-called' : 'never-injected'
    return { results: evidence.results.map((result) => withCpu({ ...result, p: 1 })), noop: { cause } }
  }
  // With the stressor seen at work, a smaller slowdown is enough.
  const slight = {
    ...slownessOf(symptoms.comparison, symptoms.rules, 2),
    ratio: 1.5,
    share: 3 * symptoms.rules.slow_share,
  }
  const results = [...evidence.results, symptoms.slowSteps(service.name, traffic.steps, slight)].map(withCpu)
  if (cpu.state !== 'saturated' || strongest(results).p <= symptoms.rules.significance)
    return { results, noop: { cause: 'under-cpu-limit' } }
  // The gauge reads the same just under the limit as over it. Only a request that waited tells them apart.
  const faint = { ...slight, share: symptoms.rules.failed_share }
  const timings = [...traffic.steps.map(selfTiming), ...traffic.calls.flatMap(transitTimings)]
  const hint = withCpu(slowdown(timings, faint, () => `the time spent in and around ${service.name}`))
  if (hint.samples === 0) return { results }
  if (hint.p <= symptoms.rules.suggestive) return { results: [fact(hint.describe(), traffic.steps)] }
  return { results, unsure: `${hint.describe()}, but no request was clearly slower for it` }
}

/** Memory pressure is inert below the limit, slows a collector near it, and kills the container above it. */
export const memoryStress: Signature = (check) => {
  const [slow, dead] = [starvation(check), outage(check)]
  const failing = check.symptoms.failingWork(check.traffic.service)
  return { results: [...slow.results, ...dead.results, failing], doubts: slow.doubts }
}

/** A collection stops the world for a moment, which only the few spans then in flight feel. */
export const pauses: Signature = (check) => {
  const { traffic, symptoms } = check
  const brief = { ...symptoms.slowness, share: symptoms.rules.failed_share }
  const slow = strongest([
    ...starvation(check).results,
    symptoms.slowSteps(
      traffic.service.name,
      traffic.steps.filter((step) => !isOpaque(step)),
      brief,
    ),
  ])
  return { results: [slow, onsetStall(traffic.service, symptoms)] }
}

/** The service's spans start outside their parents. A large offset moves them out of the window altogether. */
export const clockSkew: Signature = ({ leaf, traffic: { service }, symptoms }) => {
  const skewed = (of: Service, links: Service['incoming']): TestResult =>
    symptoms.skewed(
      of.name,
      callsOver(links).flatMap((call) => call.hops),
    )
  // A caller with a skewed clock also shows against its own callers, or against all that it calls.
  const straight = service.incoming.filter((link) => {
    const caller = serviceNamed(symptoms.comparison, link.caller)
    return skewed(caller, caller.incoming).p > symptoms.rules.significance
  })
  const { start_ms, end_ms } = symptoms.comparison.abnormal.window
  const offsetMs = Math.abs(numberParam(leaf, 'time_offset') ?? 0) * 1000
  const moved = offsetMs > (end_ms - start_ms) * symptoms.rules.slow_share ? symptoms.untraced(service) : noResult
  return { results: [skewed(service, service.incoming.length > 0 ? straight : service.outgoing), moved] }
}
