import type { Slo } from '@stumper/shared'
import { entranceSteps, type SystemHint } from '../entrance.ts'
import { operationLabel } from '../operation.ts'
import { harmTo, sloHeadroomMs } from '../slo.ts'
import type { Step } from '../steps.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import { addedErrors, addedMeanMs } from './changes.ts'

export type HarmKind = 'slow' | 'failing'

/** One way in which an endpoint broke its SLO. */
export interface Alert {
  step: Step
  kind: HarmKind
  /** The requests that it harmed. */
  requests: number
  /** The harm, as a multiple of what would break the SLO by itself. */
  excess: number
}

/** The worst first. An endpoint that only vanished has no harm to follow. */
export function alertsOf({ comparison, rules }: Symptoms, hint: SystemHint, slo: Slo): Alert[] {
  const breached = new Set(slo.breaches.map(({ endpoint }) => endpoint))
  return entranceSteps(comparison, hint)
    .filter((step) => breached.has(operationLabel(step.op)))
    .flatMap((step) => {
      const excess = {
        // Half of the requests that use up their headroom are a clear breach.
        slow: addedMeanMs(step) / (sloHeadroomMs(step.before ?? step.op, rules) / 2),
        failing: addedErrors(step) / Math.max(3, 2 * rules.slo_failed_share * (step.after?.count ?? 0)),
      }
      const results = harmTo([step], rules)
      return (['slow', 'failing'] as const)
        .filter((kind) => results[kind].p <= rules.suggestive)
        .map((kind) => ({ step, kind, requests: results[kind].affected, excess: excess[kind] }))
    })
    .sort((a, b) => b.requests - a.requests)
}
