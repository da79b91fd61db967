import { z } from 'zod'
import { answerScoreSchema, calibrationBasisSchema, offlineRcaSchema } from './answer.ts'
import { chaosTypeSchema } from './chaos-types.ts'

export const verdictSchema = z.enum(['landed', 'noop', 'inconclusive'])
export type Verdict = z.infer<typeof verdictSchema>

export const noopCauseSchema = z.enum([
  'cold-table',
  'method-never-called',
  'route-never-called',
  'no-traffic-on-pair',
  'no-traffic',
  'not-http-server',
  'under-cpu-limit',
  'never-injected',
  'no-visible-effect',
])
export type NoopCause = z.infer<typeof noopCauseSchema>

export const leafVerdictSchema = z.object({
  app: z.string(),
  chaos_type: chaosTypeSchema,
  verdict: verdictSchema,
  evidence: z.string(),
  noop_cause: noopCauseSchema.optional(),
  example_trace_ids: z.array(z.string()).default([]),
})
export type LeafVerdict = z.infer<typeof leafVerdictSchema>

export const sloImpactSchema = z.enum(['violated', 'intact']).nullable()

export const sloSchema = z.object({
  impact: sloImpactSchema,
  evidence: z.string(),
  /** The entrance endpoints that broke it. */
  breaches: z.array(z.object({ service: z.string(), endpoint: z.string(), evidence: z.string() })).default([]),
  /** Harm at the entrance, from 0 to 1. */
  damage: z.number().default(0),
})
export type Slo = z.infer<typeof sloSchema>

export const verificationSchema = z.object({ leaves: z.array(leafVerdictSchema), slo: sloSchema })
export type Verification = z.infer<typeof verificationSchema>

export const outcomeSchema = z.enum([
  'valid',
  'absorbed',
  'injection-noop',
  'inconclusive',
  'environment-failure',
  'cancelled',
])
export type Outcome = z.infer<typeof outcomeSchema>

export const difficultySchema = z.enum(['low', 'medium', 'high'])
export type Difficulty = z.infer<typeof difficultySchema>

export const simulatedRcaSchema = z.object({
  inference_chain_length: z.number().int(),
  decoy_hypotheses: z.array(z.string()),
  estimated_difficulty: difficultySchema,
})

/** The playbook's four axes, each from 0 to 1. */
export const axesSchema = z.object({
  granularity: z.number(),
  user_impact: z.number(),
  inference_distance: z.number(),
  blast_radius: z.number(),
})
export type Axes = z.infer<typeof axesSchema>

export const retroGradeSchema = z.object({
  detector_verdict: z.enum(['fired', 'silent']).nullable(),
  slo_impact: sloImpactSchema,
  notes: z.string().nullable(),
})

/** All that a verdict or a grade depends on, besides the puzzle's own events and profiles. */
export const criteriaSchema = z.object({
  /** Every threshold, by name. */
  rules: z.record(z.string(), z.number()),
  /** Without it, the entrance is inferred. */
  entrance: z.string().optional(),
  /** The opponents whose answer decides `hard`, the preferred first. */
  judges: z.array(z.string()),
})
export type Criteria = z.infer<typeof criteriaSchema>

export const fairnessSchema = z.enum(['fair', 'ambiguous', 'hidden'])
export type Fairness = z.infer<typeof fairnessSchema>

export const leafRoleSchema = z.enum(['cause', 'distractor'])
export type LeafRole = z.infer<typeof leafRoleSchema>

/** What makes a puzzle difficult, the rarest first. */
export const puzzleShapes = [
  'logs-or-gauges',
  'loud-victim',
  'silent-culprit',
  'several-causes',
  'loud-distractor',
  'plain',
] as const
export const puzzleShapeSchema = z.enum(puzzleShapes)
export type PuzzleShape = z.infer<typeof puzzleShapeSchema>

export const solutionStepSchema = z.object({
  about: z.enum(['alert', 'path', 'cause', 'decoy']),
  service: z.string(),
  says: z.string(),
  /** A call to an evidence tool, and one row of a list that it returns. */
  tool: z.enum(['symptom', 'call_graph', 'endpoint_stats', 'logs', 'metrics']),
  args: z.record(z.string(), z.string()),
  figures: z.record(z.string(), z.unknown()),
})
export type SolutionStep = z.infer<typeof solutionStepSchema>

export const gradeSchema = verificationSchema.extend({
  /** Absent from a datapack's grade, and from those of release 0.1.0. */
  criteria: criteriaSchema.optional(),
  /**
   * What `hard` means here. 1: most of three methods, or the judge, named no landed leaf first. 2: the puzzle is fair, and
   * every shortcut, or the judge, missed a cause.
   */
  meaning: z.literal([1, 2]).default(1),
  outcome: outcomeSchema,
  retro_grade: retroGradeSchema,
  /** The careful blind ranking of services, and each shortcut's. */
  suspects: z.array(z.string()).default([]),
  panel: z.record(z.string(), z.array(z.string())).default({}),
  /** For each cause, the services that count as naming it. */
  culprits: z.array(z.array(z.string())).default([]),
  /** For each leaf. Null for one that did not land, or that is passed over. */
  roles: z.array(leafRoleSchema.nullable()).default([]),
  /** Services that an answer may name or leave out. */
  passed_over: z.array(z.string()).default([]),
  /** Null when nothing landed. */
  fairness: fairnessSchema.nullable().default(null),
  /** Services among `culprits` that were not injected, and that explain the evidence as well. */
  also_accepted: z.array(z.string()).default([]),
  solution: z.array(solutionStepSchema).default([]),
  /** Services whose requests only queued behind those that a cause held up. */
  victims: z.array(z.string()).default([]),
  /** Null unless the puzzle is valid. */
  shape: puzzleShapeSchema.nullable().default(null),
  /** Null when nothing landed. */
  simulated_rca: simulatedRcaSchema.nullable().default(null),
  /** Services from the entrance to the fault. */
  path: z.array(z.string()).default([]),
  decoys: z.array(z.object({ service: z.string(), evidence: z.string() })).default([]),
  axes: axesSchema.nullable().default(null),
  /** Whether a batch's leaves really meet in the traffic. Null for a single leaf. */
  entangled: z.boolean().nullable().default(null),
  control: z.boolean().default(false),
  /** What the panel alone found, kept beside `hard` so that the two can be compared. */
  panel_hard: z.boolean().default(false),
  hard: z.boolean().default(false),
  /** `panel` or an opponent's name. Null unless the puzzle is valid. */
  hard_by: z.string().nullable().default(null),
  scores: z.array(answerScoreSchema).default([]),
  offline_rca: offlineRcaSchema.nullable().default(null),
  /** The estimate corrected by how real opponents have done on this family, once there is enough to go by. */
  calibrated: z
    .object({ difficulty: difficultySchema, chance_hard: z.number(), basis: calibrationBasisSchema.optional() })
    .nullable()
    .default(null),
  /** How the planner's prediction fared. */
  prediction: z.object({ held: z.boolean(), note: z.string() }).nullable().default(null),
})
export type Grade = z.infer<typeof gradeSchema>
