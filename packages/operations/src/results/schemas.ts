import { difficultySchema, familySchema, outcomeSchema, stages, verdictSchema } from '@stumper/shared'
import { z } from 'zod'

export const limits = {
  bodyBytes: 1024 * 1024,
  importBytes: 64 * 1024 * 1024,
  pageSize: 200,
  roundsSearched: 1000,
  fileBytes: 4 * 1024 * 1024,
  followers: 64,
  reportPuzzles: 1000,
} as const

export const errorSchema = z.object({ error: z.string() })

export const funnelSteps = ['graded', 'injected', 'landed', 'valid', 'hard'] as const
const yesOrNo = z.union([z.boolean(), z.stringbool()]).optional()

/** A puzzle as one line of a list. */
export const puzzleRowSchema = z.object({
  campaign: z.string(),
  id: z.string(),
  round: z.number(),
  stage: z.enum(stages),
  leaves: z.array(
    z.object({ app: z.string(), family: familySchema, fault: z.string(), verdict: verdictSchema.nullable() }),
  ),
  outcome: outcomeSchema.nullable(),
  hard: z.boolean(),
  hard_by: z.string().nullable(),
  difficulty: difficultySchema.nullable(),
  hops: z.number().nullable(),
  decoys: z.number().nullable(),
  excluded: z.boolean(),
  reached: z.enum(funnelSteps).nullable().default(null).describe('The last step of the funnel that it passed.'),
  answers: z
    .array(z.object({ opponent: z.string(), solved: z.boolean(), blamed: z.array(z.string()) }))
    .default([])
    .describe("Each opponent's standing answer to a valid puzzle."),
})
export type PuzzleRow = z.infer<typeof puzzleRowSchema>

export const rowFilterSchema = z.object({
  campaign: z.string().max(64).optional(),
  outcome: outcomeSchema.optional(),
  difficulty: difficultySchema.optional(),
  hard: yesOrNo,
  service: z.string().max(200).optional(),
  family: familySchema.optional(),
  reached: z.enum(funnelSteps).optional().describe('Puzzles that passed this step of the funnel.'),
  excluded: yesOrNo,
  opponent: z.string().max(201).optional().describe('Puzzles that it answered, such as mine or mine@2.'),
  solved: yesOrNo.describe('Whether `opponent` was right.'),
  versus: z.string().max(201).optional().describe('Puzzles that this second opponent answered too.'),
  versus_solved: yesOrNo.describe('Whether `versus` was right.'),
})
export type RowFilter = z.infer<typeof rowFilterSchema>

const pageSize = z.coerce.number().int().min(1).max(limits.pageSize).default(50)
const cursor = z
  .string()
  .regex(/^\d{1,15}(\.\d{1,6})?$/)
  .optional()
  .describe('The `next` of the page before.')

export const roundQuerySchema = z.strictObject({ limit: pageSize, cursor })
export const puzzleQuerySchema = roundQuerySchema.extend(rowFilterSchema.shape)
export type PuzzleQuery = z.infer<typeof puzzleQuerySchema>

export const puzzlePageSchema = z.object({ puzzles: z.array(puzzleRowSchema), next: z.string().nullable() })
export type PuzzlePage = z.infer<typeof puzzlePageSchema>

export const roundPageSchema = z.object({
  rounds: z.array(
    z.object({
      round: z.number(),
      campaign: z.string(),
      at: z.string(),
      file: z.string(),
      puzzles: z.array(puzzleRowSchema),
    }),
  ),
  next: z.string().nullable(),
})

export const memorySchema = z.object({
  text: z.string().describe('The whole of memory.md.'),
  notes: z.array(z.string()).describe('What could not be read or taken in.'),
})

export const memoryEditSchema = z.strictObject({
  text: z
    .string()
    .describe("The new text. Distilled lines in it are ignored, so it may be the whole file or only people's part."),
  base: z.string().optional().describe('The text that the edit began from. Changes made since then are kept.'),
})

export const retrySchema = z.strictObject({
  seqs: z.array(z.number().int()).max(1000).optional().describe('Sequences of the events. By default, all.'),
  worker: z.string().max(100).optional(),
})

export const whichPuzzleSchema = z.strictObject({ puzzle: z.string().max(64).describe("A puzzle's id, such as r3p1.") })

export const reportQuerySchema = z.strictObject({
  campaign: z.string().max(64).optional(),
  limit: z.coerce.number().int().min(1).max(limits.reportPuzzles).default(100),
})

export const waitSchema = z.strictObject({
  wait_s: z.coerce.number().min(0).max(50).default(10).describe('How long to wait for news.'),
})

export const eventQuerySchema = waitSchema.extend({
  after: z.coerce.number().int().min(0).optional().describe('A sequence; 0 is the start of the log. By default, now.'),
  limit: pageSize,
})
