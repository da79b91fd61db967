import { counted } from '@stumper/shared'
import { callsOver, type ServiceNode, serviceNamed, workOf } from '../comparison.ts'
import { isEntry, sumOf } from '../steps.ts'
import { keptServing, replacedPod, restart, silence } from '../symptoms/activity.ts'
import { unansweredCalls, untracedCalls } from '../symptoms/failed-calls.ts'
import { failedMore, increase } from '../symptoms/failures.ts'
import { cpuOf, memoryOf } from '../symptoms/gauges.ts'
import { onsetStall } from '../symptoms/onset-stall.ts'
import {
  type Slowness,
  selfTiming,
  slowdown,
  slowerThanItsBest,
  slownessOf,
  transitTimings,
} from '../symptoms/slowdown.ts'
import { isOpaque, type Symptoms, within } from '../symptoms/symptoms.ts'
import { fact, strongest, type TestResult } from '../symptoms/test-result.ts'
import { type Evidence, type LeafCheck, numberParam, type Signature } from './leaf-check.ts'

function unansweredBy(service: ServiceNode, symptoms: Symptoms): TestResult {
  // A cut between two services leaves the callee's other callers served.
  const links = service.incoming.filter((link) => symptoms.endToBlame(link, 'broken') === service)
  const label = (): string => `calls to ${service.name} failed with no span of its own`
  return increase(
    callsOver(links).map((call) => unansweredCalls(call, ['dns'])),
    symptoms.breakage,
    label,
  )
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
  if (restarted.p > 0) {
    // Calls that a lone pod left unanswered while it served others were lost on the way to it.
    const refused = callsOver(service.incoming).some((call) => failedMore(call, 'refused'))
    if (refused || !keptServing(comparison, service.name)) return { results: [unanswered], doubts: [quiet] }
    const describe = (): string => `${service.name} never stopped serving, and ${unanswered.describe()}`
    return { results: [{ ...unanswered, p: 1, describe }], doubts: [{ ...unanswered, describe }] }
  }
  const missed = sumOf(
    callsOver(service.incoming),
    (call) => unansweredCalls(call).after.hits + untracedCalls(call).after.hits,
  )
  const starved = symptoms.starved(service)
  const harm =
    (missed > 0 && `${counted(missed, 'call')} to it got no span of its own`) ||
    (starved.p <= rules.suggestive && starved.describe()) ||
    (steps.some(isEntry) && 'it has callers that are not traced')
  if (harm) return { results: [fact(`${restarted.describe()}, and ${harm}`, unanswered.steps)] }
  const describe = (): string => restarted.describe() + (unanswered.samples > 0 ? `, but ${unanswered.describe()}` : '')
  return { results: [{ ...unanswered, p: 1, describe }] }
}

/** A slowdown in opaque spans alone is left in doubt, unless another service slowed down that they may wait for. */
function starvation({ traffic: { service }, symptoms }: LeafCheck): Evidence {
  const opaque = symptoms.slowOpaque(service)
  const rival = (other: ServiceNode): boolean =>
    other !== service && symptoms.starved(other).p <= symptoms.rules.significance
  const explained = opaque.p === 1 || [...symptoms.comparison.services.values()].some(rival)
  const work = workOf(service).filter((step) => !isOpaque(step))
  const warming = slowerThanItsBest(
    work.map(selfTiming),
    symptoms.slowness,
    (step) => `the self time of ${within(service.name, step)}`,
  )
  return { results: [symptoms.starved(service)], doubts: explained ? [warming] : [opaque, warming] }
}

const withReading =
  (text: string) =>
  (result: TestResult): TestResult => ({ ...result, describe: () => `${result.describe()}, and ${text}` })

/** With the stressor seen at work, a smaller slowdown is enough. */
function slightSlowness({ comparison, rules }: Symptoms): Slowness {
  return { ...slownessOf(comparison, rules, 2), ratio: 1.5, share: 3 * rules.slow_share }
}

const unfelt = (text: string): string => `${text}, but no request was clearly slower for it`

/** A stressor that stays under the limit takes nothing from the service. At the limit, the kernel throttles both. */
export const cpuStress: Signature = (check) => {
  const { traffic, symptoms } = check
  const { service } = traffic
  const cpu = cpuOf(symptoms, service.name)
  const evidence = starvation(check)
  const withCpu = withReading(cpu.text)
  if (cpu.state === 'unknown') return { ...evidence, noop: { cause: 'under-cpu-limit' } }
  if (cpu.state === 'flat') {
    const cause = check.leaf.target.method ? 'method-never-called' : 'never-injected'
    return { results: evidence.results.map((result) => withCpu({ ...result, p: 1 })), noop: { cause } }
  }
  const slight = slightSlowness(symptoms)
  const results = [...evidence.results, symptoms.slowSteps(service.name, traffic.steps, slight)].map(withCpu)
  if (cpu.state !== 'saturated' || strongest(results).p <= symptoms.rules.significance)
    return cpu.limited ? { results, noop: { cause: 'under-cpu-limit' } } : { results, unsure: unfelt(cpu.text) }
  // The gauge reads the same just under the limit as over it. Only a request that waited tells them apart.
  const faint = { ...slight, share: symptoms.rules.failed_share }
  const timings = [...traffic.steps.map(selfTiming), ...traffic.calls.flatMap(transitTimings)]
  const hint = withCpu(slowdown(timings, faint, () => `the time spent in and around ${service.name}`))
  if (hint.samples === 0) return { results }
  if (hint.p <= symptoms.rules.suggestive) return { results: [fact(hint.describe(), traffic.steps)] }
  return { results, unsure: unfelt(hint.describe()) }
}

/** Memory pressure is inert below the limit, slows a collector near it, and kills the container above it. */
export const memoryStress: Signature = (check) => {
  const { leaf, traffic, symptoms } = check
  const [slow, dead] = [starvation(check), outage(check)]
  const inside = [...slow.results, symptoms.failingWork(traffic.service)]
  const memory = memoryOf(symptoms, traffic.service.name, numberParam(leaf, 'memory_size'))
  const withMemory = withReading(memory.text)
  // A JVM's heap can fill without its container growing, and a container can be killed between two samples.
  if (memory.state === 'flat' && leaf.chaos_type === 'MemoryStress') {
    const change = strongest(inside)
    const unsure = change.p <= symptoms.rules.significance ? `${change.describe()}, but ${memory.text}` : undefined
    return { results: [...inside.map((result) => withMemory({ ...result, p: 1 })), ...dead.results], unsure }
  }
  // With no limit to stay under, the gauge is all that there is to see.
  if (memory.state === 'saturated' && !memory.limited) return { results: [fact(memory.text, traffic.steps)] }
  if (memory.state !== 'risen' || memory.limited) return { results: [...inside, ...dead.results], doubts: slow.doubts }
  const slight = symptoms.slowSteps(traffic.service.name, traffic.steps, slightSlowness(symptoms))
  return { results: [...[...inside, slight].map(withMemory), ...dead.results], unsure: unfelt(memory.text) }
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

/** The service's spans start outside their parents. A large offset moves them out of the window, as if they were lost. */
export const clockSkew: Signature = ({ leaf, traffic: { service }, symptoms }) => {
  const skewed = (of: ServiceNode, links: ServiceNode['incoming']): TestResult =>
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
  const result = skewed(service, service.incoming.length > 0 ? straight : service.outgoing)
  const untraced = symptoms.untraced(service)
  if (offsetMs < end_ms - start_ms || untraced.p > symptoms.rules.significance) return { results: [result] }
  return {
    results: [result],
    unsure: `${untraced.describe()}, which an offset longer than the window and lost spans would both explain`,
  }
}
