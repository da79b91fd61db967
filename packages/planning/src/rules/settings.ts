import { z } from 'zod'

/** The settings that change the rules, for whoever checks or explains a puzzle. */
export const ruleSettings = z.object({
  STUMPER_EXACT_POINTS: z
    .stringbool()
    .default(false)
    .describe('aegis injects the very point that a spec names, so every point may be proposed.'),
})
