import { z } from 'zod'
import { type Leaf, leafSchema } from './leaf.ts'
import { probeResultSchema } from './probes.ts'

/** Epoch milliseconds. A span belongs to the window in which it starts: `start_ms` is in it, `end_ms` is not. */
export const windowSchema = z.object({ start_ms: z.number(), end_ms: z.number() })
export type Window = z.infer<typeof windowSchema>
export const windowsSchema = z.object({ normal: windowSchema, abnormal: windowSchema })
export type Windows = z.infer<typeof windowsSchema>

export function windowsOverlap(a: Window, b: Window): boolean {
  return a.start_ms < b.end_ms && b.start_ms < a.end_ms
}

/** What Kubernetes showed of one leaf's chaos resource while the fault ran. */
export const resourceSightingSchema = z.object({
  leaf: z.number().int(),
  kind: z.string(),
  name: z.string(),
  injected: z.boolean(),
  recovered: z.boolean(),
  detail: z.string().default(''),
})
export type ResourceSighting = z.infer<typeof resourceSightingSchema>

export const failureCauseSchema = z.enum([
  'submit-refused',
  'submit-interrupted',
  'batch-refused',
  'pool-exhausted',
  'platform-unreachable',
  'restart-failed',
  'injection-failed',
  'build-failed',
  'detector-failed',
  'trace-stuck',
  'trace-lost',
  'cancelled-outside',
  'removal-failed',
  'baseline-failed',
  'guard-failed',
  'campaign-stopped',
])
export type FailureCause = z.infer<typeof failureCauseSchema>
export const failureSchema = z.object({ cause: failureCauseSchema, detail: z.string() })
export type Failure = z.infer<typeof failureSchema>

export const detectorSchema = z.object({
  verdict: z.enum(['fired', 'silent']),
  /** The endpoints that it flagged, 50 at most, each with the names of its issues. */
  issues: z.array(z.object({ endpoint: z.string(), kinds: z.array(z.string()) })),
})
export type Detector = z.infer<typeof detectorSchema>

export const submissionSchema = z.object({
  /** aegis's trace id, or the name under which a direct backend keeps its resources. */
  trace_id: z.string(),
  namespace: z.string().nullable(),
  response: z.unknown().optional(),
  /** Found by its label, after a lost reply or a crash. */
  adopted: z.boolean().default(false),
})
export type Submission = z.infer<typeof submissionSchema>

/** How an injection ended. With `windows` it can be verified, even after a `failure` such as a failed build. */
export const endingSchema = z.object({
  failure: failureSchema.nullable().default(null),
  /** It was cut short: by a stop, for a probe, or by someone else's cancel. */
  cancelled: z.boolean().default(false),
  namespace: z.string().nullable().default(null),
  windows: windowsSchema.nullable().default(null),
  /** The leaves as they really ran, in the proposal's order. Null when nothing says that they differ. */
  leaves: z.array(leafSchema).nullable().default(null),
  resources: z.array(resourceSightingSchema).default([]),
  /** Of a bandwidth leaf on a direct backend. Release 0.1.0 recorded none, and limited to that many kilobits. */
  rate_unit: z.literal('kB/s').optional(),
  /** Why the windows cannot be trusted, such as a restart of the namespace under the puzzle. */
  disturbance: z.string().nullable().default(null),
  detector: detectorSchema.nullable().default(null),
  /** aegis's injection row. `built` says that its datapack exists. */
  datapack: z.object({ id: z.number(), name: z.string(), built: z.boolean() }).nullable().default(null),
  probes: z.array(probeResultSchema).default([]),
})
export type Ending = z.infer<typeof endingSchema>

/** The leaves that really ran, with a bandwidth in today's unit. */
export function leavesOfEnding(proposed: Leaf[], ending: Ending | null): Leaf[] {
  const leaves = ending?.leaves ?? proposed
  // Only a direct backend's resources have such names.
  if (!ending || ending.rate_unit || !ending.resources.some(({ name }) => name.startsWith('st-'))) return leaves
  const inKilobytes = ({ params }: Leaf): Leaf['params'] => ({
    ...params,
    rate: Math.max(1, Math.round(Number(params.rate) / 8)),
  })
  return leaves.map((leaf) => (leaf.chaos_type === 'NetworkBandwidth' ? { ...leaf, params: inKilobytes(leaf) } : leaf))
}
