import {
  answerSchema,
  campaignConfigSchema,
  guidedSpecSchema,
  idSchema,
  maxKOuter,
  outcomeSchema,
  pauseSchema,
  stages,
} from '@stumper/shared'
import { z } from 'zod'
import { puzzleRowSchema, rowFilterSchema } from '../read-model/puzzle-row.ts'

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

const campaignSchema = z.object({
  id: z.string(),
  status: z.enum(['running', 'paused', 'stopped', 'finished']),
  config: campaignConfigSchema.omit({ probes: true }),
  pause: pauseSchema.extend({ at: z.string() }).nullable(),
  started_at: z.string(),
  rounds_planned: z.number(),
  funnel: z.object({
    graded: z.number(),
    injected: z.number(),
    landed: z.number(),
    valid: z.number(),
    hard: z.number(),
  }),
  outcomes: z.partialRecord(outcomeSchema, z.number()),
  in_flight: z.array(z.object({ puzzle: z.string(), stage: z.enum(['planned', ...stages]), since: z.string() })),
})
export type CampaignStatus = z.infer<typeof campaignSchema>

export const statusSchema = z.object({
  system: z.string(),
  campaign: campaignSchema.nullable().describe('The one that was asked for, else the unfinished one, else the latest.'),
  campaigns: z.array(campaignSchema.pick({ id: true, status: true })).describe('The latest ones, oldest first.'),
  last_outcome_at: z.string().nullable(),
})
export type SystemStatus = z.infer<typeof statusSchema>

export const whichCampaignSchema = z.strictObject({
  campaign: idSchema.optional().describe('By default, the unfinished campaign that the planner drives.'),
})

/** Probes are left out: they name commands and addresses, which never come from a request. */
export const startSchema = z.strictObject(
  campaignConfigSchema.omit({ probes: true, authored: true, simulated: true }).shape,
)

export const reasonSchema = whichCampaignSchema.extend({ reason: z.string().max(1000).optional() })

export const changeSchema = whichCampaignSchema.extend({
  k_outer: z.number().int().min(1).max(maxKOuter).optional(),
  rounds: z.number().int().min(1).nullable().optional().describe('The total. Null runs until stopped.'),
  sleep_s: z.number().min(0).optional(),
})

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

export const requestSchema = z.strictObject({
  faults: z.array(guidedSpecSchema).min(1).max(10).describe("Leaves as in a round file's `picked_faults`."),
  hypothesis: z.string().min(1).max(2000),
})

export const requestStatusSchema = z.object({
  id: z.string(),
  status: z.enum(['waiting', 'accepted', 'refused']),
  puzzle: z.string().nullable(),
  reasons: z.array(z.string()),
})
export type RequestStatus = z.infer<typeof requestStatusSchema>

export const retrySchema = z.strictObject({
  seqs: z.array(z.number().int()).max(1000).optional().describe('Sequences of the events. By default, all.'),
  worker: z.string().max(100).optional(),
})

export const reportQuerySchema = z.strictObject({
  campaign: z.string().max(64).optional(),
  limit: z.coerce.number().int().min(1).max(limits.reportPuzzles).default(100),
})

const services = z.array(z.string().trim().min(1).max(200)).max(100)

export const postedAnswerSchema = z.strictObject({
  ...answerSchema.omit({ source: true }).shape,
  opponent: z.string().trim().min(1).max(100),
  causes: services.default([]).describe('Services, the likeliest first.'),
  root_causes: services.optional().describe('The causes that the opponent commits to, where it names a set.'),
})

export const waitSchema = z.strictObject({
  wait_s: z.coerce.number().min(0).max(50).default(10).describe('How long to wait for news.'),
})

export const eventQuerySchema = waitSchema.extend({
  after: z.coerce.number().int().min(0).optional().describe('A sequence; 0 is the start of the log. By default, now.'),
  limit: pageSize,
})
