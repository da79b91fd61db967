import { isLoadGenerator } from '@stumper/shared'
import { callsOver, type Link, type Service, serviceNamed, unnamedStore } from '../comparison.ts'
import { cpuOf, untracedBy } from '../landing/process.ts'
import { replacedPod, restart } from '../signs/activity.ts'
import { failureEffect, incidence, increase } from '../signs/failures.ts'
import { fact, type Sign } from '../signs/sign.ts'
import type { Symptoms } from '../signs/symptoms.ts'

export type ClueKind = 'slow' | 'failing' | 'stopped' | 'resource'

/** Something measured that speaks against a service. */
export interface Clue {
  service: string
  kind: ClueKind
  sign: Sign
  /** Below 1 where the service shares the blame, or may only be a victim. */
  blame: number
  link?: Link
}

/** From 0 for chance to 1 for certainty. */
export function confidence({ p }: Sign): number {
  return Math.min(1, -Math.log10(Math.max(p, 1e-12)) / 5) ** 2
}

/** The share of the blame for a link that stays with the end that explains it less well. */
const otherEnd = 0.3
/** Time in a childless span may be a wait for something that is not traced. */
const opaqueBlame = 0.15

const idleBlame = 0.05
/** CPU use also rises in a service that is retried, or sent more work. */
const risenBlame = 0.4

export function isSuspect(name: string): boolean {
  return name !== unnamedStore && !isLoadGenerator(name)
}

function linkClues(link: Link, symptoms: Symptoms): Clue[] {
  const changes = [
    { change: 'slow', kind: 'slow', sign: symptoms.slowLink(link) },
    { change: 'broken', kind: 'failing', sign: symptoms.brokenLink(link) },
  ] as const
  return changes.flatMap(({ change, kind, sign }) => {
    if (sign.p === 1) return []
    const callee = serviceNamed(symptoms.comparison, link.callee)
    const blamed = symptoms.endToBlame(link, change)
    // A store that fails only one statement, or only one of its callers, is more likely being called wrongly.
    const isStore = callee.steps.length === 0 && link.calls.every((call) => call.step.op.protocol === 'db')
    const storeWide = callee.incoming.filter(
      (other) => (change === 'slow' ? symptoms.slowLink : symptoms.brokenLink)(other).p < 1,
    )
    const lookupFailed = link.calls.some(
      ({ step }) => (step.after?.failures?.dns ?? 0) > (step.before?.failures?.dns ?? 0),
    )
    const toCaller = lookupFailed || !isSuspect(link.callee) || (isStore && storeWide.length < 2)
    const first = toCaller ? link.caller : blamed.name
    const weight = link.callee === unnamedStore ? otherEnd : 1
    return [link.caller, link.callee].map((service) => ({
      service,
      kind,
      sign,
      link,
      blame: weight * (service === first ? 1 : otherEnd),
    }))
  })
}

function skewOf(service: Service, symptoms: Symptoms): Sign {
  const counts = callsOver(service.incoming)
    .flatMap((call) => call.hops)
    .filter((hop) => hop.after?.skewed)
    .map((hop) => incidence(hop.to, (side) => ({ hits: hop[side]?.skewed ?? 0, n: hop[side]?.count ?? 0 })))
  return increase(counts, failureEffect(symptoms.rules), () => `spans of ${service.name} lie outside their callers'`)
}

function serviceClues(service: Service, symptoms: Symptoms): Clue[] {
  const { name } = service
  const { comparison } = symptoms
  const clue = (kind: ClueKind, sign: Sign, blame = 1): Clue => ({ service: name, kind, sign, blame })
  const cpu = cpuOf(symptoms, name)
  const missed = service.incoming.some((link) => symptoms.brokenLink(link).p <= symptoms.rules.suggestive)
  const stops = symptoms.stops(service).filter((stop) => stop.sign.p < 1)
  return [
    clue('slow', symptoms.slowWork(service)),
    clue('slow', symptoms.slowOpaque(service), opaqueBlame),
    clue('failing', symptoms.failingWork(service)),
    clue('stopped', untracedBy(service, symptoms)),
    clue('stopped', skewOf(service, symptoms)),
    clue('resource', restart(comparison, name)),
    // Pods are also replaced without any harm.
    clue('resource', replacedPod(comparison, name), missed ? 1 : idleBlame),
    ...(cpu.state === 'saturated' || cpu.state === 'risen'
      ? [clue('resource', fact(cpu.text), cpu.state === 'risen' ? risenBlame : 1)]
      : []),
    ...stops.flatMap((stop) =>
      symptoms
        .stoppedBy(stop)
        .map((blamed, place) => ({ ...clue('stopped', stop.sign, 0.5 ** place), service: blamed })),
    ),
  ]
}

/** Slowdowns that are each too small to trust bear one another out when they surround one service. */
function corroborated(clue: Clue, symptoms: Symptoms): Clue {
  if (clue.kind !== 'slow' || clue.blame < 1) return clue
  const { p } = symptoms.starved(serviceNamed(symptoms.comparison, clue.service))
  return p < clue.sign.p ? { ...clue, sign: { ...clue.sign, p } } : clue
}

export function cluesOf(symptoms: Symptoms): Clue[] {
  const { services, links } = symptoms.comparison
  return [
    ...[...services.values()].flatMap((service) => serviceClues(service, symptoms)),
    ...links.flatMap((link) => linkClues(link, symptoms)),
  ]
    .filter((clue) => clue.sign.p < 1 && isSuspect(clue.service))
    .map((clue) => corroborated(clue, symptoms))
}
