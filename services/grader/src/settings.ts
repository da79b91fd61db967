import { gradingSettings } from '@stumper/operations/grading'
import { opponentSettings } from '@stumper/opponents'
import { serviceSettings, workerSettings } from '@stumper/runtime'
import { sourceSettings } from '@stumper/telemetry'
import type { z } from 'zod'

export const graderSettings = serviceSettings.extend({
  ...gradingSettings.shape,
  ...opponentSettings.shape,
  ...sourceSettings.shape,
  ...workerSettings.shape,
})
export type GraderSettings = z.infer<typeof graderSettings>
