import { setting } from '@stumper/runtime'
import { z } from 'zod'

/** The waits that the applier and an injector share. */
export const followSettings = z.object({
  STUMPER_POLL_S: setting.period(5).describe('Time between two looks at a running trace.'),
  STUMPER_ADOPT_DEADLINE_S: setting.seconds(180).describe('How long to search for a submission whose reply was lost.'),
  STUMPER_FAULT_DEADLINE_S: setting.seconds(780).describe('How long a fault may run before its trace counts as stuck.'),
  STUMPER_TRACE_DEADLINE_S: setting
    .seconds(5400)
    .describe('How long a whole trace may take, restart and build included.'),
})
