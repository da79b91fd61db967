import { endingSchema, leafSchema, windowSchema } from '@stumper/shared'
import { z } from 'zod'
import { portProtocolSchema } from './system/format.ts'

const serviceFactsSchema = z.object({
  name: z.string(),
  protocol: portProtocolSchema.nullable(),
  peers: z.array(z.string()),
  /** As `Class.method`. */
  methods: z.array(z.string()),
  store: z.boolean(),
  /** Node runs it, so it has the hook. */
  hooked: z.boolean(),
  /** It has loaded a database driver that the hook knows. */
  hasDriver: z.boolean(),
})
export type ServiceFacts = z.infer<typeof serviceFactsSchema>

export const labFactsSchema = z.object({
  system: z.string(),
  entrance: z.string(),
  services: z.array(serviceFactsSchema),
  /** The copies that can take a puzzle, with the port at which a probe reaches each service. */
  copies: z.array(z.object({ namespace: z.string(), ports: z.record(z.string(), z.number()) })),
})
export type LabFacts = z.infer<typeof labFactsSchema>

export const runRequestSchema = z.object({ namespace: z.string(), leaves: z.array(leafSchema).min(1).max(20) })
export type RunRequest = z.infer<typeof runRequestSchema>

export const runStateSchema = z.object({
  namespace: z.string(),
  phase: z.enum(['normal', 'fault', 'recovery', 'ended']),
  ending: endingSchema.optional(),
})
export type RunState = z.infer<typeof runStateSchema>

export const normalWindowSchema = z.object({ namespace: z.string(), window: windowSchema })
export type NormalWindow = z.infer<typeof normalWindowSchema>

const usageSchema = z.object({ cpuMs: z.number(), memoryBytes: z.number() })

/** What the lab and the application have used so far, and the latency of the last window's requests. */
export const costSchema = z.object({ lab: usageSchema, application: usageSchema, latenciesMs: z.array(z.number()) })
export type Cost = z.infer<typeof costSchema>
