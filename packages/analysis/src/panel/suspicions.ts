import { isLoadGenerator, type Operation } from '@stumper/shared'
import { callsOver, type Link, type ServiceNode, serviceNamed, unnamedStore } from '../comparison.ts'
import type { Rules } from '../rules.ts'
import { sumOf } from '../steps.ts'
import { replacedPod, restart } from '../symptoms/activity.ts'
import { unansweredCalls } from '../symptoms/failed-calls.ts'
import { failedMore } from '../symptoms/failures.ts'
import { cpuOf } from '../symptoms/gauges.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import { fact, type TestResult } from '../symptoms/test-result.ts'

export type SuspicionKind = 'slow' | 'failing' | 'stopped' | 'resource'

/** Something measured that speaks against a service. */
export interface Suspicion {
  service: string
  kind: SuspicionKind
  result: TestResult
  /** Below 1 where the service shares the blame, or may only be a victim. */
  blame: number
  link?: Link
}

/** From 0 for chance to 1 for certainty. */
export function confidence({ p }: TestResult): number {
  return Math.min(1, -Math.log10(Math.max(p, 1e-12)) / 5) ** 2
}

/** The share of the blame for a link that stays with the end that explains it less well. */
const otherEnd = 0.3
/** Time in a childless span may be a wait for something that is not traced. */
const opaqueBlame = 0.15

/** Pods are also replaced without any harm. */
const idleBlame = 0.05
/** CPU use also rises in a service that is retried, or sent more work. */
const risenBlame = 0.4

export function isSuspect(name: string): boolean {
  return name !== unnamedStore && !isLoadGenerator(name)
}

function grew(link: Link, failure: 'dns' | 'refused' | 'timeout'): boolean {
  return link.calls.some((call) => failedMore(call, failure))
}

/** Reads the failures' messages as an engineer would, and otherwise goes by the two ends' other links. */
export function firstToBlame(link: Link, change: 'slow' | 'broken', symptoms: Symptoms): string {
  if (grew(link, 'dns') || !isSuspect(link.callee)) return link.caller
  const callee = serviceNamed(symptoms.comparison, link.callee)
  const resultOf = change === 'slow' ? symptoms.slowLink : symptoms.brokenLink
  const onlyThisCaller = !callee.incoming.some((other) => other !== link && resultOf(other).p < 1)
  const isStore = link.calls.every((call) => call.step.op.protocol === 'db')
  // A request that hangs and never arrives got lost on its way out.
  const hung = grew(link, 'timeout') && link.calls.some((call) => unansweredCalls(call).after.hits > 0)
  if (onlyThisCaller && !grew(link, 'refused') && (isStore || hung) && isSuspect(link.caller)) return link.caller
  return grew(link, 'refused') ? link.callee : symptoms.endToBlame(link, change).name
}

function linkSuspicions(link: Link, symptoms: Symptoms): Suspicion[] {
  const changes = [
    { change: 'slow', kind: 'slow', result: symptoms.slowLink(link) },
    { change: 'broken', kind: 'failing', result: symptoms.brokenLink(link) },
  ] as const
  return changes.flatMap(({ change, kind, result }) => {
    if (result.p === 1) return []
    const first = firstToBlame(link, change, symptoms)
    const weight = link.callee === unnamedStore ? otherEnd : 1
    const blameOf = (service: string): number => weight * (service === first ? 1 : otherEnd)
    return [link.caller, link.callee].map((service) => ({ service, kind, result, link, blame: blameOf(service) }))
  })
}

/** Spans that fail on a good reply point at its sender too, and at it alone when several of its callers do. */
function failureSuspicions(service: ServiceNode, symptoms: Symptoms): Suspicion[] {
  const result = symptoms.failingWork(service)
  if (result.p === 1) return []
  const stop = symptoms.stops(service).find(({ step, after }) => after && result.steps.includes(step))
  const suspects = stop ? symptoms.stoppedBy(stop) : [service.name]
  return suspects.map((suspect, place) => ({ service: suspect, kind: 'failing', result, blame: 0.5 ** place }))
}

function serviceSuspicions(service: ServiceNode, symptoms: Symptoms): Suspicion[] {
  const { name } = service
  const { comparison } = symptoms
  const suspicion = (kind: SuspicionKind, result: TestResult, blame = 1): Suspicion => ({
    service: name,
    kind,
    result,
    blame,
  })
  const cpu = cpuOf(symptoms, name)
  const missed = service.incoming.some((link) => symptoms.brokenLink(link).p <= symptoms.rules.suggestive)
  const skewedHops = callsOver(service.incoming).flatMap((call) => call.hops.filter((hop) => hop.after?.skewed))
  const stops = symptoms.stops(service).filter((stop) => stop.result.p < 1)
  return [
    suspicion('slow', symptoms.slowWork(service)),
    suspicion('slow', symptoms.slowOpaque(service), opaqueBlame),
    ...failureSuspicions(service, symptoms),
    suspicion('failing', symptoms.ownLogs(service)),
    suspicion('stopped', symptoms.untraced(service)),
    suspicion('stopped', symptoms.skewed(name, skewedHops)),
    suspicion('resource', restart(comparison, name)),
    suspicion('resource', replacedPod(comparison, name), missed ? 1 : idleBlame),
    ...(cpu.state === 'saturated' || cpu.state === 'risen'
      ? [suspicion('resource', fact(cpu.text), cpu.state === 'risen' ? risenBlame : 1)]
      : []),
    ...stops.flatMap((stop) =>
      symptoms
        .stoppedBy(stop)
        .map((blamed, place) => ({ ...suspicion('stopped', stop.result, 0.5 ** place), service: blamed })),
    ),
  ]
}

/** Slowdowns that are each too small to trust bear one another out when they surround one service. */
function corroborated(suspicion: Suspicion, symptoms: Symptoms): Suspicion {
  if (suspicion.kind !== 'slow' || suspicion.blame < 1) return suspicion
  const { p } = symptoms.starved(serviceNamed(symptoms.comparison, suspicion.service))
  return p < suspicion.result.p ? { ...suspicion, result: { ...suspicion.result, p } } : suspicion
}

/** Retries and fallbacks take time, so next to failures that are no time-outs a slowdown is likely their echo. */
const echoBlame = 0.15

function isOutright({ kind, result }: Suspicion, rules: Rules): boolean {
  const count = (value: (op: Operation) => number | undefined): number =>
    sumOf(result.steps, ({ after }) => after && value(after))
  return (
    kind === 'failing' &&
    result.p <= rules.significance &&
    count((op) => op.failures?.timeout) * 2 < count((op) => op.errors)
  )
}

export function suspicionsOf(symptoms: Symptoms): Suspicion[] {
  const { services, links } = symptoms.comparison
  const suspicions = [
    ...[...services.values()].flatMap((service) => serviceSuspicions(service, symptoms)),
    ...links.flatMap((link) => linkSuspicions(link, symptoms)),
  ]
    .filter((suspicion) => suspicion.result.p < 1 && isSuspect(suspicion.service))
    .map((suspicion) => corroborated(suspicion, symptoms))
  if (!suspicions.some((suspicion) => isOutright(suspicion, symptoms.rules))) return suspicions
  return suspicions.map((suspicion) =>
    suspicion.kind === 'slow' ? { ...suspicion, blame: suspicion.blame * echoBlame } : suspicion,
  )
}
