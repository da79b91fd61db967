import { basisOf, type Calibration } from '@stumper/analysis'
import { type Grading, gradeIfDue } from '@stumper/operations/grading'
import type { EventLog, Logger, View } from '@stumper/runtime'
import type { PuzzleRef } from '@stumper/shared'
import type { GraderMetrics } from './metrics.ts'
import type { GraderSettings } from './settings.ts'

export interface Grader {
  log: EventLog
  settings: GraderSettings
  calibration: View<Calibration>
  metrics: GraderMetrics
  /** Deadlines leave out the time before this, when the services may all have been down. */
  startedMs: number
  signal: AbortSignal
}

/** True when it wrote a revision. */
export async function grade(
  grader: Grader,
  ref: PuzzleRef,
  logger: Logger,
  isDue?: Grading['isDue'],
): Promise<boolean> {
  const { log, settings, calibration, metrics } = grader
  const written = await gradeIfDue(log, ref, {
    settings,
    basisOf: (family) => basisOf(calibration.get(ref.system), family, settings.STUMPER_JUDGE),
    isDue,
  })
  if (!written) return false
  const { outcome, hard, hard_by } = written
  metrics.grades.inc({ system: ref.system, outcome, hard: String(hard) })
  logger.info({ outcome, hard, hard_by }, 'graded')
  return true
}
