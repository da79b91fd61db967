import { answerSchema } from '@stumper/shared'
import { z } from 'zod'
import { whichPuzzleSchema } from '../results/schemas.ts'

const services = z.array(z.string().trim().min(1).max(200)).max(100)

export const postedAnswerSchema = z.strictObject({
  ...whichPuzzleSchema.shape,
  ...answerSchema.omit({ source: true }).shape,
  opponent: z.string().trim().min(1).max(100),
  causes: services.optional().describe('Services, the likeliest first. An empty list is a wrong answer.'),
  root_causes: services.optional().describe('The causes that the opponent commits to, where it names a set.'),
})

const entrySchema = z.object({
  place: z.string(),
  /** A puzzle's id, its trace's id or its datapack's name. */
  puzzle: z.string(),
  system: z.string().optional(),
  /** Null where the row was left empty. */
  answer: answerSchema.nullable(),
})
export type AnswerEntry = z.infer<typeof entrySchema>

export const importAnswersSchema = z.object({
  file: z.string(),
  answers: z.array(entrySchema),
  dry_run: z.boolean(),
})
