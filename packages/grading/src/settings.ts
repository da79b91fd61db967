import { submitSettings } from '@stumper/aegis'
import { rulesSettings } from '@stumper/analysis'
import { type Opponent, parseOpponents, requireProgram } from '@stumper/opponents'
import { setting, systemSettings } from '@stumper/runtime'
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

export const opponentSettings = z.object({
  STUMPER_OPPONENTS: setting
    .text()
    .transform((text) => text.split(/\s*[\r\n]\s*/))
    .default([])
    .describe('Commands that solve each valid puzzle, one `name=command` a line. `example` is the one that ships.'),
  STUMPER_OPPONENT_ENV: setting
    .list()
    .describe("Names of the variables that opponents are handed, such as a model's key."),
  STUMPER_OPPONENT_TIMEOUT_S: setting.period(600).describe('How long a command may take over one puzzle.'),
  ...submitSettings.shape,
  STUMPER_LATER_ALGORITHMS: setting.list().describe("aegis's RCA algorithms to run on each valid puzzle's datapack."),
  STUMPER_ALGORITHM_POLL_S: setting.period(15).describe("The wait between looks at aegis's algorithms."),
  STUMPER_ALGORITHM_DEADLINE_S: setting
    .seconds(3600)
    .describe('How long an algorithm may take, or the evidence for a command may stay out of reach.'),
})
export type OpponentSettings = z.infer<typeof opponentSettings>

export function opponentsOf(settings: OpponentSettings): Opponent[] {
  const opponents = parseOpponents(settings.STUMPER_OPPONENTS, settings.STUMPER_OPPONENT_ENV)
  for (const opponent of opponents) requireProgram(opponent)
  return opponents
}
