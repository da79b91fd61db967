import { isLoadGenerator, type Operation } from '@stumper/shared'
import { callsOver, type Link, type Service, serviceNamed, sumOf, unnamedStore } from '../comparison.ts'
import type { Rules } from '../rules.ts'
import { replacedPod, restart } from '../signs/activity.ts'
import { cpuOf } from '../signs/cpu.ts'
import { failedMore, unansweredCalls } from '../signs/failures.ts'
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
function firstToBlame(link: Link, change: 'slow' | 'broken', symptoms: Symptoms): string {
  if (grew(link, 'dns') || !isSuspect(link.callee)) return link.caller
  const callee = serviceNamed(symptoms.comparison, link.callee)
  const signOf = change === 'slow' ? symptoms.slowLink : symptoms.brokenLink
  const onlyThisCaller = !callee.incoming.some((other) => other !== link && signOf(other).p < 1)
  const isStore = link.calls.every((call) => call.step.op.protocol === 'db')
  // A request that hangs and never arrives got lost on its way out.
  const hung = grew(link, 'timeout') && link.calls.some((call) => unansweredCalls(call).after.hits > 0)
  if (onlyThisCaller && !grew(link, 'refused') && (isStore || hung) && isSuspect(link.caller)) return link.caller
  return grew(link, 'refused') ? link.callee : symptoms.endToBlame(link, change).name
}

function linkClues(link: Link, symptoms: Symptoms): Clue[] {
  const changes = [
    { change: 'slow', kind: 'slow', sign: symptoms.slowLink(link) },
    { change: 'broken', kind: 'failing', sign: symptoms.brokenLink(link) },
  ] as const
  return changes.flatMap(({ change, kind, sign }) => {
    if (sign.p === 1) return []
    const first = firstToBlame(link, change, symptoms)
    const weight = link.callee === unnamedStore ? otherEnd : 1
    const blameOf = (service: string): number => weight * (service === first ? 1 : otherEnd)
    return [link.caller, link.callee].map((service) => ({ service, kind, sign, link, blame: blameOf(service) }))
  })
}

/** Spans that fail on a good reply point at its sender too, and at it alone when several of its callers do. */
function failureClues(service: Service, symptoms: Symptoms): Clue[] {
  const sign = symptoms.failingWork(service)
  if (sign.p === 1) return []
  const stop = symptoms.stops(service).find(({ step, after }) => after && sign.steps.includes(step))
  const suspects = stop ? symptoms.stoppedBy(stop) : [service.name]
  return suspects.map((suspect, place) => ({ service: suspect, kind: 'failing', sign, blame: 0.5 ** place }))
}

function serviceClues(service: Service, symptoms: Symptoms): Clue[] {
  const { name } = service
  const { comparison } = symptoms
  const clue = (kind: ClueKind, sign: Sign, blame = 1): Clue => ({ service: name, kind, sign, blame })
  const cpu = cpuOf(symptoms, name)
  const missed = service.incoming.some((link) => symptoms.brokenLink(link).p <= symptoms.rules.suggestive)
  const skewedHops = callsOver(service.incoming).flatMap((call) => call.hops.filter((hop) => hop.after?.skewed))
  const stops = symptoms.stops(service).filter((stop) => stop.sign.p < 1)
  return [
    clue('slow', symptoms.slowWork(service)),
    clue('slow', symptoms.slowOpaque(service), opaqueBlame),
    ...failureClues(service, symptoms),
    clue('stopped', symptoms.untraced(service)),
    clue('stopped', symptoms.skewed(name, skewedHops)),
    clue('resource', restart(comparison, name)),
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

/** Retries and fallbacks take time, so next to failures that are no time-outs a slowdown is likely their echo. */
const echoBlame = 0.15

function isOutright({ kind, sign }: Clue, rules: Rules): boolean {
  const count = (value: (op: Operation) => number | undefined): number =>
    sumOf(sign.steps, ({ after }) => after && value(after))
  return (
    kind === 'failing' &&
    sign.p <= rules.significance &&
    count((op) => op.failures?.timeout) * 2 < count((op) => op.errors)
  )
}

export function cluesOf(symptoms: Symptoms): Clue[] {
  const { services, links } = symptoms.comparison
  const clues = [
    ...[...services.values()].flatMap((service) => serviceClues(service, symptoms)),
    ...links.flatMap((link) => linkClues(link, symptoms)),
  ]
    .filter((clue) => clue.sign.p < 1 && isSuspect(clue.service))
    .map((clue) => corroborated(clue, symptoms))
  if (!clues.some((clue) => isOutright(clue, symptoms.rules))) return clues
  return clues.map((clue) => (clue.kind === 'slow' ? { ...clue, blame: clue.blame * echoBlame } : clue))
}
