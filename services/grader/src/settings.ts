import { gradingSettings } from '@stumper/operations/grading'
import { opponentSettings } from '@stumper/opponents'
import { serviceSettings, setting } from '@stumper/runtime'
import { sourceSettings } from '@stumper/telemetry'
import type { z } from 'zod'

export const graderSettings = serviceSettings.extend({
  ...gradingSettings.shape,
  ...opponentSettings.shape,
  ...sourceSettings.shape,
  STUMPER_OPPONENT_CONCURRENCY: setting.count(2).describe('Puzzles that one grader puts to its opponents at once.'),
  STUMPER_GRADE_DEADLINE_S: setting
    .seconds(1800)
    .describe('How long a finished puzzle may go without verdicts or a grade before it is graded inconclusive.'),
  STUMPER_SWEEP_S: setting.period(30).describe('The wait between looks for such puzzles.'),
})
export type GraderSettings = z.infer<typeof graderSettings>
