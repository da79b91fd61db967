import { z } from 'zod'

/** A call to an evidence tool, with its arguments as JSON. `says` is what a model wrote before it. */
export const toolCallSchema = z.object({
  tool: z.string().max(60),
  args: z.string().max(200),
  says: z.string().max(200).optional(),
})
export type RecordedCall = z.infer<typeof toolCallSchema>
/** So many fit in an event. */
export const mostCallsKept = 60

export const usageSchema = z.object({ steps: z.number(), input_tokens: z.number(), output_tokens: z.number() })
export type Usage = z.infer<typeof usageSchema>

export const answerSchema = z.object({
  opponent: z.string().min(1).max(100),
  version: z.string().max(100).default(''),
  /** Services, the likeliest first. */
  causes: z.array(z.string().max(200)).max(100),
  /** The causes that the opponent commits to, where it names a set. */
  root_causes: z.array(z.string().max(200)).max(100).optional(),
  /** An opponent that crashed or ran out of time has not been stumped. */
  status: z.enum(['answered', 'crashed', 'timed-out']).default('answered'),
  source: z.enum(['aegis', 'command', 'import', 'api']).default('api'),
  details: z.string().max(2000).default(''),
  /** Which of several runs on the same puzzle this is, from 1. */
  run: z.number().int().min(1).optional(),
  calls: z.array(toolCallSchema).max(mostCallsKept).optional(),
  usage: usageSchema.optional(),
  /** The command could have looked the answer up. */
  unconfined: z.boolean().optional(),
})
export type Answer = z.infer<typeof answerSchema>

/** `mine@2`, or the name alone for an opponent with no version. */
export function opponentLabel({ opponent, version }: { opponent: string; version: string }): string {
  return version ? `${opponent}@${version}` : opponent
}

export const answerScoreSchema = z.object({
  opponent: z.string(),
  version: z.string(),
  /** It named every cause. Absent from a grade of meaning 1, where `top1` decided. */
  solved: z.boolean().optional(),
  unconfined: z.boolean().optional(),
  top1: z.boolean(),
  top3: z.boolean(),
  reciprocal_rank: z.number(),
  /** Of the set of causes. Null for a single leaf. */
  precision: z.number().nullable(),
  recall: z.number().nullable(),
})
export type AnswerScore = z.infer<typeof answerScoreSchema>

export const offlineRcaSchema = z.object({ correct: z.boolean(), named_cause: z.string(), details: z.string() })
export type OfflineRca = z.infer<typeof offlineRcaSchema>

export const tallySchema = z.object({ answered: z.number().int(), stumped: z.number().int() })
export type Tally = z.infer<typeof tallySchema>

/**
 * How one opponent had done on a family, by estimated difficulty, when a puzzle was first graded.
 * The grade carries it, so a replay corrects the estimate by the same figures.
 */
export const calibrationBasisSchema = z.object({
  opponent: z.string(),
  low: tallySchema,
  medium: tallySchema,
  high: tallySchema,
})
export type CalibrationBasis = z.infer<typeof calibrationBasisSchema>
