import { type Link, serviceNamed } from '../comparison.ts'
import { sumOf } from '../steps.ts'
import { failureEffect, incidenceOf, increase } from '../symptoms/failures.ts'
import { slowdown, wholeTiming } from '../symptoms/slowdown.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import { strongest, type TestResult } from '../symptoms/test-result.ts'
import { addScore, type RcaMethod } from './scene.ts'
import { confidence, type Suspicion, type SuspicionKind } from './suspicions.ts'

/** How far a series moved: the share of its spans that changed, and for times by how many doublings of 20 ms. */
function sizeOf({ kind, result }: Suspicion, slowMs: number): number {
  const doublings = Math.log2(2 + result.addedMs / Math.max(1, result.affected) / slowMs)
  return Math.sqrt(result.share) * { slow: doublings, failing: 6, stopped: 3, resource: 8 }[kind]
}

/** Each service's series that moved furthest from its own baseline, with a little for the others. Uses no paths. */
export const deviation: RcaMethod = ({ suspicions, symptoms }) => {
  const [largest, total] = [new Map<string, number>(), new Map<string, number>()]
  for (const suspicion of suspicions) {
    const size = sizeOf(suspicion, symptoms.rules.slow_ms) * confidence(suspicion.result) * suspicion.blame
    largest.set(suspicion.service, Math.max(largest.get(suspicion.service) ?? 0, size))
    addScore(total, suspicion.service, size)
  }
  return new Map([...largest].map(([service, size]) => [service, size * 0.7 + (total.get(service) ?? 0) * 0.3]))
}

/** What one failed or shortened span weighs against a millisecond of added time. */
const costMs: Record<SuspicionKind, number> = { slow: 0, failing: 1000, stopped: 100, resource: 0 }

/** Shares out all added time and new failures to where they began: self time, and the time between two spans. */
export const attribution: RcaMethod = ({ suspicions }) => {
  const scores = new Map<string, number>()
  for (const { service, kind, result, blame } of suspicions)
    addScore(scores, service, (result.addedMs + result.affected * costMs[kind]) * confidence(result) * blame)
  const total = sumOf([...scores.values()], (score) => score) || 1
  for (const { service, kind, blame } of suspicions)
    if (kind === 'resource') addScore(scores, service, total * blame * blame)
  return scores
}

/** What a caller sees of a call, whoever is to blame. */
function feltOver(link: Link, symptoms: Symptoms): TestResult {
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
/** The share of walkers that start at a suspicion instead of the entrance, for faults that no caller feels. */
const strays = 0.3

/** Walkers set out from the entrance, follow calls that look worse than before, and rest where a service looks guilty. */
export const walk: RcaMethod = ({ symptoms, suspicions, entrance }) => {
  const guilt = new Map<string, number>()
  for (const { service, result, blame } of suspicions)
    addScore(guilt, service, confidence(result) * Math.sqrt(result.share) * blame ** 2)
  const allGuilt = sumOf([...guilt.values()], (score) => score) || 1
  const pulls = new Map<Link, number>()
  const pullOf = (link: Link): number => {
    const known = pulls.get(link)
    if (known !== undefined) return known
    const results = [feltOver(link, symptoms), symptoms.slowLink(link)]
    const blamedCaller = suspicions.some(
      (suspicion) => suspicion.link === link && suspicion.service === link.caller && suspicion.blame === 1,
    )
    const pull =
      Math.max(...results.map((result) => confidence(result) * Math.sqrt(result.share))) * (blamedCaller ? 0.1 : 1)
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
      addScore(rested, name, (mass * stay) / all)
      for (const link of onward) addScore(next, link.callee, (mass * pullOf(link)) / all)
    }
    walking = next
  }
  return rested
}

const damping = 0.7
const pageRankRounds = 15

/** PageRank over the calls that changed, from callers to callees, which restarts at the services that changed. */
export const pageRank: RcaMethod = ({ suspicions, symptoms: { comparison } }) => {
  const restart = new Map<string, number>()
  for (const { service, result, blame } of suspicions) addScore(restart, service, blame * Math.sqrt(result.share))
  let ranks = restart
  for (let round = 0; round < pageRankRounds; round++) {
    const next = new Map([...restart].map(([service, weight]) => [service, (1 - damping) * weight]))
    for (const [service, rank] of ranks) {
      const onward = [service, ...(comparison.services.get(service)?.outgoing.map(({ callee }) => callee) ?? [])]
      const total = sumOf(onward, (name) => restart.get(name)) || 1
      for (const name of onward) addScore(next, name, (damping * rank * (restart.get(name) ?? 0)) / total)
    }
    ranks = next
  }
  return ranks
}
