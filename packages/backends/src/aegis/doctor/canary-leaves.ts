import { callGraph } from '@stumper/analysis'
import { isLoadGenerator, type Leaf, type Point, type Profile, pointKey } from '@stumper/shared'
import type { CanaryObservation } from './assumptions.ts'

export type CanaryLeaves = Pick<CanaryObservation, 'asked' | 'expected'>

export interface CanaryChoice {
  catalog: readonly Point[]
  hittable: readonly Point[]
  /** aegis is said to inject the point that a spec names. */
  exact: boolean
  entrance?: string
  profile?: Profile
}

/** Plain to see on any link, and below the usual time-outs. */
const latencyMs = 400

function leafOf({ chaos_type, app, target, point_id }: Point): Leaf {
  return { chaos_type, app, target, point_id, params: chaos_type === 'NetworkDelay' ? { latency: latencyMs } : {} }
}

/**
 * A kill, and a single leaf and a batch of two on the busiest links, or near the entrance when no traffic is known yet. The single
 * one names a link that is not its service's first row, so that its effect shows which of the two aegis injects.
 */
export function canaryLeaves({ catalog, hittable, exact, entrance, profile }: CanaryChoice): CanaryLeaves[] {
  const calls = profile ? callGraph(profile) : []
  const promise = ({ app, target }: Point): number =>
    calls.find(({ caller, callee }) => caller === app && callee === target.target_service)?.count ??
    (app === entrance ? 0.5 : 0)
  const delays = (points: readonly Point[]): Point[] =>
    points
      .filter((point) => point.chaos_type === 'NetworkDelay' && !isLoadGenerator(point.app))
      .sort((a, b) => promise(b) - promise(a))
  const outages = hittable.filter(
    ({ chaos_type, app }) => chaos_type === 'PodFailure' && app !== entrance && !isLoadGenerator(app),
  )
  const firstRows = [...delays(hittable), ...outages]
  const siblingOf = (first: Point): Point | undefined =>
    delays(catalog).find(
      (point) =>
        point.app === first.app && point.chaos_type === first.chaos_type && pointKey(point) !== pointKey(first),
    )

  const [first] = firstRows
  if (!first) return []
  const single = firstRows.find(siblingOf) ?? first
  const named = leafOf(siblingOf(single) ?? single)
  // Apart from the first leaf's link, or one fault could hide the other.
  const second = firstRows.find(({ app }) => app !== first.app && app !== first.target.target_service)
  const batch = second && [first, second].map(leafOf)
  const kills = hittable
    .filter(({ chaos_type, app }) => chaos_type === 'PodKill' && app === (second ?? first).app)
    .slice(0, 1)
    .map(leafOf)
  return [
    { asked: [named], expected: [exact ? named : leafOf(single)] },
    ...(batch ? [{ asked: batch, expected: batch }] : []),
    ...kills.map((kill) => ({ asked: [kill], expected: [kill] })),
  ]
}
