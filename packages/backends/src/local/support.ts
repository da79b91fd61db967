import { type FaultIdentity, type FaultSupport, isSupported, optional, parameterNamed } from '@stumper/cluster'
import { labMechanismOf } from '@stumper/lab/faults'
import type { Leaf } from '@stumper/shared'

/** A file that was written for a cluster has these, and they change nothing here. */
const clusterFields: Readonly<Record<string, string>> = { route: 'port', cpu_load: 'container', table: 'database' }

export function labSupport({ name, chaos_type }: FaultIdentity): FaultSupport {
  const type = name === chaos_type ? chaos_type : undefined
  const mechanism = labMechanismOf({ chaos_type, variant: type ? undefined : name })
  if (!('inject' in mechanism)) return mechanism
  const own = mechanism.fields.map((field) => [field, parameterNamed(field, type)])
  const passed = mechanism.fields.flatMap((field) => clusterFields[field] ?? [])
  const parameters = Object.fromEntries([...own, ...passed.map((field) => [field, optional(parameterNamed(field))])])
  return { parameters, mechanism: mechanism.summary }
}

/** The leaf with the default of each parameter that it leaves out. */
export function withDefaults(leaf: Leaf): Leaf {
  const support = labSupport({ name: leaf.variant ?? leaf.chaos_type, chaos_type: leaf.chaos_type })
  const parameters = isSupported(support) ? Object.entries(support.parameters) : []
  const defaults = parameters.flatMap(([name, { fallback }]) => (fallback === undefined ? [] : [[name, fallback]]))
  return { ...leaf, params: { ...Object.fromEntries(defaults), ...leaf.params } }
}
