import type { Calibration } from '@stumper/analysis'
import { criteriaOfSettings, type Grading, gradeIfDue } from '@stumper/operations/grading'
import type { Environment, EventLog, Logger, Systems, View } from '@stumper/runtime'
import type { PuzzleRef } from '@stumper/shared'
import { type Criteria, campaignOf } from '@stumper/shared'
import type { GraderMetrics } from './metrics.ts'
import type { GraderSettings } from './settings.ts'

export interface Grader {
  log: EventLog
  systems: Systems
  env: Environment
  settings: GraderSettings
  calibration: View<Calibration>
  metrics: GraderMetrics
  /** Deadlines leave out the time before this, when the services may all have been down. */
  startedMs: number
  signal: AbortSignal
}

/** The campaign's criteria. One that was started with none takes this service's settings. */
export function fallbackFor({ systems, env }: Grader, { system, campaign }: PuzzleRef): Criteria {
  return campaignOf(systems.get(system), campaign)?.config.criteria ?? criteriaOfSettings(env, system)
}

/** True when it wrote a revision. */
export async function gradeDue(
  grader: Grader,
  ref: PuzzleRef,
  logger: Logger,
  isDue?: Grading['isDue'],
): Promise<boolean> {
  const { log, calibration, metrics } = grader
  const grading = { fallback: fallbackFor(grader, ref), calibration: calibration.get(ref.system), isDue }
  const written = await gradeIfDue(log, ref, grading)
  if (!written) return false
  const { outcome, hard, hard_by } = written
  metrics.grades.inc({ system: ref.system, outcome, hard: String(hard) })
  logger.info({ outcome, hard, hard_by }, 'graded')
  return true
}
