import { clusterSettings } from '@stumper/cluster'
import { setting } from '@stumper/runtime'
import { z } from 'zod'

export const directSettings = z.object({
  ...clusterSettings.shape,
  STUMPER_SETTLE_S: setting
    .seconds(60)
    .describe('How long a namespace rests after a direct fault, before its next normal window.'),
  STUMPER_REMOVE_DEADLINE_S: setting
    .seconds(120)
    .describe('How long a chaos resource may take to go, before its namespace is put in quarantine.'),
  STUMPER_KUBE_POLL_S: setting.seconds(1).describe("Time between two looks at a direct backend's resources."),
  STUMPER_ORPHAN_SWEEP_S: setting.seconds(300).describe('Time between two searches for resources that nobody follows.'),
  STUMPER_WATCH_QUIET_S: setting.seconds(15).describe('How long a watch may be silent before it is made anew.'),
})
export type DirectSettings = z.infer<typeof directSettings>
