import type { FaultRefusal } from './fault.ts'
import type { FaultParameter, ParameterValue } from './parameters.ts'

/** Where a resource goes, as far as a field's value depends on it. */
export interface RecipeSite {
  namespace: string
  appLabel: string
  app: string
}

/** How one of a leaf's values is written into a resource, and read from it again. */
export interface Field {
  name: string
  write(value: ParameterValue, site: RecipeSite): unknown
  read(written: unknown, site: RecipeSite): unknown
  /** Where this backend differs from the parameter's usual definition. */
  adjust?(usual: FaultParameter): FaultParameter
}

/** One fault on one engine. Keys are dotted paths in a Chaos Mesh spec, or the names of a Litmus experiment's variables. */
export interface Recipe {
  /** The resource's kind on Chaos Mesh, and the experiment's name on Litmus. */
  kind: string
  fixed: Readonly<Record<string, unknown>>
  fields: Readonly<Record<string, Field>>
}

export function isRecipe(entry: Recipe | FaultRefusal | undefined): entry is Recipe {
  return entry !== undefined && 'kind' in entry
}

export const plain = (name: string): Field => ({ name, write: (value) => value, read: (written) => written })

/** As text, with a unit after it. */
export const withUnit = (name: string, unit = ''): Field => ({
  name,
  write: (value) => `${value}${unit}`,
  read: (written) => (String(written).endsWith(unit) ? String(written).slice(0, -unit.length || undefined) : undefined),
})

export const mapped = (name: string, values: Readonly<Record<string, unknown>>): Field => ({
  name,
  write: (value) => values[value],
  read: (written) => Object.keys(values).find((key) => values[key] === written),
})

export function commaListOf(written: unknown): string[] {
  return Array.isArray(written) ? written.map(String) : []
}

/** A resolver asks for the full name of a service, so a short one would match nothing. */
export function fullHostName(name: string, { namespace }: RecipeSite): string {
  return /[.*]/.test(name) ? name : `${name}.${namespace}.svc.cluster.local`
}

export function shortHostName(name: string, { namespace }: RecipeSite): string {
  const suffix = `.${namespace}.svc.cluster.local`
  return name.endsWith(suffix) ? name.slice(0, -suffix.length) : name
}

export function hostsOf(domain: ParameterValue, site: RecipeSite): string[] {
  return String(domain)
    .split(',')
    .map((name) => fullHostName(name.trim(), site))
}

export function headerOf(header: ParameterValue): Record<string, string> {
  const [name = '', value = ''] = String(header).split(':')
  return { [name]: value.trim() }
}

export function headerText(headers: unknown): string | undefined {
  return Object.entries(headers ?? {})[0]?.join(':')
}

export function valueAt(object: unknown, path: readonly string[]): unknown {
  const [key, ...rest] = path
  if (key === undefined) return object
  const entry = typeof object === 'object' && object ? Object.entries(object).find(([name]) => name === key) : undefined
  return entry && valueAt(entry[1], rest)
}
