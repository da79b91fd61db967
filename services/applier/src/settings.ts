import { aegisSettings, submitSettings } from '@stumper/aegis'
import { ruleSettings } from '@stumper/planning'
import { serviceSettings, setting } from '@stumper/runtime'
import { z } from 'zod'
import { directSettings } from './direct/index.ts'
import { probeSettings } from './probes/index.ts'

export const applierSettings = z.object({
  ...serviceSettings.shape,
  ...aegisSettings.shape,
  ...submitSettings.shape,
  ...probeSettings.shape,
  ...directSettings.shape,
  STUMPER_SLOTS: setting.count(10).describe('Puzzles that one applier replica has in flight.'),
  STUMPER_MAX_IN_FLIGHT: setting
    .count(0, 0)
    .describe('A limit on puzzles in flight across all campaigns, shared fairly among them. 0 sets none.'),
  STUMPER_NAMESPACE_MODE: z
    .enum(['named', 'auto'])
    .default('named')
    .describe("`named` claims a namespace from the pool. `auto` leaves it to aegis's `auto_allocate`."),
  STUMPER_EXACT_POINTS: ruleSettings.shape.STUMPER_EXACT_POINTS,
  STUMPER_POLL_S: setting.period(5).describe('Time between two looks at a running trace.'),
  STUMPER_LEASE_S: setting.period(15).describe('How long an applier may be silent before its puzzles are taken over.'),
  STUMPER_SUBMIT_RETRY_S: setting
    .period(7)
    .describe('First wait after a submit was put off. It doubles up to 8 times that.'),
  STUMPER_SUBMIT_DEADLINE_S: setting
    .seconds(900)
    .describe('How long a platform may put submits off before a puzzle is given up.'),
  STUMPER_ADOPT_DEADLINE_S: setting.seconds(180).describe('How long to search for a submission whose reply was lost.'),
  STUMPER_FAULT_DEADLINE_S: setting.seconds(780).describe('How long a fault may run before its trace counts as stuck.'),
  STUMPER_TRACE_DEADLINE_S: setting
    .seconds(5400)
    .describe('How long a whole trace may take, restart and build included.'),
})
export type ApplierSettings = z.infer<typeof applierSettings>
