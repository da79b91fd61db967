import { answerSchema } from '@stumper/shared'
import { z } from 'zod'
import { whichPuzzleSchema } from '../results/schemas.ts'

const services = z.array(z.string().trim().min(1).max(200)).max(100)

export const postedAnswerSchema = z.strictObject({
  ...whichPuzzleSchema.shape,
  ...answerSchema.omit({ source: true, run: true, calls: true, usage: true, unconfined: true }).shape,
  opponent: z.string().trim().min(1).max(100),
  causes: services.optional().describe('Services, the likeliest first. An empty list is a wrong answer.'),
  root_causes: services.optional().describe('The causes that the opponent commits to, where it names a set.'),
})

const entrySchema = z.object({
  place: z.string(),
  /** A puzzle's id, its trace's id or its datapack's name. */
  puzzle: z.string(),
  system: z.string().optional(),
  /** Which of all the puzzles of that id it is: by its trace, or by the start of its abnormal window. */
  injection: z.string().optional(),
  fault_start_ms: z.number().optional(),
  /** Null where the row was left empty. */
  answer: answerSchema.nullable(),
})
export type AnswerEntry = z.infer<typeof entrySchema>

export const importAnswersSchema = z.object({
  file: z.string(),
  answers: z.array(entrySchema),
  dry_run: z.boolean(),
  undo: z.boolean().default(false).describe('Take back what an import of these answers added.'),
  same_log: z
    .boolean()
    .default(false)
    .describe('Take answers by ids such as r1p1 even if they do not fit those puzzles.'),
})
