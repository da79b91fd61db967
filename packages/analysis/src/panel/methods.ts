import { type Link, serviceNamed, sumOf } from '../comparison.ts'
import { failureEffect, incidenceOf, increase } from '../signs/failures.ts'
import { type Sign, strongest } from '../signs/sign.ts'
import { slowdown, wholeTiming } from '../signs/slowdown.ts'
import type { Symptoms } from '../signs/symptoms.ts'
import { type Clue, type ClueKind, confidence } from './clues.ts'

export interface Scene {
  symptoms: Symptoms
  clues: readonly Clue[]
  entrance: string | undefined
}

/** A score for each service that the method suspects. */
export type Method = (scene: Scene) => Map<string, number>

function add(scores: Map<string, number>, service: string, score: number): void {
  scores.set(service, (scores.get(service) ?? 0) + score)
}

/** How far a series moved: the share of its spans that changed, and for times by how many doublings of 20 ms. */
function sizeOf({ kind, sign }: Clue, slowMs: number): number {
  const doublings = Math.log2(2 + sign.addedMs / Math.max(1, sign.affected) / slowMs)
  return Math.sqrt(sign.share) * { slow: doublings, failing: 6, stopped: 3, resource: 8 }[kind]
}

/** Each service's series that moved furthest from its own baseline, with a little for the others. Uses no paths. */
const deviation: Method = ({ clues, symptoms }) => {
  const [largest, total] = [new Map<string, number>(), new Map<string, number>()]
  for (const clue of clues) {
    const size = sizeOf(clue, symptoms.rules.slow_ms) * confidence(clue.sign) * clue.blame
    largest.set(clue.service, Math.max(largest.get(clue.service) ?? 0, size))
    add(total, clue.service, size)
  }
  return new Map([...largest].map(([service, size]) => [service, size * 0.7 + (total.get(service) ?? 0) * 0.3]))
}

/** What one failed or shortened span weighs against a millisecond of added time. */
const costMs: Record<ClueKind, number> = { slow: 0, failing: 1000, stopped: 100, resource: 0 }

/** Shares out all added time and new failures to where they began: self time, and the time between two spans. */
const attribution: Method = ({ clues }) => {
  const scores = new Map<string, number>()
  for (const { service, kind, sign, blame } of clues)
    add(scores, service, (sign.addedMs + sign.affected * costMs[kind]) * confidence(sign) * blame)
  const total = sumOf([...scores.values()], (score) => score) || 1
  for (const { service, kind, blame } of clues) if (kind === 'resource') add(scores, service, total * blame * blame)
  return scores
}

/** What a caller sees of a call, whoever is to blame. */
export function feltOver(link: Link, symptoms: Symptoms): Sign {
  const steps = [...new Set(link.calls.flatMap((call) => (call.shared ? call.hops.map((hop) => hop.to) : [call.step])))]
  const calls = `calls from ${link.caller} to ${link.callee}`
  return strongest([
    slowdown(steps.map(wholeTiming), symptoms.slowness, () => `the time of ${calls}`),
    increase(
      steps.map((step) => incidenceOf(step, (op) => op.errors)),
      failureEffect(symptoms.rules),
      () => `${calls} failed`,
    ),
  ])
}

const walkSteps = 12
/** The share of walkers that start at a clue instead of the entrance, for faults that no caller feels. */
const strays = 0.3

/** Walkers set out from the entrance, follow calls that look worse than before, and rest where a service looks guilty. */
const walk: Method = ({ symptoms, clues, entrance }) => {
  const guilt = new Map<string, number>()
  for (const { service, sign, blame } of clues)
    add(guilt, service, confidence(sign) * Math.sqrt(sign.share) * blame ** 2)
  const allGuilt = sumOf([...guilt.values()], (score) => score) || 1
  const pulls = new Map<Link, number>()
  const pullOf = (link: Link): number => {
    const known = pulls.get(link)
    if (known !== undefined) return known
    const signs = [feltOver(link, symptoms), symptoms.slowLink(link)]
    const blamedCaller = clues.some((clue) => clue.link === link && clue.service === link.caller && clue.blame === 1)
    const pull = Math.max(...signs.map((sign) => confidence(sign) * Math.sqrt(sign.share))) * (blamedCaller ? 0.1 : 1)
    pulls.set(link, pull)
    return pull
  }
  const rested = new Map([...guilt].map(([service, score]) => [service, (strays * score) / allGuilt]))
  let walking = new Map(entrance === undefined ? [] : [[entrance, 1 - strays]])
  for (let step = 0; step < walkSteps && walking.size > 0; step++) {
    const next = new Map<string, number>()
    for (const [name, mass] of walking) {
      const onward = serviceNamed(symptoms.comparison, name).outgoing.filter(
        (link) => link.callee !== name && pullOf(link) > 0,
      )
      const stay = guilt.get(name) ?? 0
      const all = stay + sumOf(onward, pullOf)
      if (all === 0) continue
      add(rested, name, (mass * stay) / all)
      for (const link of onward) add(next, link.callee, (mass * pullOf(link)) / all)
    }
    walking = next
  }
  return rested
}

export const methods = { deviation, attribution, walk } satisfies Record<string, Method>
