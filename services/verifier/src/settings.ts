import { rulesSettings } from '@stumper/analysis'
import { serviceSettings, setting } from '@stumper/runtime'
import { sourceSettings } from '@stumper/telemetry'
import type { z } from 'zod'

export const verifierSettings = serviceSettings.extend({
  ...sourceSettings.shape,
  ...rulesSettings.shape,
  STUMPER_VERIFY_CONCURRENCY: setting.count(2).describe('Puzzles that one verifier reads at once.'),
  STUMPER_TELEMETRY_POLL_S: setting
    .seconds(10)
    .describe('The wait between looks for telemetry that is late or out of reach.'),
  STUMPER_TELEMETRY_DEADLINE_S: setting
    .seconds(360)
    .describe("How long after a puzzle's end its spans may still arrive. Then it is verified on what there is."),
  STUMPER_VERIFY_DEADLINE_S: setting
    .seconds(1200)
    .describe('How long ClickHouse or aegis may stay out of reach before a puzzle is inconclusive.'),
})
export type VerifierSettings = z.infer<typeof verifierSettings>
