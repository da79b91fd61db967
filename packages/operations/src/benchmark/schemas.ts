import {
  difficultySchema,
  endingSchema,
  gradeSchema,
  guidedSpecSchema,
  leafSchema,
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

export const solutionSchema = z.object({
  id: z.string(),
  /** For each cause, the services that count as naming it. */
  culprits: z.array(z.array(z.string())),
  faults: z.array(guidedSpecSchema),
  verdicts: z.array(z.string()),
  families: z.array(z.string()),
  outcome: outcomeSchema,
  difficulty: difficultySchema.nullable(),
  hard: z.boolean(),
  hard_by: z.string().nullable(),
  control: z.boolean(),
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
})
export type BenchmarkCase = z.infer<typeof caseSchema>

export const filterSchema = z.object({
  outcomes: z.array(outcomeSchema).default(['valid']),
  difficulties: z.array(difficultySchema).default([]).describe('Empty takes any.'),
  hard_only: z.boolean().default(false),
})
export type Filter = z.infer<typeof filterSchema>
