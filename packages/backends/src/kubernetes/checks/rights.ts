import type { DirectBackendName, Kubernetes, OptIn } from '@stumper/cluster'
import { aegisKinds, apiGroups, collectionOf, kindsOf, leaseName, workloadKinds } from '@stumper/cluster'
import { z } from 'zod'

/** The backends that use Kubernetes. aegis makes its resources itself, and we only watch them. */
export type ClusterBackend = DirectBackendName | 'aegis'

/** A rule of a Role. */
export interface Right {
  apiGroups: string[]
  resources: string[]
  verbs: string[]
  resourceNames?: string[]
}

const right = (group: string, resources: string[], ...verbs: string[]): Right => ({
  apiGroups: [group],
  resources,
  verbs,
})
const plurals = (kinds: readonly string[]): string[] => kinds.map((kind) => collectionOf(kind).plural)

/** All that planner and applier do in each of a system's namespaces. */
export function neededRights(backend: ClusterBackend, allowed: readonly OptIn[] = []): Right[] {
  const workloads = right(
    'apps',
    workloadKinds.map((kind) => `${kind}s`),
    'list',
  )
  if (backend === 'aegis') return [workloads, right(apiGroups['chaos-mesh'], plurals(aegisKinds), 'list', 'watch')]
  const common = [
    workloads,
    right('coordination.k8s.io', ['leases'], 'create'),
    { ...right('coordination.k8s.io', ['leases'], 'get', 'patch'), resourceNames: [leaseName] },
    right(apiGroups[backend], plurals(kindsOf(backend, allowed)), 'get', 'list', 'create', 'delete'),
  ]
  if (backend === 'chaos-mesh') return common
  return [
    ...common,
    right('', ['pods'], 'list'),
    right(apiGroups.litmus, ['chaosengines'], 'patch'),
    right(apiGroups.litmus, ['chaosresults'], 'get', 'delete'),
    right(apiGroups.litmus, ['chaosexperiments'], 'get'),
  ]
}

const reviews = { group: 'authorization.k8s.io', version: 'v1', plural: 'selfsubjectaccessreviews' }
const reviewSchema = z.object({ allowed: z.boolean() })

/** Asks the server about each one, as in `create podchaos`. */
export async function missingRights(
  kubernetes: Kubernetes,
  namespace: string,
  rights: readonly Right[],
  signal?: AbortSignal,
): Promise<string[]> {
  const missing: string[] = []
  for (const {
    apiGroups: [group],
    resources,
    verbs,
    resourceNames,
  } of rights)
    for (const resource of resources) {
      const answers = verbs.map(async (verb) => {
        const spec = { resourceAttributes: { namespace, group, resource, verb, name: resourceNames?.[0] } }
        const { status } = await kubernetes.create(reviews, { spec }, { signal })
        return reviewSchema.parse(status).allowed ? [] : [`${verb} ${resource}`]
      })
      missing.push(...(await Promise.all(answers)).flat())
    }
  return missing
}
