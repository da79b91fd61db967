import { defaultRules, rulesSettings } from '@stumper/analysis'
import { type Environment, loadSettings, setting, settingsOfSystem, systemSettings } from '@stumper/runtime'
import type { Criteria } from '@stumper/shared'
import { z } from 'zod'

/** What a new campaign records as its criteria. */
export const gradingSettings = z.object({
  ...systemSettings.shape,
  ...rulesSettings.shape,
  STUMPER_JUDGE: setting
    .list()
    .describe('Opponents that decide `hard`, the preferred first. Others follow by name, and the panel comes last.'),
})

/** Only what the settings name, so that laid over recorded criteria it changes nothing else. */
export function askedCriteria(env: Environment, system: string): Partial<Criteria> {
  const settings = loadSettings(gradingSettings, env)
  const { entrance } = settingsOfSystem(settings, system)
  return {
    ...(env.STUMPER_RULES?.trim() && { rules: settings.STUMPER_RULES }),
    ...(entrance && { entrance }),
    ...(settings.STUMPER_JUDGE.length > 0 && { judges: settings.STUMPER_JUDGE }),
  }
}

export function criteriaOfSettings(env: Environment, system: string): Criteria {
  return { rules: defaultRules, judges: [], ...askedCriteria(env, system) }
}
