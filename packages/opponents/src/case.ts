import type { AnswerKey } from '@stumper/analysis'
import { namesTooling, type Profile, type Slo, type Windows } from '@stumper/shared'
import type { z } from 'zod'

/** What an on-call engineer would be paged with. All of it is measured without sight of the fault. */
export interface Symptom {
  summary: string
  /** The entrance endpoints that broke the SLO. */
  alerts: { service: string; endpoint: string; evidence: string }[]
  windows: Windows
}

export function symptomOf(slo: Slo, windows: Windows, normal?: Profile): Symptom {
  const what = slo.impact === 'violated' ? 'The SLO broke at the entrance' : 'Something may have gone wrong'
  return {
    summary: `${what} during the abnormal window. Name the service that is the root cause, or each of them if there are several.`,
    alerts: slo.breaches.filter((breach) => !normal || !namesTooling(JSON.stringify(breach), normal)),
    windows,
  }
}

export interface EvidenceTool {
  name: string
  description: string
  input: z.ZodObject
  /** Checks the arguments itself. */
  call(args: unknown, signal: AbortSignal): Promise<unknown>
}

/** Everything that an opponent may see of one puzzle. */
export interface Case {
  symptom: Symptom
  tools: EvidenceTool[]
}

export interface OpenCase extends Case {
  /** Without culprits where they are unknown. Never shown to the opponent. */
  key: AnswerKey
  close(): Promise<void>
}

/** The only kind of error whose message reaches an opponent. Any other may hold a path or a query. */
export class ToolError extends Error {
  readonly status: number
  readonly retryAfterS: number | undefined

  constructor(message: string, status = 500, retryAfterS?: number) {
    super(message)
    this.status = status
    this.retryAfterS = retryAfterS
  }
}
