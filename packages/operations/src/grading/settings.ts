import { type Criteria, rulesSettings } from '@stumper/analysis'
import { setting, settingsOfSystem, systemSettings } from '@stumper/runtime'
import { currentGrade, type Puzzle } from '@stumper/shared'
import { z } from 'zod'
/** Everything that a verdict or a grade depends on, besides the log. */
export const gradingSettings = z.object({
  ...systemSettings.shape,
  ...rulesSettings.shape,
  STUMPER_JUDGE: setting
    .list()
    .describe('Opponents that decide `hard`, the preferred first. Others follow by name, and the panel comes last.'),
})
export type GradingSettings = z.infer<typeof gradingSettings>

/** A command that names no judge leaves the choice as it was made for the puzzle's latest grade. */
export function keepingJudge(settings: GradingSettings, puzzle: Puzzle): GradingSettings {
  if (settings.STUMPER_JUDGE.length > 0) return settings
  return { ...settings, STUMPER_JUDGE: currentGrade(puzzle)?.scores.map((score) => score.opponent) ?? [] }
}

export function criteriaOf(settings: GradingSettings, system: string): Criteria {
  const { entrance } = settingsOfSystem(settings, system)
  return { rules: settings.STUMPER_RULES, entrance, judges: settings.STUMPER_JUDGE }
}
