import { createHash } from 'node:crypto'
import { type ChaosType, chaosTypeOf, chaosTypes, type Point, type Target, type TargetShape } from '@stumper/shared'

/** A point's target under the catalog's key names, which differ from a spec's. */
export type RawTarget = Readonly<Record<string, unknown>>

/** A point as a manifest holds it. */
export interface ManifestPoint {
  service: string
  instance: string
  chart_version: string
  capability: string
  target: RawTarget
}

type TextField = Exclude<keyof Target, 'port'>

/** For each shape, the spec fields and the catalog keys that hold the same text. */
const catalogKeys: Record<TargetShape, [field: TextField, key: string][]> = {
  app: [],
  container: [['container', 'container']],
  net: [['target_service', 'target_service']],
  dns: [],
  http: [
    ['http_method', 'method'],
    ['route', 'path'],
  ],
  method: [
    ['class', 'class'],
    ['method', 'method'],
  ],
  db: [
    ['database', 'db_name'],
    ['table', 'table'],
    ['operation', 'sql_type'],
  ],
  mutator: [
    ['class', 'class'],
    ['method', 'method'],
  ],
}

function mutatorConfigOf(raw: RawTarget): string {
  const kind = raw.mutation_type_name
  const details = kind === 'constant' ? [raw.mutation_from, raw.mutation_to] : [raw.mutation_strategy]
  return [kind, ...details].join(':')
}

/** Undefined for a capability that is none of the 32 chaos types, or a target without an app. */
export function pointOfTarget(capability: string, raw: RawTarget): Point | undefined {
  const type = chaosTypeOf(capability)
  const app = raw.app ?? raw.source_app
  if (!type || typeof app !== 'string' || !app) return undefined
  const { shape } = chaosTypes[type]
  const target: Target = {}
  for (const [field, key] of catalogKeys[shape]) {
    const value = raw[key]
    if (typeof value === 'string' && value) target[field] = value
  }
  if (shape === 'http' && Number.isInteger(Number(raw.port ?? Number.NaN))) target.port = Number(raw.port)
  if (shape === 'dns' && Array.isArray(raw.domain_patterns)) target.domain = raw.domain_patterns.join(',')
  if (shape === 'mutator' && raw.mutation_type_name) target.mutator_config = mutatorConfigOf(raw)
  return { chaos_type: type, app, target }
}

/** The target that aegis derives from a spec. It has no mutation and none of the catalog's optional keys. */
export function targetOfPoint({ chaos_type, app, target }: Point): RawTarget {
  const { shape } = chaosTypes[chaos_type]
  return {
    [shape === 'net' ? 'source_app' : 'app']: app,
    ...Object.fromEntries(catalogKeys[shape].flatMap(([field, key]) => (target[field] ? [[key, target[field]]] : []))),
    ...(shape === 'http' && target.port ? { port: target.port } : {}),
    ...(shape === 'dns' && target.domain ? { domain_patterns: target.domain.split(',') } : {}),
  }
}

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex')

export function pointIdOf(point: ManifestPoint & { system: string }): string {
  const keys = Object.keys(point.target).filter((key) => key !== 'namespace')
  // Go's JSON encoder escapes these characters, and the hash is of its output.
  const target = JSON.stringify(point.target, keys.sort()).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
  const { system, service, instance, chart_version, capability } = point
  return sha256([system, service, instance, chart_version, capability, target].join('/')).slice(0, 16)
}

/** The id that aegis falls back on when the service's newest import has no point of the leaf's type. */
export function seedPointIdOf(system: string, point: Point): string {
  const { capability } = chaosTypes[point.chaos_type]
  const seed = { instance: 'seed', chart_version: 'seed-genesis' }
  return pointIdOf({ system, service: point.app, ...seed, capability, target: targetOfPoint(point) })
}

/** The name of a leaf's Chaos Mesh resource. `leafIndex` is given only in a batch. */
export function resourceNameOf(leaf: {
  traceId: string
  pointId: string
  chaosType: ChaosType
  leafIndex?: number
}): string {
  const key = [leaf.traceId, leaf.leafIndex, leaf.pointId].filter((part) => part !== undefined).join(':')
  return `aegis-${chaosTypes[leaf.chaosType].resourceTag}-${sha256(key).slice(0, 12)}`
}
