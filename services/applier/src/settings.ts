import { backendSettings, followSettings } from '@stumper/backends'
import { serviceSettings, setting } from '@stumper/runtime'
import { z } from 'zod'
import { probeSettings } from './probes/index.ts'

export const applierSettings = z.object({
  ...serviceSettings.shape,
  ...backendSettings.shape,
  ...followSettings.shape,
  ...probeSettings.shape,
  STUMPER_SLOTS: setting.count(10).describe('Puzzles that one applier replica has in flight.'),
  STUMPER_MAX_IN_FLIGHT: setting
    .count(0, 0)
    .describe('A limit on puzzles in flight across all campaigns, shared fairly among them. 0 sets none.'),
  STUMPER_LEASE_S: setting.period(15).describe('How long an applier may be silent before its puzzles are taken over.'),
  STUMPER_SUBMIT_RETRY_S: setting
    .period(7)
    .describe('First wait after a submit was put off. It doubles up to 8 times that.'),
  STUMPER_SUBMIT_DEADLINE_S: setting
    .seconds(900)
    .describe('How long a platform may put submits off before a puzzle is given up.'),
})
export type ApplierSettings = z.infer<typeof applierSettings>
