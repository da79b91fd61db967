import type { ExcludeOptions, ReverifyOptions } from '@stumper/operations'
import { idSchema } from '@stumper/shared'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { serverOption } from '../console/options.ts'
import {
  type CampaignFlags,
  campaignCommand,
  instant,
  type OpponentFlags,
  opponentEnv,
  opponentOptions,
  repeated,
  roundsOption,
} from '../replay/flags.ts'
import type { SolveFlags } from '../replay/solve.ts'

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
  return roundsOption(campaignCommand(program, name, description)).argument(
    '[puzzles...]',
    'only these puzzles, such as r3p1',
    puzzleIds,
  )
}

function replayCommand(program: Command, name: string, description: string): Command {
  return serverOption(puzzlesCommand(program, name, description)).option(
    '--dry-run',
    'print what would change, and write nothing',
  )
}

function addReplay(program: Command): void {
  replayCommand(program, 'regrade', 'replay graded puzzles through the current rules, from the log alone')
    .option('--judge <name>', 'let this opponent decide which puzzles are hard')
    .action(async (system: string, puzzles: string[], flags: CampaignFlags & { judge?: string }) => {
      const { replay } = await import('../replay/replay.ts')
      await replay('regrade', system, { ...flags, puzzles })
    })

  replayCommand(
    program,
    'reverify',
    "rebuild inconclusive puzzles' profiles from their telemetry, and grade them again",
  )
    .option('--all', 'every puzzle whose fault ran, not only the inconclusive ones')
    .addOption(
      new Option(
        '--source <source>',
        'where to read (default: ClickHouse while it has the spans, then the datapack)',
      ).choices(['clickhouse', 'datapack']),
    )
    .action(async (system: string, puzzles: string[], flags: CampaignFlags & ReverifyOptions) => {
      const { replay } = await import('../replay/replay.ts')
      await replay('reverify', system, { ...flags, puzzles })
    })

  replayCommand(program, 'exclude', 'take puzzles out of learning and exports, or put them back')
    .option('--since <time>', 'puzzles that ran at or after this time, in UTC unless it has a zone', instant)
    .option('--until <time>', 'puzzles that ran before this time', instant)
    .option('--reason <text>', 'kept in the log')
    .option('--undo', 'put them back')
    .action(async (system: string, puzzles: string[], flags: CampaignFlags & ExcludeOptions) => {
      const { replay } = await import('../replay/replay.ts')
      await replay('exclude', system, { ...flags, puzzles })
    })
}

function addOpponents(program: Command): void {
  opponentOptions(program.command('solve'))
    .description('run opponents on datapacks or an export, and score them; needs no server')
    .argument('<paths...>', 'datapacks, as folders or zips, or folders that stumper export --datapacks wrote')
    .option('--save <file>', 'also write the answers as JSON lines, for stumper import')
    .option('--json', 'write JSON lines')
    .action(async (paths: string[], flags: SolveFlags) => (await import('../replay/solve.ts')).solve(paths, flags))

  opponentOptions(
    puzzlesCommand(program, 'ask', "put a system's past valid puzzles to opponents, and grade the answers"),
  )
    .option('--algorithm <name>', "one of aegis's RCA algorithms; may be repeated", repeated)
    .option('--again', 'also ask commands that have answered before')
    .action(
      async (
        system: string,
        puzzles: string[],
        flags: CampaignFlags & OpponentFlags & { algorithm?: string[]; again?: boolean },
      ) => {
        const { askPuzzles } = await import('../replay/ask.ts')
        const named = {
          ...opponentEnv(flags),
          ...(flags.algorithm && { STUMPER_LATER_ALGORITHMS: flags.algorithm.join(',') }),
        }
        await askPuzzles(system, { ...flags, puzzles, again: flags.again ?? false, atOnce: flags.jobs }, named)
      },
    )

  campaignCommand(
    program,
    'calibration',
    "compare estimated difficulty with opponents' real answers, by family",
  ).action(async (system: string, flags: CampaignFlags) =>
    (await import('../replay/calibration.ts')).reportCalibration(system, flags),
  )
}

export function addReplayCommands(program: Command): void {
  addReplay(program)
  addOpponents(program)
}
