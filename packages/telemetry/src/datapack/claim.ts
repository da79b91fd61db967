import {
  BadInput,
  chaosTypeOf,
  chaosTypes,
  type Leaf,
  leafOfSpec,
  type ResourceSighting,
  resourceSightingSchema,
  type Windows,
} from '@stumper/shared'
import { z } from 'zod'
import type { PackFiles } from './files.ts'
import { parseJsonFile, readJsonFile } from './json-file.ts'

const notEpoch = 'must be a time in epoch seconds'
const epochMs = z
  .union([z.number(), z.string().regex(/^\s*\d+(\.\d+)?\s*$/, notEpoch)], notEpoch)
  .transform((seconds) => Math.round(Number(seconds) * 1000))
  .refine((ms) => ms >= 0 && ms < 9e12, notEpoch)

export const envSchema = z
  .object({
    NAMESPACE: z.string('must be the name of a namespace').trim().min(1, 'must not be empty'),
    NORMAL_START: epochMs,
    NORMAL_END: epochMs,
    ABNORMAL_START: epochMs,
    ABNORMAL_END: epochMs,
    SIMULATED: z.unknown().optional(),
  })
  .refine((env) => env.NORMAL_START < env.NORMAL_END, 'NORMAL_END must come after NORMAL_START')
  .refine((env) => env.ABNORMAL_START < env.ABNORMAL_END, 'ABNORMAL_END must come after ABNORMAL_START')

export function windowsOfEnv(env: z.infer<typeof envSchema>): Windows {
  return {
    normal: { start_ms: env.NORMAL_START, end_ms: env.NORMAL_END },
    abnormal: { start_ms: env.ABNORMAL_START, end_ms: env.ABNORMAL_END },
  }
}

const fieldsSchema = z.record(z.string(), z.unknown())
const specsSchema = z.array(z.looseObject({ chaos_type: z.string() })).min(1)
const truthSchema = z.object({ service: z.array(z.string()).nullish() })
const injectionSchema = z.object({
  engine_config: z.unknown().optional(),
  resources: z.array(resourceSightingSchema).nullish(),
  disturbance: z.string().nullish(),
  fault_type: z.union([z.number(), z.string()]).nullish(),
  display_config: z.union([z.string(), fieldsSchema]).nullish(),
  ground_truth: z.union([truthSchema.transform((truth) => [truth]), z.array(truthSchema)]).nullish(),
})
type Injection = z.infer<typeof injectionSchema>
type Spec = Record<string, unknown>

/** The older form: a numeric type, with the point and the parameters in `display_config`. */
function specOfDisplay({ fault_type, display_config, ground_truth }: Injection): Spec {
  if (fault_type == null)
    throw new BadInput('injection.json names no fault: it has neither specs in engine_config nor a fault_type.')
  const type = chaosTypeOf(/^\d+$/.test(String(fault_type)) ? Number(fault_type) : fault_type)
  const shown =
    typeof display_config === 'string'
      ? parseJsonFile(display_config || '{}', "injection.json's display_config")
      : display_config
  const display = fieldsSchema.safeParse(shown).data ?? {}
  const point = fieldsSchema.safeParse(display.injection_point).data ?? {}
  const isHttp = type !== undefined && chaosTypes[type].shape === 'http'
  return {
    ...display,
    ...point,
    chaos_type: type ?? String(fault_type),
    app: point.source_service ?? point.app_name ?? point.app_label ?? ground_truth?.[0]?.service?.[0],
    http_method: isHttp ? point.method : undefined,
    class: point.class_name ?? point.class,
    method: point.method_name ?? point.method,
    container: point.container_name ?? point.container,
    database: point.db_name ?? point.database,
    table: point.table_name ?? point.table,
    operation: point.operation_type ?? point.operation,
    latency_duration: display.latency_duration ?? display.latency_ms,
    callee: isHttp ? point.server_address : undefined,
  }
}

function leafOf(spec: Spec): Leaf {
  const leaf = leafOfSpec(spec)
  if (!leaf) {
    const known = chaosTypeOf(String(spec.chaos_type))
    throw new BadInput(
      `injection.json names ${known ? `no app for its ${known}` : `an unknown chaos type, ${JSON.stringify(spec.chaos_type)}`}.`,
    )
  }
  // These packs put an HTTP fault's proxy on the caller, and name the service that it calls.
  if (typeof spec.callee === 'string' && spec.callee) leaf.target.target_service = spec.callee
  return leaf
}

/** What a datapack says was done, where and when. */
export interface Claim {
  system: string
  namespace: string
  windows: Windows
  leaves: Leaf[]
  /** What the applier saw of the fault's resources, and why the windows cannot be trusted. Only our own packs say. */
  resources: ResourceSighting[]
  disturbance: string | null
  /** The sandbox built it. */
  simulated: boolean
}

function specsOf(injection: Injection): Spec[] {
  const config = injection.engine_config
  const listed =
    typeof config === 'string' && /^\s*\[\s*\{/.test(config)
      ? parseJsonFile(config, "injection.json's engine_config")
      : config
  return specsSchema.safeParse(listed).data ?? [specOfDisplay(injection)]
}

/** An exported puzzle has no injection.json, and so no leaves. */
export async function readClaim({ folder, identities }: PackFiles): Promise<Claim> {
  const env = await readJsonFile(folder, 'env.json', envSchema)
  const injection = identities.has('injection.json')
    ? await readJsonFile(folder, 'injection.json', injectionSchema)
    : undefined
  const specs = injection ? specsOf(injection) : []
  const named = specs[0]?.system_type ?? specs[0]?.system
  return {
    system: (typeof named === 'string' && named ? named : env.NAMESPACE).trim().toLowerCase().replace(/\d+$/, ''),
    namespace: env.NAMESPACE,
    windows: windowsOfEnv(env),
    leaves: specs.map(leafOf),
    resources: injection?.resources ?? [],
    disturbance: injection?.disturbance ?? null,
    simulated: String(env.SIMULATED) === 'true',
  }
}
