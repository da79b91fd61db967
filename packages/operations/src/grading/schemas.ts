import { type Agreement, rulesSchema } from '@stumper/analysis'
import { difficultySchema, families, idSchema, tallySchema } from '@stumper/shared'
import { z } from 'zod'

const gradeChangeSchema = z.object({ what: z.string(), from: z.string(), to: z.string() })

const revisedSchema = z.object({
  puzzle: z.string(),
  round: z.number(),
  revision: z.number(),
  changes: z.array(gradeChangeSchema),
  /** Every field of the grade that differs, also where no headline does. */
  fields: z.array(z.string()),
})
export type Revised = z.infer<typeof revisedSchema>

const excludedSchema = z.object({ puzzle: z.string(), round: z.number(), excluded: z.boolean() })
export type Excluded = z.infer<typeof excludedSchema>

export const skippedSchema = z.object({ puzzle: z.string(), skipped: z.string() })
export type Skipped = z.infer<typeof skippedSchema>

const changeCountsSchema = z.object({ puzzles: z.number(), changed: z.number() })
export type ChangeCounts = z.infer<typeof changeCountsSchema>

/** What `regrade`, `reverify` and `exclude` report: a line for each puzzle that changed or was skipped, then the counts. */
export const reportLineSchema = z.union([revisedSchema, excludedSchema, skippedSchema, changeCountsSchema])
export type ReportLine = z.infer<typeof reportLineSchema>

export const selectionSchema = z.object({
  /** Both ends count. */
  rounds: z.object({ from: z.number().int().optional(), to: z.number().int().optional() }).optional(),
  puzzles: z.array(idSchema).max(1000).default([]),
})
export type PuzzleSelection = z.infer<typeof selectionSchema>

const replaySchema = selectionSchema.extend({ dry_run: z.boolean().default(false) })

/** Each puzzle keeps the criteria that the request leaves out. */
export const regradeSchema = replaySchema.extend({
  rules: rulesSchema.optional().describe('Thresholds. Those left out take their defaults.'),
  entrance: z.string().max(200).optional().describe('The entrance service. Empty infers it.'),
  judges: z
    .array(z.string().max(100))
    .max(100)
    .optional()
    .describe('Opponents that decide `hard`, the preferred first.'),
})
export type RegradeRequest = z.infer<typeof regradeSchema>

export const reverifySchema = regradeSchema.extend({
  all: z.boolean().default(false).describe('Otherwise only inconclusive puzzles and those that are named.'),
  source: z.enum(['clickhouse', 'datapack']).optional(),
})
export type ReverifyRequest = z.infer<typeof reverifySchema>

const timeSchema = z.iso.datetime({ offset: true }).optional()

export const excludeSchema = replaySchema.extend({
  since: timeSchema,
  until: timeSchema,
  reason: z.string().max(1000).default(''),
  undo: z.boolean().default(false).describe('Puts the puzzles back.'),
})
export type ExcludeRequest = z.infer<typeof excludeSchema>

const share = z.number().nullable()

export const agreementSchema: z.ZodType<Agreement & { simulated: boolean }> = tallySchema.extend({
  opponent: z.string(),
  version: z.string(),
  family: z.enum([...families, 'batch', 'all']),
  agreement: share,
  panel_agreement: share,
  corrected_agreement: share,
  solved: share,
  top1: share,
  top3: share,
  mrr: share,
  precision: share,
  recall: share,
  by_difficulty: z.record(difficultySchema, tallySchema),
  simulated: z.boolean(),
})

export const compareSchema = z.object({
  old: z.string().max(201).describe('An opponent, such as mine@1.'),
  new: z.string().max(201).describe('Another, such as mine@2.'),
})

const rate = z.object({ passed: z.number(), of: z.number(), rate: share, low: share, high: share })
const flips = z.array(z.object({ puzzle: z.string(), old: z.number(), new: z.number() }))
export const comparisonSchema = z.object({
  old_name: z.string(),
  new_name: z.string(),
  verdict: z.enum(['better', 'worse', 'not proved']),
  p_value: z.number(),
  old: rate,
  new: rate,
  gained: flips,
  lost: flips,
  more_puzzles: z.number().nullable(),
  unpaired: z.number(),
  unconfined: z.boolean(),
  simulated: z.boolean(),
})
export type Comparison = z.infer<typeof comparisonSchema>
