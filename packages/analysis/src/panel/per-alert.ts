import type { Alert } from '../diagnosis/alerts.ts'
import { addedOwnErrors, addedSelfMs, callsPerSpan } from '../diagnosis/changes.ts'
import { isShadow, type Step, sumOf } from '../steps.ts'
import { calleeOf } from './costs.ts'
import { addScore, type RcaMethod } from './scene.ts'

/** The steps that a request waits for, and how often it runs each. */
function awaitedBy({ step: root }: Alert): Map<Step, number> {
  const runs = new Map([[root, 1]])
  for (const [step, times] of runs)
    for (const hop of step.children)
      if (hop.to.op.kind !== 'consumer' && !runs.has(hop.to)) runs.set(hop.to, times * callsPerSpan(hop, 'after'))
  return runs
}

/** What begins in each service, for one request of the alert: milliseconds, or failures. */
function harmBy(alert: Alert): Map<string, number> {
  const harm = new Map<string, number>()
  for (const [step, times] of awaitedBy(alert)) {
    const each = alert.kind === 'slow' ? addedSelfMs(step) : addedOwnErrors(step) / (step.after?.count || 1)
    if (!isShadow(step)) addScore(harm, calleeOf(step), times * each)
  }
  return harm
}

/** A service's largest share of any one alert's harm, so that a busy service does not drown out a quiet one. */
export const perAlert: RcaMethod = ({ alerts }) => {
  const scores = new Map<string, number>()
  for (const harm of alerts.map(harmBy)) {
    const total = sumOf([...harm.values()], (part) => part) || 1
    for (const [service, part] of harm) scores.set(service, Math.max(scores.get(service) ?? 0, part / total))
  }
  return scores
}
