import {
  type ChaosType,
  chaosTypeNames,
  chaosTypeOf,
  chaosTypes,
  folded,
  type Leaf,
  targetFields,
} from '@stumper/shared'
import { chaosMeshRecipes } from './chaos-mesh-recipes.ts'
import type { DirectBackendName, Fault, FaultIdentity, FaultRefusal, FaultSupport } from './fault.ts'
import { litmusRecipes } from './litmus-recipes.ts'
import { type ManualDrill, manualDrills } from './manual-drills.ts'
import { mechanisms, variants } from './mechanisms.ts'
import { type FaultParameter, optional, parameterNamed } from './parameters.ts'
import { isRecipe, type Recipe } from './recipe.ts'

const recipeBooks: Record<DirectBackendName, ReadonlyMap<string, Recipe | FaultRefusal>> = {
  'chaos-mesh': new Map(Object.entries(chaosMeshRecipes)),
  litmus: new Map(Object.entries(litmusRecipes)),
}

export function recipeOf(fault: FaultIdentity, backend: DirectBackendName): Recipe | undefined {
  const entry = recipeBooks[backend].get(fault.name)
  return isRecipe(entry) ? entry : undefined
}

/** Every fault that some backend injects: aegis's types in its order, then the variants. */
export const faults: readonly Fault[] = [
  ...chaosTypeNames.map((name) => ({ name, chaos_type: name, mechanism: mechanisms[name] })),
  ...Object.entries(variants).map(([name, { signature, ...rest }]) => ({ name, chaos_type: signature, ...rest })),
].map((fault) => ({
  ...fault,
  family: chaosTypes[fault.chaos_type].family,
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

/** The target fields and parameters of the engine's recipe. Empty where it has none. */
export function recipeParameters(fault: FaultIdentity, backend: DirectBackendName): Record<string, FaultParameter> {
  const type = fault.name === fault.chaos_type ? fault.chaos_type : undefined
  return Object.fromEntries(
    Object.values(recipeOf(fault, backend)?.fields ?? {}).map(({ name, adjust = (usual) => usual }) => [
      name,
      adjust(parameterNamed(name, type)),
    ]),
  )
}

export function engineSupport(fault: FaultIdentity, backend: DirectBackendName): FaultSupport {
  const entry = recipeBooks[backend].get(fault.name)
  if (isRecipe(entry)) return { parameters: recipeParameters(fault, backend), resource: entry.kind }
  if (!entry) throw new Error(`${backend} has neither a recipe nor a refusal for ${fault.name}.`)
  return entry
}

/** A type's own parameters, and its target fields, which are optional because a catalog can supply them. */
export function catalogParameters(type: ChaosType): Record<string, FaultParameter> {
  const { shape, params } = chaosTypes[type]
  const target = [...targetFields[shape], ...(shape === 'http' ? ['port'] : [])]
  return Object.fromEntries([
    ...target.map((name) => [name, optional(parameterNamed(name))]),
    ...Object.keys(params).map((name) => [name, parameterNamed(name, type)]),
  ])
}
