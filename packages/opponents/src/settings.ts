import { submitSettings } from '@stumper/aegis'
import { setting, timeSettings } from '@stumper/runtime'
import { z } from 'zod'
import { type Opponent, parseOpponents, requireProgram } from './opponent.ts'

export const opponentSettings = z.object({
  ...timeSettings.shape,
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
})
export type OpponentSettings = z.infer<typeof opponentSettings>

export function opponentsOf(settings: OpponentSettings): Opponent[] {
  const opponents = parseOpponents(settings.STUMPER_OPPONENTS, settings.STUMPER_OPPONENT_ENV)
  for (const opponent of opponents) requireProgram(opponent)
  return opponents
}
