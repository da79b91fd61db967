import { z } from 'zod'
import { capOverridesSchema } from './family-caps.ts'
import { criteriaSchema } from './grade.ts'
import { probeSchema } from './probes.ts'

/** A round is one event, and this many proposals fit under the limit on an event's size. */
export const maxKOuter = 20

/** Campaign and puzzle ids are NATS subject tokens. */
export const idSchema = z.string().regex(/^[\w-]{1,64}$/, 'must be up to 64 letters, digits, dashes and underscores')

export const backendSchema = z.enum(['aegis', 'chaos-mesh', 'litmus', 'local'])
export type BackendName = z.infer<typeof backendSchema>

/** Commands, paths and addresses are absent on purpose: they come only from a service's own settings. */
export const campaignConfigSchema = z.object({
  /** How many rounds the campaign has in all. Null runs until stopped. */
  rounds: z.number().int().min(1).nullable().default(null),
  k_outer: z.number().int().min(1).max(maxKOuter).default(4),
  /** The least time between two plans. */
  sleep_s: z.number().min(0).default(0),
  seed: z.number().int().default(1),
  strategy: z.enum(['learned', 'random', 'genetic']).default('learned'),
  caps: z.enum(['share', 'strict']).default('share'),
  cap: capOverridesSchema.default({}),
  batches: z.boolean().default(true),
  /** Tries batches even if the backend refused them in an earlier campaign. */
  retry_batches: z.boolean().optional(),
  backend: backendSchema.default('aegis'),
  /** Guards that every puzzle carries. */
  probes: z.array(probeSchema).default([]),
  /** What its puzzles are graded by. Without it, the verifier and the grader use their own settings. */
  criteria: criteriaSchema.optional(),
  /** Whoever started the campaign writes its rounds and ends it, and the planner leaves it alone. */
  authored: z.boolean().default(false),
  /** It runs against the sandbox. This labels figures and changes no behaviour. */
  simulated: z.boolean().default(false),
})
export type CampaignConfig = z.infer<typeof campaignConfigSchema>

export const pauseSchema = z.object({
  /** `platform-damage` and `disk-full` end by themselves. `command` is a person's pause; the others are the campaign's own. */
  kind: z.enum([
    'command',
    'platform-damage',
    'no-ops',
    'noise-floor',
    'exhausted',
    'caps',
    'guard',
    'store-full',
    'disk-full',
    'state-directory',
  ]),
  reason: z.string(),
  /** What was tried, for `PAUSED.md`. */
  tried: z.array(z.string()).default([]),
})
export type Pause = z.infer<typeof pauseSchema>
