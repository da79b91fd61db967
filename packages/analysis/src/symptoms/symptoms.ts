import { isLoadGenerator } from '@stumper/shared'
import {
  type Call,
  type Comparison,
  callsOver,
  type Link,
  type ServiceNode,
  serviceNamed,
  workOf,
} from '../comparison.ts'
import { operationLabel } from '../operation.ts'
import type { Rules } from '../rules.ts'
import type { Hop, Step } from '../steps.ts'
import { breakageOf, brokenCalls, overdueCalls, untracedCalls } from './failed-calls.ts'
import {
  failureEffect,
  type Incidence,
  incidence,
  incidenceOf,
  increase,
  moreFailures,
  ownFailures,
} from './failures.ts'
import { changedLogs } from './logs.ts'
import type { EffectSize } from './rise.ts'
import { type Slowness, selfTiming, slowdown, slownessOf, transitTimings, wholeTiming } from './slowdown.ts'
import { calleesOf, type Stop, stopOf } from './stopped-calls.ts'
import { noResult, strongest, type TestResult } from './test-result.ts'

function once<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>()
  return (key) => {
    const value = known.get(key) ?? compute(key)
    known.set(key, value)
    return value
  }
}

/** A childless span of no stated kind may be the service's own work, or a call to something that is not traced. */
export function isOpaque({ op, children, parents }: Step): boolean {
  return op.kind === 'unknown' && children.length === 0 && parents.length > 0 && parents.every((hop) => !hop.remote)
}

/** A call that takes this much longer than usual hangs. */
export const hungMs = 1000

export const within = (name: string, step?: Step): string => (step ? `${operationLabel(step.op)} in ${name}` : name)

/** What changed where, found without any knowledge of a fault. Each test runs once, when it is first asked for. */
export class Symptoms {
  readonly comparison: Comparison
  readonly rules: Rules
  readonly slowness: Slowness
  /** For calls that fail on the way, which is rarer than any failure. */
  readonly breakage: EffectSize

  constructor(comparison: Comparison, rules: Rules) {
    this.comparison = comparison
    this.rules = rules
    this.slowness = slownessOf(comparison, rules)
    this.breakage = breakageOf(comparison, rules)
  }

  slowSteps(name: string, steps: readonly Step[], slowness = this.slowness): TestResult {
    return slowdown(steps.map(selfTiming), slowness, (step) => `the self time of ${within(name, step)}`)
  }

  failingSteps(name: string, steps: readonly Step[]): TestResult {
    const label = (step?: Step): string => `spans of ${within(name, step)} failed with no failed call below them`
    return moreFailures(
      steps.map((step) => this.ownFailures(step)),
      failureEffect(this.rules),
      label,
    )
  }

  /** The service's calls to peers that now fail them, and its steps that lead to those calls. */
  readonly #cutOff = once((service: ServiceNode): Set<Step> => {
    const failing = service.outgoing.filter(({ calls }) => {
      const errors = calls.filter(({ step }) => step.isCall).map(({ step }) => incidenceOf(step, (op) => op.errors))
      const { p, share } = moreFailures(errors, failureEffect(this.rules), () => '')
      return p <= this.rules.suggestive && share >= this.rules.slow_share
    })
    const found = new Set(callsOver(failing).map((call) => call.step))
    for (const step of found) for (const hop of step.parents) if (!hop.remote) found.add(hop.from)
    return found
  })

  /** An open circuit breaker fails a request without making the call, so that the failure seems to start there. */
  ownFailures(step: Step): Incidence {
    const own = ownFailures(step)
    const cutOff = this.#cutOff(serviceNamed(this.comparison, step.op.service))
    const skipped = step.children.filter((hop) => cutOff.has(hop.to))
    return incidence(step, (side) => {
      const spared = skipped.map((hop) => (step[side]?.self.n ?? 0) - (hop[side]?.parents ?? 0))
      return { ...own[side], excused: (own[side].excused ?? 0) + Math.max(0, ...spared) }
    })
  }

  /** Calls that outlast the window have no self time to show their delay. */
  overdue(calls: readonly Call[], label: string, addedMs = 0): TestResult {
    const waitMs = Math.max(hungMs, addedMs)
    const counts = calls.map((call) => overdueCalls(call, waitMs))
    // A few such calls may have lost their callee's span, and a fault that held only a few shows in the others.
    const result = increase(
      counts,
      { ...this.breakage, share: 0.5 },
      () => `${label} were still waiting when the window ended`,
    )
    return result.affected > 0 ? { ...result, addedMs: result.affected * waitMs } : noResult
  }

  readonly slowWork = once((service: ServiceNode) =>
    this.slowSteps(
      service.name,
      workOf(service).filter((step) => !isOpaque(step)),
    ),
  )

  readonly slowOpaque = once((service: ServiceNode) => this.slowSteps(service.name, workOf(service).filter(isOpaque)))

  readonly failingWork = once((service: ServiceNode) => this.failingSteps(service.name, workOf(service)))

  readonly slowLink = once((link: Link) =>
    strongest([
      slowdown(
        link.calls.flatMap(transitTimings),
        this.slowness,
        () => `the time between ${link.caller} and ${link.callee}`,
      ),
      this.overdue(link.calls, `calls from ${link.caller} to ${link.callee}`),
    ]),
  )

  readonly brokenLink = once((link: Link) =>
    increase(
      link.calls.map((call) => brokenCalls(call)),
      failureEffect(this.rules),
      () => `calls from ${link.caller} to ${link.callee} failed on the way`,
    ),
  )

  readonly untraced = once((service: ServiceNode) =>
    increase(
      callsOver(service.incoming).map(untracedCalls),
      { ...failureEffect(this.rules), share: this.rules.slow_share },
      () => `calls to ${service.name} did well and yet have no span of its own`,
    ),
  )

  skewed(name: string, hops: readonly Hop[]): TestResult {
    const counts = hops.map((hop) =>
      incidence(hop.to, (side) => ({ hits: hop[side]?.skewed ?? 0, n: hop[side]?.count ?? 0 })),
    )
    return increase(
      counts,
      failureEffect(this.rules),
      () => `calls to or from ${name} have a callee span outside the caller's`,
    )
  }

  /** A step that skips calls behind a failed one is only that failure's victim. */
  readonly stops = once((service: ServiceNode): Stop[] =>
    service.steps.filter((step) => !this.#cutOff(service).has(step)).flatMap((step) => stopOf(step, this.rules) ?? []),
  )

  readonly changedLogs = once((service: ServiceNode): TestResult => changedLogs(service, this.rules))

  /** Whether what a service calls is failing, hanging or logging otherwise, which would explain its own complaints. */
  readonly troubleBelow = once(
    (service: ServiceNode): boolean =>
      this.#cutOff(service).size > 0 ||
      service.outgoing.some((link) => {
        const callee = serviceNamed(this.comparison, link.callee)
        const waits = slowdown(
          link.calls.map((call) => wholeTiming(call.step)),
          slownessOf(this.comparison, this.rules, hungMs),
          () => '',
        )
        const results = callee === service ? [] : [waits, this.brokenLink(link), this.changedLogs(callee)]
        return results.some(({ p }) => p <= this.rules.significance)
      }),
  )

  /** A change in a service's logs that nothing below it explains. */
  ownLogs(service: ServiceNode): TestResult {
    const result = this.changedLogs(service)
    return result.p === 1 || this.troubleBelow(service) ? noResult : result
  }

  stopsIn(name: string): Stop[] {
    return this.stops(serviceNamed(this.comparison, name))
  }

  /** Whether several of a service's callers now stop right after they have heard from it. */
  readonly #misleadsCallers = once((service: ServiceNode): boolean => {
    const misled = service.incoming.filter((link) =>
      this.stopsIn(link.caller).some((stop) => stop.after && calleesOf(stop.after).includes(service.name)),
    )
    return misled.length > 1
  })

  /** The services whose code may have caused a stop, the likeliest first. */
  stoppedBy(stop: Stop): string[] {
    const { service } = stop.step.op
    const heard = (one: Stop): string[] => [...new Set(one.after ? calleesOf(one.after) : [])]
    const common = this.stopsIn(service)
      .flatMap(heard)
      .find((name) => this.#misleadsCallers(serviceNamed(this.comparison, name)))
    if (common) return [common]
    const confessed = calleesOf(stop.step).find(
      (name) => this.ownLogs(serviceNamed(this.comparison, name)).p <= this.rules.significance,
    )
    if (confessed) return [confessed]
    return heard(stop).length === 1 ? [service, ...heard(stop)] : [service]
  }

  /** How much speaks for a service as the cause of a changed link: its other links changed too, or stayed as they were. */
  #support(service: ServiceNode, link: Link, resultOf: (link: Link) => TestResult, own: TestResult): number {
    const isCaller = service.name === link.caller
    let support = own.p <= this.rules.suggestive ? 1 : 0
    for (const other of [...service.incoming, ...service.outgoing]) {
      if (other === link) continue
      const { p, samples } = resultOf(other)
      const sameSide = (other.caller === service.name) === isCaller
      if (p <= this.rules.suggestive) support += 1
      // A fault on a service's inbound traffic leaves its own calls alone.
      else if (samples >= this.rules.min_samples && (sameSide || isCaller)) support -= sameSide ? 1 : 0.5
    }
    return support
  }

  /** The end of a link that better explains its change. The callee wins a tie. */
  endToBlame(link: Link, change: 'slow' | 'broken'): ServiceNode {
    const [caller, callee] = [serviceNamed(this.comparison, link.caller), serviceNamed(this.comparison, link.callee)]
    if (isLoadGenerator(caller.name)) return callee
    const support = (service: ServiceNode): number =>
      change === 'slow'
        ? this.#support(service, link, this.slowLink, this.slowWork(service))
        : this.#support(service, link, this.brokenLink, this.failingWork(service))
    const [forCaller, forCallee] = [support(caller), support(callee)]
    return forCaller > Math.max(0, forCallee) ? caller : callee
  }

  /** The service's links, less those whose slowdown the other end explains. */
  ownLinks(service: ServiceNode, links: readonly Link[]): Link[] {
    return links.filter((link) => this.slowLink(link).p === 1 || this.endToBlame(link, 'slow') === service)
  }

  /** A starved process is slow in its own code, and slow to take up requests and replies. */
  readonly starved = once((service: ServiceNode): TestResult => {
    const calls = callsOver(this.ownLinks(service, [...service.incoming, ...service.outgoing]))
    const timings = [
      ...workOf(service)
        .filter((step) => !isOpaque(step))
        .map(selfTiming),
      ...calls.filter((call) => call.hops.length > 0 || call.callee === service.name).flatMap(transitTimings),
    ]
    const label = (step?: Step): string => `the time spent in and around ${within(service.name, step)}`
    return strongest([this.slowWork(service), slowdown(timings, this.slowness, label)])
  })
}

const remembered = new WeakMap<Comparison, Symptoms>()

export function symptomsOf(comparison: Comparison, rules: Rules): Symptoms {
  const known = remembered.get(comparison)
  if (known?.rules === rules) return known
  const symptoms = new Symptoms(comparison, rules)
  remembered.set(comparison, symptoms)
  return symptoms
}
