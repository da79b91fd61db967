import { backendSettings } from '@stumper/backends'
import { serviceSettings, setting } from '@stumper/runtime'
import { z } from 'zod'
import { probeSettings } from './probes/index.ts'

export const applierSettings = z.object({
  ...serviceSettings.shape,
  ...backendSettings.shape,
  ...probeSettings.shape,
  STUMPER_SLOTS: setting.count(10).describe('Puzzles that one applier replica has in flight.'),
  STUMPER_MAX_IN_FLIGHT: setting
    .count(0, 0)
    .describe('A limit on puzzles in flight across all campaigns, shared fairly among them. 0 sets none.'),
})
export type ApplierSettings = z.infer<typeof applierSettings>
