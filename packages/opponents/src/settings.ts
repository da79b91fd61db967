import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { submitSettings } from '@stumper/aegis'
import { setting, timeSettings } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { z } from 'zod'
import { type Opponent, parseOpponents, requireProgram } from './opponent.ts'

export const opponentSettings = z.object({
  ...timeSettings.shape,
  STUMPER_OPPONENTS: setting
    .text()
    .transform((text) => text.split(/\s*[\r\n]\s*/))
    .default([])
    .describe(
      'Commands that solve each valid puzzle, one `name=command` a line. `example` is the one that ships, and `model:NAME` a language model.',
    ),
  STUMPER_OPPONENT_ENV: setting
    .list()
    .describe("Names of the variables that opponents are handed, such as a model's key."),
  STUMPER_OPPONENT_PATHS: setting
    .list()
    .describe("Files and folders that opponents may read besides their own program, such as a model's weights."),
  STUMPER_OPPONENT_UNCONFINED: setting.flag().describe('Runs opponents without confinement, and marks their scores.'),
  STUMPER_OPPONENT_TIMEOUT_S: setting.period(600).describe('How long a command may take over one puzzle.'),
  ...submitSettings.shape,
  STUMPER_LATER_ALGORITHMS: setting.list().describe("aegis's RCA algorithms to run on each valid puzzle's datapack."),
})
export type OpponentSettings = z.infer<typeof opponentSettings>

export function confinementOf(settings: OpponentSettings): Pick<Opponent, 'paths' | 'unconfined'> {
  const paths = settings.STUMPER_OPPONENT_PATHS.map((path) => resolve(path))
  const missing = paths.find((path) => !existsSync(path))
  if (missing) throw new BadInput(`Opponents cannot be shown ${missing}: there is no such file or folder.`)
  return { paths, unconfined: settings.STUMPER_OPPONENT_UNCONFINED }
}

export function opponentsOf(settings: OpponentSettings): Opponent[] {
  const opponents = parseOpponents(settings.STUMPER_OPPONENTS, settings.STUMPER_OPPONENT_ENV).map((opponent) => ({
    ...opponent,
    ...confinementOf(settings),
  }))
  for (const opponent of opponents) requireProgram(opponent)
  return opponents
}
