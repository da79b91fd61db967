import { operations } from '@stumper/operations/table'
import { idSchema } from '@stumper/shared'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { repeated, serverOptions, stateOptions } from '../session/options.ts'
import { instant, opponentOptions, roundRange, systemCommand } from './flags.ts'

function puzzleIds(text: string, earlier: string[] = []): string[] {
  const ids = text
    .toLowerCase()
    .split(',')
    .map((id) => id.trim())
    .filter(Boolean)
  if (ids.length > 0 && ids.every((id) => idSchema.safeParse(id).success)) return [...earlier, ...ids]
  throw new InvalidArgumentError("A puzzle's id reads like r3p1.")
}

function puzzlesCommand(program: Command, name: string, description: string): Command {
  return systemCommand(program, name, description)
    .argument('[puzzles...]', 'only these puzzles, such as r3p1', puzzleIds)
    .option('--rounds <range>', 'only these rounds: 7, 3-9 or 12-', roundRange)
}

function criteriaOptions(command: Command): Command {
  return command
    .option('--rules <json>', 'grade by these thresholds, and the defaults for the rest (default: STUMPER_RULES)')
    .option('--entrance <service>', 'judge the SLO at this service (default: STUMPER_ENTRANCE)')
    .option('--judge <name>', 'let this opponent decide which puzzles are hard (default: STUMPER_JUDGE)')
}

export function addReplayCommands(program: Command): void {
  const load = () => import('../replay/replay.ts')
  const replayCommand = (name: 'regrade' | 'reverify' | 'exclude'): Command =>
    serverOptions(puzzlesCommand(program, name, operations[name].summary))
      .option('--dry-run', 'print what would change, and write nothing')
      .action(async (system, puzzles, flags) => (await load()).replay(name, system, puzzles, flags))
  criteriaOptions(replayCommand('regrade'))
  const source = 'where to read (default: ClickHouse while it has the spans, then the datapack)'
  criteriaOptions(replayCommand('reverify'))
    .option('--all', 'every puzzle whose fault ran, not only the inconclusive ones')
    .addOption(new Option('--source <source>', source).choices(['clickhouse', 'datapack']))
  replayCommand('exclude')
    .option('--since <time>', 'puzzles that ran at or after this time, in UTC unless it has a zone', instant)
    .option('--until <time>', 'puzzles that ran before this time', instant)
    .option('--reason <text>', 'kept in the log')
    .option('--undo', 'put them back')

  const ask = puzzlesCommand(program, 'ask', "put a system's past valid puzzles to opponents, and grade the answers")
  opponentOptions(stateOptions(ask))
    .option('--algorithm <name>', "one of aegis's RCA algorithms; may be repeated", repeated)
    .option('--again', 'also ask commands that have answered before')
    .action(async (system, puzzles, flags) => (await load()).askPuzzles(system, puzzles, flags))
  serverOptions(systemCommand(program, 'calibration', operations.calibration.summary)).action(async (system, flags) =>
    (await load()).reportCalibration(system, flags),
  )
}
