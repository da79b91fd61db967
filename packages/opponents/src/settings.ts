import { submitSettings } from '@stumper/aegis'
import { setting } from '@stumper/runtime'
import { z } from 'zod'
import { type Opponent, parseOpponents, requireProgram } from './opponent.ts'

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
