import { quantile } from './histogram.ts'
import { type Hop, type Side, type Step, stepsBelow, sumOf } from './steps.ts'

/** A service with few children to go by loses spans as the namespace does, which counts for this many. */
const lossPriorWeight = 10

function measureLoss(steps: readonly Step[], side: Side): void {
  const byService = new Map<string, { lost: number; n: number }>()
  const weightOf = (hop: Hop): number => (hop.before?.count ?? 0) + (hop.after?.count ?? 0)
  for (const step of steps) {
    const orphansPerWeight = (step[side]?.orphans ?? 0) / (sumOf(step.parents, weightOf) || 1)
    for (const hop of step.parents) {
      const { lost = 0, n = 0 } = byService.get(hop.from.op.service) ?? {}
      const orphans = orphansPerWeight * weightOf(hop)
      byService.set(hop.from.op.service, { lost: lost + orphans, n: n + orphans + (hop[side]?.count ?? 0) })
    }
  }
  const all = [...byService.values()]
  const usual = sumOf(all, ({ lost }) => lost) / (sumOf(all, ({ n }) => n) || 1)
  for (const step of steps) {
    const { lost = 0, n = 0 } = byService.get(step.op.service) ?? {}
    step.loss[side] = (lost + usual * lossPriorWeight) / (n + lossPriorWeight)
  }
}

/** An operation whose spans all lost their parent may be the child of any step of the same requests that has room for it. */
function findDetached(steps: readonly Step[]): void {
  const rootsOf = (step: Step): number[] => step.before?.reach.map(([root]) => root) ?? []
  for (const orphan of steps.filter(({ op, parents }) => !op.root && parents.length === 0)) {
    if (!orphan.before?.orphans) continue
    const [roots, below] = [new Set(rootsOf(orphan)), stepsBelow([orphan])]
    const usualMs = quantile(orphan.before.duration, 0.5)
    const hasRoom = (step: Step): boolean =>
      step.before !== undefined &&
      usualMs <= quantile(step.before.self, 0.9) &&
      rootsOf(step).some((root) => roots.has(root))
    // Work that is moved from one span of a service to another is still that service's.
    const isApart = (step: Step): boolean => orphan.isCall || step.op.service !== orphan.op.service
    for (const step of steps) if (!below.has(step) && isApart(step) && hasRoom(step)) step.detached.push(orphan)
  }
}

/** Fills in each step's `loss` and `detached`. */
export function markLoss(steps: readonly Step[]): void {
  measureLoss(steps, 'before')
  measureLoss(steps, 'after')
  findDetached(steps)
}
