import { z } from 'zod'
import { chaosTypeOf, chaosTypeSchema, chaosTypes, type Family, targetFields } from './chaos-types.ts'

/** Where a fault strikes below the service, under aegis's spec field names. A missing field means "anywhere". */
export const targetSchema = z
  .object({
    container: z.string(),
    target_service: z.string(),
    /** Several patterns are joined by commas. */
    domain: z.string(),
    http_method: z.string(),
    route: z.string(),
    port: z.number().int(),
    class: z.string(),
    method: z.string(),
    mutator_config: z.string(),
    database: z.string(),
    table: z.string(),
    operation: z.string(),
  })
  .partial()
export type Target = z.infer<typeof targetSchema>

/** A place where one type of fault can be injected. */
export const pointSchema = z.object({
  chaos_type: chaosTypeSchema,
  app: z.string().min(1),
  target: targetSchema,
  /** The catalog's id, when the point came from aegis. */
  point_id: z.string().optional(),
})
export type Point = z.infer<typeof pointSchema>

export const leafSchema = pointSchema.extend({
  params: z.record(z.string(), z.union([z.number(), z.string(), z.boolean()])),
  /** A fault that only a direct backend has, such as `IOLatency`. `chaos_type` then names the signature it leaves. */
  variant: z.string().optional(),
})
export type Leaf = z.infer<typeof leafSchema>

/** One leaf as aegis and the playbook's round files spell it: a flat GuidedConfig. */
export const guidedSpecSchema = z.looseObject({ chaos_type: z.string(), app: z.string() })
export type GuidedSpec = z.infer<typeof guidedSpecSchema>

export function familyOf(point: Pick<Point, 'chaos_type'>): Family {
  return chaosTypes[point.chaos_type].family
}

export function guidedSpecOf(leaf: Leaf, system: string, namespace?: string | null): GuidedSpec {
  const { port: _port, ...target } = leaf.target
  return {
    system,
    system_type: system,
    ...(namespace ? { namespace } : {}),
    app: leaf.app,
    chaos_type: leaf.variant ?? leaf.chaos_type,
    ...target,
    ...leaf.params,
  }
}

/** Keeps the fields that belong to the spec's type. Undefined when it names no known type or no app. */
export function leafOfSpec(spec: Readonly<Record<string, unknown>>): Leaf | undefined {
  const type = typeof spec.chaos_type === 'string' ? chaosTypeOf(spec.chaos_type) : undefined
  if (!type || typeof spec.app !== 'string' || !spec.app) return undefined
  const leaf: Leaf = { chaos_type: type, app: spec.app, target: {}, params: {} }
  for (const field of targetFields[chaosTypes[type].shape]) {
    const value = spec[field]
    if (typeof value === 'string' && value) leaf.target[field] = value
  }
  for (const [name, param] of Object.entries(chaosTypes[type].params)) {
    const value = spec[name]
    if (typeof value === 'number') leaf.params[name] = value
    if (typeof value === 'string')
      leaf.params[name] = param.kind === 'integer' && /^-?\d+$/.test(value) ? Number(value) : value
  }
  return leaf
}

/** What aegis's submit would object to in these parameters, a sentence each. */
export function parameterProblems(leaf: Pick<Leaf, 'chaos_type' | 'params'>): string[] {
  return Object.entries(chaosTypes[leaf.chaos_type].params).flatMap(([name, param]) => {
    const value = leaf.params[name]
    if (value === undefined) return param.required ? [`${leaf.chaos_type} needs ${name}`] : []
    if (param.kind === 'choice')
      return param.choices.includes(String(value)) ? [] : [`${name} must be ${param.choices.join(' or ')}`]
    const fits = typeof value === 'number' && Number.isInteger(value) && value >= param.min && value <= param.max
    return fits ? [] : [`${name} must be a whole number from ${param.min} to ${param.max} (${param.unit})`]
  })
}

/** The services that count as the right answer: either end for a network fault, otherwise the app alone. */
export function culpritsOf(point: Point): string[] {
  const peer = familyOf(point) === 'network' ? point.target.target_service : undefined
  return peer ? [point.app, peer] : [point.app]
}

/** The same for the same place, whichever catalog or chaos resource it was read from. */
export function pointKey(point: Point): string {
  const fields = targetFields[chaosTypes[point.chaos_type].shape].map((field) => point.target[field] ?? '')
  return [point.chaos_type, point.app, ...fields].join('|')
}

export function describeLeaf(leaf: Point & Partial<Leaf>): string {
  const { target_service, domain, http_method, route, method, table, operation } = leaf.target
  const peer = target_service ?? domain
  const where = [
    peer && `-> ${peer}`,
    http_method,
    route,
    method && [leaf.target.class?.split('.').at(-1), method].filter(Boolean).join('.'),
    operation,
    table,
  ]
  const params = Object.entries(leaf.params ?? {}).map(([name, value]) => `${name}=${value}`)
  return [leaf.variant ?? leaf.chaos_type, leaf.app, ...where, ...params].filter(Boolean).join(' ')
}
