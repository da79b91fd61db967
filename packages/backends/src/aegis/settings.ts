import { aegisSettings, submitSettings } from '@stumper/aegis/settings'
import { kubernetesSettings } from '@stumper/cluster'
import { ruleSettings } from '@stumper/planning'
import { settingsOfSystem, systemSettings } from '@stumper/runtime'
import { z } from 'zod'

export const ownAegisSettings = z.object({
  ...aegisSettings.shape,
  ...submitSettings.shape,
  STUMPER_NAMESPACE_MODE: z
    .enum(['named', 'auto'])
    .default('named')
    .describe("`named` claims a namespace from the pool. `auto` leaves it to aegis's `auto_allocate`."),
  STUMPER_EXACT_POINTS: ruleSettings.shape.STUMPER_EXACT_POINTS,
})

export const aegisBackendSettings = z.object({
  ...ownAegisSettings.shape,
  ...systemSettings.shape,
  ...kubernetesSettings.shape,
})
export type AegisBackendSettings = z.infer<typeof aegisBackendSettings>

export function poolOf(settings: AegisBackendSettings, system: string): string[] {
  return Array.from({ length: settingsOfSystem(settings, system).pool_size }, (_, slot) => `${system}${slot}`)
}
