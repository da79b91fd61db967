import { type Axes, chaosTypes, type Difficulty, type Grade, type Leaf, type Slo, serviceKey } from '@stumper/shared'
import { servicePath } from '../call-graph.ts'
import type { Comparison } from '../comparison.ts'
import { entranceOf, entranceSteps, type SystemHint } from '../entrance.ts'
import { targetSteps, trafficAt } from '../landing/target.ts'
import { operationLabel } from '../operation.ts'
import type { PanelResult } from '../panel/panel.ts'
import { confidence } from '../panel/suspicions.ts'
import type { Rules } from '../rules.ts'
import { type Step, stepsAbove, sumOf } from '../steps.ts'

/** Services from the symptom to the fault: from the endpoint that suffered most, if its requests get there. */
export function pathToFault(leaf: Leaf, comparison: Comparison, slo: Slo, hint: SystemHint): string[] {
  const traffic = trafficAt(leaf, comparison)
  const targets = targetSteps(traffic)
  const endpoints = entranceSteps(comparison, hint)
  const breached = slo.breaches.map(({ endpoint }) => endpoints.filter((step) => operationLabel(step.op) === endpoint))
  const isPair = chaosTypes[leaf.chaos_type].shape === 'net' && !traffic.widened
  for (const starts of [...breached, endpoints]) {
    const path = servicePath(starts, targets)
    if (path.length > 0) return isPair || path.includes(traffic.service.name) ? path : [...path, traffic.service.name]
  }
  return [...new Set([entranceOf(comparison, hint) ?? traffic.service.name, traffic.service.name])]
}

/** Wrong suspects that a method ranks high, each with the strongest thing measured against it. */
export function decoysOf(
  { suspicions, rankings }: PanelResult,
  culprits: ReadonlySet<string>,
  rules: Rules,
): Grade['decoys'] {
  const high = Object.values(rankings).flatMap((ranking) =>
    ranking.slice(0, rules.decoy_rank).filter(({ score }) => score >= (ranking[0]?.score ?? 0) * rules.decoy_score),
  )
  return [...new Set(high.sort((a, b) => b.score - a.score).map((suspect) => suspect.service))]
    .filter((service) => !culprits.has(serviceKey(service)))
    .flatMap((service) => {
      const [best] = suspicions
        .filter((suspicion) => suspicion.service === service && suspicion.result.p <= rules.significance)
        .sort((a, b) => confidence(b.result) * b.blame - confidence(a.result) * a.blame)
      return best ? [{ service, evidence: best.result.describe() }] : []
    })
}

export function difficultyOf(hops: number, decoys: number, misledAll: boolean): Difficulty {
  if (misledAll || (hops >= 4 && decoys >= 2)) return 'high'
  return hops <= 2 && decoys === 0 ? 'low' : 'medium'
}

/** Leaves entangle when each is felt by an operation that also feels another: the same requests cross both. */
export function areEntangled(leaves: readonly Leaf[], comparison: Comparison): boolean {
  const above = leaves.map((leaf) => stepsAbove(targetSteps(trafficAt(leaf, comparison))))
  // A catch-all operation, such as a gateway's `/*`, lies above everything and so joins nothing.
  const carriesBoth = (step: Step, a: Set<Step>, b: Set<Step>): boolean => {
    const shareTo = (side: Set<Step>): number => {
      const hops = step.children.filter((hop) => side.has(hop.to))
      return hops.length === 0
        ? 1
        : Math.min(1, sumOf(hops, (hop) => (hop.before ?? hop.after)?.parents) / (step.op.self.n || 1))
    }
    const forks = !step.children.some((hop) => a.has(hop.to) && b.has(hop.to))
    return forks && shareTo(a) + shareTo(b) > 1
  }
  const meet = (a: Set<Step>, b: Set<Step>): boolean => [...a].some((step) => b.has(step) && carriesBoth(step, a, b))
  return above.length > 1 && above.every((a) => above.some((b) => a !== b && meet(a, b)))
}

const topRung = 7
/** Hops at which inference distance counts in full. */
const farthest = 5

export function axesOf(
  landed: readonly Leaf[],
  hops: number,
  slo: Slo,
  comparison: Comparison,
  hint: SystemHint,
): Axes {
  const rung = Math.max(...landed.map((leaf) => chaosTypes[leaf.chaos_type].rung))
  const isFineBatch = landed.filter((leaf) => chaosTypes[leaf.chaos_type].rung >= 4).length > 1
  const endpoints = entranceSteps(comparison, hint)
  const broken = new Set(slo.breaches.map((breach) => breach.endpoint))
  const traffic = (steps: readonly Step[]): number => sumOf(steps, (step) => step.op.count)
  const rounded = (value: number): number => Number(Math.min(1, value).toFixed(3))
  return {
    granularity: rounded(((isFineBatch ? topRung : rung) - 1) / (topRung - 1)),
    user_impact: slo.damage,
    inference_distance: rounded((hops - 1) / (farthest - 1)),
    blast_radius: rounded(
      traffic(endpoints.filter((step) => broken.has(operationLabel(step.op)))) / (traffic(endpoints) || 1),
    ),
  }
}
