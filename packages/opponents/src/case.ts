import type { Slo, Windows } from '@stumper/shared'
import type { z } from 'zod'
import { namesTooling } from './disclosure.ts'

/** What an on-call engineer would be paged with. All of it is measured without sight of the fault. */
export interface Symptom {
  summary: string
  /** The entrance endpoints that broke the SLO. */
  alerts: { service: string; endpoint: string; evidence: string }[]
  windows: Windows
}

export function symptomOf(slo: Slo, windows: Windows): Symptom {
  const what = slo.impact === 'violated' ? 'The SLO broke at the entrance' : 'Something may have gone wrong'
  return {
    summary: `${what} during the abnormal window. Name the service that is the root cause.`,
    alerts: slo.breaches.filter((breach) => !namesTooling(JSON.stringify(breach))),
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
  /** For each leaf that landed, the services that count. Empty when unknown. Never shown to the opponent. */
  culprits: string[][]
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
