import type { Collection } from '../api/objects.ts'
import type { DirectBackendName, OptIn } from '../faults/fault.ts'
import { faults, recipeOf } from '../faults/table.ts'

export const managedByLabel = 'app.kubernetes.io/managed-by'
/** Selects every resource of ours. */
export const oursSelector = `${managedByLabel}=stumper`
/** Holds the name that the resources of one injection share. */
export const runLabel = 'stumper.io/run'

export const apiGroups = { 'chaos-mesh': 'chaos-mesh.org', litmus: 'litmuschaos.io' } as const

/** Where objects of one of the engines' kinds live. Chaos Mesh adds no "s" to a plural. */
export function collectionOf(kind: string, namespace?: string): Collection {
  const ofLitmus = kind.startsWith('Chaos')
  return {
    group: apiGroups[ofLitmus ? 'litmus' : 'chaos-mesh'],
    version: 'v1alpha1',
    plural: `${kind.toLowerCase()}${ofLitmus ? 's' : ''}`,
    namespace,
  }
}

/** What the recipes of these opt-ins name: kinds on Chaos Mesh, and experiments on Litmus. */
export function recipeKinds(backend: DirectBackendName, allowed: readonly OptIn[]): string[] {
  const usable = faults.filter(({ optIn }) => !optIn || allowed.includes(optIn))
  return [...new Set(usable.flatMap((fault) => recipeOf(fault, backend)?.kind ?? []))]
}

/** The kinds that a backend creates with these opt-ins. */
export function kindsOf(backend: DirectBackendName, allowed: readonly OptIn[]): string[] {
  return backend === 'litmus' ? ['ChaosEngine'] : recipeKinds(backend, allowed)
}

/** The kinds that aegis creates. The last exists only in its fork of Chaos Mesh. */
export const aegisKinds: readonly string[] = [
  'PodChaos',
  'NetworkChaos',
  'DNSChaos',
  'StressChaos',
  'TimeChaos',
  'HTTPChaos',
  'JVMChaos',
  'RuntimeMutatorChaos',
]

export function isDirectBackend(name: string | undefined): name is DirectBackendName {
  return name !== undefined && Object.hasOwn(apiGroups, name)
}
