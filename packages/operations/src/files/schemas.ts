import { z } from 'zod'

export const importLineSchema = z.object({
  kind: z.enum(['round', 'answer', 'memory', 'gap', 'pause', 'log', 'file']),
  /** The file, and the place in it. */
  source: z.string(),
  /** `known`: the log has it already. `refused`: it was left out, and `detail` says why. `unread`: nothing reads such a file. */
  result: z.enum(['imported', 'known', 'refused', 'unread']),
  detail: z.string(),
})
export type ImportLine = z.infer<typeof importLineSchema>
