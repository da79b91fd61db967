import { z } from 'zod'
import { defaultRepeatAfter } from '../campaign/round-constraints.ts'

/** The settings that change the rules, for whoever checks or explains a puzzle. */
export const ruleSettings = z.object({
  STUMPER_EXACT_POINTS: z
    .stringbool()
    .default(false)
    .describe('aegis injects the very point that a spec names, so every point may be proposed.'),
  STUMPER_REPEAT_AFTER: z.coerce
    .number()
    .int()
    .min(0)
    .max(1000)
    .default(defaultRepeatAfter)
    .describe('Puzzles that must pass before a fingerprint may recur.'),
})
