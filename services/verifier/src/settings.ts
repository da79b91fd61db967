import { rulesSettings } from '@stumper/analysis'
import { serviceSettings, workerSettings } from '@stumper/runtime'
import { sourceSettings } from '@stumper/telemetry'
import type { z } from 'zod'

export const verifierSettings = serviceSettings.extend({
  ...sourceSettings.shape,
  ...rulesSettings.shape,
  ...workerSettings.shape,
})
export type VerifierSettings = z.infer<typeof verifierSettings>
