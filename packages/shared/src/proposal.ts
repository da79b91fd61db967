import { z } from 'zod'
import { idSchema } from './campaign.ts'
import { perFamilySchema } from './family-caps.ts'
import { axesSchema } from './grade.ts'
import { leafSchema } from './leaf.ts'
import { probeSchema } from './probes.ts'

export const codeEvidenceSchema = z.object({ file: z.string(), lines: z.string(), what: z.string() })
export type CodeEvidence = z.infer<typeof codeEvidenceSchema>

/** Chances, from 0 to 1, that the grade is later compared with. */
export const predictionSchema = z.object({ landed: z.number(), valid: z.number(), hard: z.number() })
export type Prediction = z.infer<typeof predictionSchema>

export const proposalSchema = z.object({
  id: idSchema,
  round: z.number().int(),
  leaves: z.array(leafSchema).min(1),
  hypothesis: z.string(),
  /** `trial` is the one puzzle that is tried while a campaign is paused for platform damage. */
  origin: z.enum(['planner', 'engine', 'request', 'retry', 'trial', 'experiment']).default('planner'),
  fingerprint: z.string().default(''),
  /** Why a batch's leaves belong together, and the caller or dependency that they share. */
  interaction: z
    .object({ kind: z.enum(['masking', 'amplification', 'several-roots']), through: z.string() })
    .optional(),
  prediction: predictionSchema.optional(),
  axes: axesSchema.optional(),
  /** Why it was chosen, a sentence each. */
  reasons: z.array(z.string()).default([]),
  data_evidence: z.string().default(''),
  code_evidence: z.array(codeEvidenceSchema).default([]),
  /** The puzzle that was lost to the environment, and how many times it has now been posed again. */
  retry_of: idSchema.optional(),
  retry_count: z.number().int().optional(),
  /** The `proposal.requested` that this answers. */
  request: idSchema.optional(),
  probes: z.array(probeSchema).default([]),
})
export type Proposal = z.infer<typeof proposalSchema>

export const roundSchema = z.object({
  campaign: idSchema,
  round: z.number().int(),
  puzzles: z.array(proposalSchema),
  diversity_note: z.string().default(''),
  family_limits: perFamilySchema.optional(),
  /** Holds the puzzles in flight below K_outer, on a cold pool or after failed builds. */
  in_flight_limit: z.number().int().min(1).optional(),
  /** `none`: no source directory. `prior-only`: there was one, and it gave no evidence. */
  source: z.enum(['none', 'read', 'prior-only']).default('none'),
  /** What the advising engine did, or why the built-in choice stood. */
  engine_note: z.string().optional(),
})
export type Round = z.infer<typeof roundSchema>

/** Rounds are numbered across a system's campaigns, so this is unique in the system. `place` counts from 1. */
export function puzzleIdOf(round: number, place: number): string {
  return `r${round}p${place}`
}
