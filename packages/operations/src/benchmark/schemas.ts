import {
  campaignConfigSchema,
  criteriaSchema,
  difficultySchema,
  endingSchema,
  gradeSchema,
  guidedSpecSchema,
  leafSchema,
  leafVerdictSchema,
  outcomeSchema,
  windowsSchema,
} from '@stumper/shared'
import { z } from 'zod'

/** All that an opponent is told. It is measured without sight of the fault. */
export const benchmarkQuestionSchema = z.object({
  id: z.string(),
  system: z.string(),
  namespace: z.string().nullable(),
  symptom: z
    .object({
      summary: z.string(),
      alerts: z.array(z.object({ service: z.string(), endpoint: z.string(), evidence: z.string() })),
      windows: windowsSchema,
    })
    .nullable(),
})

export const splitSchema = z.enum(['dev', 'test', 'spare'])
export type Split = z.infer<typeof splitSchema>

export const solutionSchema = z.object({
  id: z.string(),
  /** Its id in the log. */
  puzzle: z.string().nullable(),
  /** For each cause, the services that count as naming it. */
  culprits: z.array(z.array(z.string())),
  faults: z.array(guidedSpecSchema),
  verdicts: z.array(z.string()),
  families: z.array(z.string()),
  outcome: outcomeSchema.nullable(),
  difficulty: difficultySchema.nullable(),
  hard: z.boolean(),
  hard_by: z.string().nullable(),
  /** Nothing was injected. */
  control: z.boolean(),
  /** Each fault strikes a whole pod or container. */
  whole_pod: z.boolean(),
  hops: z.number().nullable(),
  path: z.array(z.string()),
  decoys: z.array(z.string()),
  evidence: z.string(),
  campaign: z.string(),
  round: z.number(),
  revision: z.number(),
  trace_id: z.string().nullable(),
  ...gradeSchema.pick({
    meaning: true,
    roles: true,
    passed_over: true,
    fairness: true,
    also_accepted: true,
    shape: true,
    solution: true,
  }).shape,
})

/** What a datapack is written from, for a puzzle that has none in aegis. */
const recordingSchema = endingSchema.pick({ resources: true, disturbance: true }).extend({
  namespace: z.string(),
  windows: windowsSchema,
  leaves: z.array(leafSchema),
  /** It stands in for a datapack that the platform failed to build, so an export is complete without it. */
  optional: z.boolean(),
})

export const caseSchema = z.object({
  question: benchmarkQuestionSchema,
  solution: solutionSchema,
  /** The id in aegis of its built datapack. */
  injection_id: z.number().nullable(),
  recording: recordingSchema.nullable().default(null),
  simulated: z.boolean(),
  /** The id of a control that is made from its normal window. */
  control_id: z.string(),
  leaves: z.array(leafSchema),
  verdicts: z.array(leafVerdictSchema),
  panel: gradeSchema.shape.panel,
  criteria: criteriaSchema.optional(),
  config: campaignConfigSchema.pick({ seed: true, strategy: true, backend: true }).optional(),
})
export type BenchmarkCase = z.infer<typeof caseSchema>

export const filterSchema = z.object({
  outcomes: z.array(outcomeSchema).default(['valid']),
  difficulties: z.array(difficultySchema).default([]).describe('Empty takes any.'),
  hard_only: z.boolean().default(false),
})
export type Filter = z.infer<typeof filterSchema>
