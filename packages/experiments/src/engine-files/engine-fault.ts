import {
  type DirectBackendName,
  faults,
  type Recipe,
  type RecipeSite,
  readValue,
  recipeOf,
  recipeParameters,
} from '@stumper/cluster'
import { amountIn } from './units.ts'

/** A fault in an engine's own file, by the keys that recipes use. */
export interface EngineFault {
  backend: DirectBackendName
  /** The resource's kind on Chaos Mesh, and the experiment's name on Litmus. */
  kind: string
  site: RecipeSite
  /** Every key that it sets, down to a plain value or a list. */
  keys: string[]
  at(key: string): unknown
}

export interface Carried {
  fault: { type: string; target: string; params: Record<string, unknown> } | undefined
  /** What was not carried over, a sentence each. */
  left: string[]
}

const under = (key: string, prefix: string): boolean => key === prefix || key.startsWith(`${prefix}.`)
const shown = (value: unknown): string => JSON.stringify(value)?.slice(0, 80) ?? ''
const isSame = (one: unknown, other: unknown): boolean => String(one).toLowerCase() === String(other).toLowerCase()

/** A Chaos Mesh kind holds many faults, which these keys tell apart. */
const tellingKeys = ['action', 'target', 'abort']

function fitOf(recipe: Recipe | undefined, { kind, at }: EngineFault): number {
  if (recipe?.kind !== kind) return -1
  const fixed = Object.entries(recipe.fixed)
  if (fixed.some(([key, value]) => tellingKeys.includes(key) && at(key) !== value)) return -1
  return [...Object.keys(recipe.fixed), ...Object.keys(recipe.fields)].filter((key) => at(key) !== undefined).length
}

/** The fault of ours whose recipe accounts for most of what the file sets. */
export function carriedOver(given: EngineFault): Carried {
  const { backend, kind, site, keys, at } = given
  const [fault] = faults.toSorted((a, b) => fitOf(recipeOf(b, backend), given) - fitOf(recipeOf(a, backend), given))
  const recipe = fault && recipeOf(fault, backend)
  if (!fault || !recipe || fitOf(recipe, given) < 0)
    return {
      fault: undefined,
      left: [`${[kind, at('action')].filter(Boolean).join(' ')} is no fault that stumper injects`],
    }
  const parameters = recipeParameters(fault, backend)
  const params: Record<string, unknown> = {}
  const left: string[] = []
  for (const [key, field] of Object.entries(recipe.fields)) {
    const [written, parameter] = [at(key), parameters[field.name]]
    if (written === undefined || written === '' || !parameter) continue
    const value = readValue(parameter, amountIn(parameter, written) ?? readSafely(() => field.read(written, site)))
    if (value === undefined) left.push(`${key} is ${shown(written)}, which ${field.name} of ${fault.name} cannot be`)
    else params[field.name] = value
    if (Array.isArray(written) && written.length > 1 && field.name !== 'domain')
      left.push(`of ${key}, only the first is kept`)
  }
  for (const key of keys.filter(
    (one) => !Object.keys(recipe.fields).some((field) => under(one, field)) && at(one) !== '',
  ))
    if (!(key in recipe.fixed)) left.push(`${key} (${shown(at(key))})`)
    else if (!isSame(at(key), recipe.fixed[key]))
      left.push(`${key} is ${shown(at(key))}, and stumper always sets ${shown(recipe.fixed[key])}`)
  return { fault: { type: fault.name, target: site.app || '*', params }, left }
}

/** A recipe reads what it wrote itself, and a person's file may hold anything. */
function readSafely(read: () => unknown): unknown {
  try {
    return read()
  } catch {
    return undefined
  }
}
