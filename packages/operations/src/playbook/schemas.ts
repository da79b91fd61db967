import { gapSchema, importedRoundSchema } from '@stumper/shared'
import { z } from 'zod'

const playbookSchema = z.object({
  rounds: z.array(importedRoundSchema.extend({ notes: z.array(z.string()) })),
  memory: z.string().optional(),
  gaps: z.array(gapSchema),
  /** The text of the old loop's `PAUSED.md`. */
  paused: z.string().optional(),
})
export type Playbook = z.infer<typeof playbookSchema>
export const importPlaybookSchema = playbookSchema.extend({ dry_run: z.boolean() })
export type PlaybookRequest = z.infer<typeof importPlaybookSchema>
