import { z } from 'zod'

export const probeSchema = z.looseObject({ name: z.string() })
export type Probe = z.infer<typeof probeSchema>

export const probeResultSchema = z.object({
  name: z.string(),
  /** `failed` is a false comparison, `error` a probe that could not run, `unfinished` one that never got a result. */
  status: z.enum(['passed', 'failed', 'error', 'unfinished']),
  phase: z.enum(['baseline', 'fault']),
  detail: z.string(),
})
export type ProbeResult = z.infer<typeof probeResultSchema>
