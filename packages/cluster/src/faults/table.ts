import {
  type BackendName,
  backendSchema,
  chaosTypeNames,
  chaosTypeOf,
  chaosTypes,
  folded,
  type Leaf,
  targetFields,
} from '@stumper/shared'
import { chaosMeshRecipes } from '../resources/chaos-mesh-recipes.ts'
import { litmusRecipes } from '../resources/litmus-recipes.ts'
import { isRecipe, type Recipe } from '../resources/recipe.ts'
import type { DirectBackendName, Fault, Refusal } from './fault.ts'
import { type ManualDrill, manualDrills } from './manual-drills.ts'
import { mechanisms, variants } from './mechanisms.ts'
import { type FaultParameter, optional, parameterNamed } from './parameters.ts'

const recipeBooks: Record<DirectBackendName, ReadonlyMap<string, Recipe | Refusal>> = {
  'chaos-mesh': new Map(Object.entries(chaosMeshRecipes)),
  litmus: new Map(Object.entries(litmusRecipes)),
}

type Identity = Pick<Fault, 'name' | 'chaos_type'>

export function recipeOf(fault: Identity, backend: DirectBackendName): Recipe | undefined {
  const entry = recipeBooks[backend].get(fault.name)
  return isRecipe(entry) ? entry : undefined
}

/** Undefined when the backend can inject the fault. */
export function refusalOf(fault: Identity, backend: BackendName): Refusal | undefined {
  if (backend !== 'aegis') {
    const entry = recipeBooks[backend].get(fault.name)
    return isRecipe(entry) ? undefined : entry
  }
  const reason = fault.name === fault.chaos_type ? chaosTypes[fault.chaos_type].refusal : 'aegis has no such type'
  const direct = recipeOf(fault, 'chaos-mesh') ? 'chaos-mesh' : 'litmus'
  return reason === undefined ? undefined : { reason, nearest: `${fault.name} on ${direct}` }
}

/** Every fault that some backend injects: aegis's types in its order, then the variants. */
export const faults: readonly Fault[] = [
  ...chaosTypeNames.map((name) => ({ name, chaos_type: name, mechanism: mechanisms[name] })),
  ...Object.entries(variants).map(([name, { signature, ...rest }]) => ({ name, chaos_type: signature, ...rest })),
].map((fault) => ({
  ...fault,
  family: chaosTypes[fault.chaos_type].family,
  backends: backendSchema.options.filter((backend) => !refusalOf(fault, backend)),
}))

const otherNames = {
  'clock-skew': 'TimeSkew',
  'time-chaos': 'TimeSkew',
  'block-chaos': 'BlockDelay',
  'kernel-chaos': 'KernelFault',
  'pod-http-latency': 'HTTPResponseDelay',
}

const byName = new Map(faults.map((fault) => [fault.name, fault]))
const bySpelling = new Map(
  [
    ...faults.map((fault) => [recipeOf(fault, 'litmus')?.kind ?? fault.name, fault.name] as const),
    ...Object.entries(otherNames),
    ...faults.map((fault) => [fault.name, fault.name] as const),
  ].map(([spelling, name]) => [folded(spelling), name]),
)

/** Reads a name in any letter case, aegis's capability name, or the name of Litmus's experiment. */
export function faultNamed(name: string): Fault | undefined {
  return byName.get(bySpelling.get(folded(name)) ?? chaosTypeOf(name) ?? '')
}

export function manualDrillNamed(name: string): ManualDrill | undefined {
  return manualDrills.find((drill) => [drill.name, ...drill.aliases].some((one) => folded(one) === folded(name)))
}

export function faultNameOf(leaf: Pick<Leaf, 'chaos_type' | 'variant'>): string {
  return leaf.variant ?? leaf.chaos_type
}

/** What may be written under `params`, target fields included. Empty where the backend refuses the fault. */
export function parametersOf(fault: Identity, backend: BackendName): Record<string, FaultParameter> {
  if (refusalOf(fault, backend)) return {}
  const type = fault.name === fault.chaos_type ? fault.chaos_type : undefined
  if (backend !== 'aegis')
    return Object.fromEntries(
      Object.values(recipeOf(fault, backend)?.fields ?? {}).map(({ name, adjust = (usual) => usual }) => [
        name,
        adjust(parameterNamed(name, type)),
      ]),
    )
  const { shape, params } = chaosTypes[fault.chaos_type]
  // aegis takes the target from its catalog, so a file may leave it out.
  const target = [...targetFields[shape], ...(shape === 'http' ? ['port'] : [])]
  return Object.fromEntries([
    ...target.map((name) => [name, optional(parameterNamed(name))]),
    ...Object.keys(params).map((name) => [name, parameterNamed(name, type)]),
  ])
}
