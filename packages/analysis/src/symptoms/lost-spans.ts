import { type Hop, type Side, type Step, sumOf } from '../steps.ts'

/** Beyond this share, the spans that are left no longer say how many there were. */
const mostLoss = 0.8

/** Calls that did well and have no callee span. */
function untracedOver({ from }: Hop, side: Side): number {
  const op = from[side]
  return op && from.isCall ? Math.max(0, op.childless - op.own_errors) / from.children.length : 0
}

/** How many children of this kind were made and never arrived. Their time and their failures pass for the parent's. */
export function lostChildren(hop: Hop, side: Side): number {
  const loss = Math.min(mostLoss, hop.to.loss[side])
  return Math.max(((hop[side]?.count ?? 0) * loss) / (1 - loss), untracedOver(hop, side))
}

/** Lost children that had failed, going by the ones that arrived. */
export function lostFailures(step: Step, side: Side): number {
  const lost = sumOf(
    step.children,
    (hop) => (lostChildren(hop, side) * (hop[side]?.errors ?? 0)) / (hop[side]?.count || 1),
  )
  return lost + sumOf(step.detached, (orphan) => orphan[side]?.errors)
}

/** Spans that started under a parent which the window cuts, and so are in no edge. */
export function underCutParents(step: Step, side: Side): number {
  const { count = 0, orphans = 0 } = step[side] ?? {}
  return Math.max(0, count - orphans - sumOf(step.parents, (hop) => hop[side]?.count))
}
