import { resourceNameOf } from '@stumper/aegis'
import { chaosMeshStatus, contentsOf, createdMs, type KubeObject, leafAsRun, recipeOf } from '@stumper/cluster'
import { chaosTypes, type Leaf, type ResourceSighting } from '@stumper/shared'

/** Watches the chaos resources that aegis makes for one trace. It never throws: what it could not see is a `problem`. */
export type WatchResources = (trace: { traceId: string; namespace: string; leaves: Leaf[]; sinceMs: number }) => {
  stop(): Promise<{ resources: ResourceSighting[]; leaves: Leaf[]; problem?: string }>
}

export type WatchedTrace = Parameters<WatchResources>[0]

export const aegisSelector = 'app.kubernetes.io/managed-by=aegis-chaos'
/** aegis's clock and the API server's may differ. The last puzzle's resources are older than this by their whole window. */
const clockSlackMs = 20_000

export function resourceKindOf({ chaos_type }: Leaf): string {
  return recipeOf({ name: chaos_type, chaos_type }, 'chaos-mesh')?.kind ?? 'RuntimeMutatorChaos'
}

/** A resource carries no trace id. Its name is certain but needs the point; else type, app and age must do. */
function resourceOf(
  trace: WatchedTrace,
  leaf: Leaf,
  index: number,
  seen: readonly KubeObject[],
): KubeObject | undefined {
  const leafIndex = trace.leaves.length > 1 ? index : undefined
  const { point_id: pointId, chaos_type: chaosType } = leaf
  const name = pointId && resourceNameOf({ traceId: trace.traceId, pointId, chaosType, leafIndex })
  const alike = seen.filter(
    (resource) =>
      resource.metadata.labels['aegis-chaos/capability'] === chaosTypes[chaosType].capability &&
      contentsOf(resource).site.app === leaf.app &&
      createdMs(resource) >= trace.sinceMs - clockSlackMs,
  )
  return seen.find(({ metadata }) => metadata.name === name) ?? alike.sort((a, b) => createdMs(b) - createdMs(a))[0]
}

/** `complete` says that nothing kept us from seeing a resource. */
export function sightingsOf(
  trace: WatchedTrace,
  seen: readonly KubeObject[],
  complete: boolean,
): { resources: ResourceSighting[]; leaves: Leaf[] } {
  const matches = trace.leaves.map((leaf, index) => ({ leaf, resource: resourceOf(trace, leaf, index, seen) }))
  // A leaf of a batch fails alone and silently. With no resource at all, we may be watching the wrong cluster.
  const absenceCounts = complete && matches.some(({ resource }) => resource)
  const resources = matches.flatMap(({ leaf, resource }, index): ResourceSighting[] => {
    const place = { leaf: index, kind: resourceKindOf(leaf), name: resource?.metadata.name ?? '' }
    if (!resource)
      return absenceCounts
        ? [{ ...place, injected: false, recovered: false, detail: 'aegis made no resource for it' }]
        : []
    const { injected, live, detail } = chaosMeshStatus(resource)
    return [{ ...place, injected, recovered: injected && !live, detail }]
  })
  return { resources, leaves: matches.map(({ leaf, resource }) => (resource ? leafAsRun(leaf, resource) : leaf)) }
}
