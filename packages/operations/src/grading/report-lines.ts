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

const skippedSchema = z.object({ puzzle: z.string(), skipped: z.string() })
export type Skipped = z.infer<typeof skippedSchema>

const summarySchema = z.object({ puzzles: z.number(), changed: z.number() })
export type Summary = z.infer<typeof summarySchema>

/** What `regrade`, `reverify` and `exclude` report: a line for each puzzle that changed or was skipped, then the counts. */
export const reportLineSchema = z.union([revisedSchema, excludedSchema, skippedSchema, summarySchema])
export type ReportLine = z.infer<typeof reportLineSchema>
