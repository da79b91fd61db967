import { difficultySchema, outcomeSchema } from '@stumper/shared'
import { type Command, InvalidArgumentError, Option } from 'commander'
import type { ExportFlags } from '../archive/export.ts'
import type { ImportFlags } from '../archive/import.ts'
import { type StateOptions, serverOptions, stateOptions } from '../session/options.ts'
import { systemCommand } from './flags.ts'

/** Parses a flag that takes several values, by commas or by repeating it. */
function someOf<Name extends string>(names: readonly Name[]): (text: string, earlier?: Name[]) => Name[] {
  return (text, earlier = []) => {
    const chosen = text
      .toLowerCase()
      .split(',')
      .map((word) => names.filter((name) => [name, 'all'].includes(word.trim())))
    if (chosen.some((matches) => matches.length === 0))
      throw new InvalidArgumentError(`Choose from ${names.join(', ')} or all.`)
    return [...new Set([...earlier, ...chosen.flat()])]
  }
}

export function addArchiveCommands(program: Command): void {
  serverOptions(
    systemCommand(program, 'import', "take in a directory of the playbook's loop, opponents' answers, or a saved log"),
  )
    .argument(
      '[paths...]',
      "directories, round files, answers (CSV, JSON, JSON Lines) or logs (default: the system's state directory)",
    )
    .option('--opponent <name>', 'whose answers these are, where a row does not say')
    .option('--opponent-version <version>', "that opponent's version, where a row does not say")
    .option('--undo', 'take back the answers that importing these files added')
    .option('--same-log', "vouch that answers by ids such as r1p1 are this log's, though they do not fit its puzzles")
    .option('--dry-run', 'print what would be imported, and write nothing')
    .action(async (system: string, paths: string[], flags: ImportFlags) => {
      process.exitCode = await (await import('../archive/import.ts')).importPaths(system, paths, flags)
    })

  stateOptions(
    systemCommand(program, 'recover', 'go on with what is left of a damaged log, injecting nothing again'),
  ).action(async (system: string, flags: StateOptions) =>
    (await import('../archive/recover.ts')).recoverLog(system, flags),
  )

  const ofBenchmark = ['out', 'format', 'outcome', 'difficulty', 'hard', 'datapacks', 'license']
  serverOptions(systemCommand(program, 'export', 'write the puzzles as a benchmark, or save the whole log'))
    .option('--out <dir>', 'an empty folder, or an earlier export (default: ./<system>-benchmark)')
    .addOption(
      new Option('--format <format>', 'of the questions and the answers').choices(['jsonl', 'csv']).default('jsonl'),
    )
    .option(
      '--outcome <outcomes>',
      'only these outcomes, comma-separated, or all (default: valid)',
      someOf(outcomeSchema.options),
    )
    .option('--difficulty <levels>', 'only these of low, medium and high', someOf(difficultySchema.options))
    .option('--hard', 'only puzzles that stumped their judge')
    .option('--datapacks', "add each puzzle's datapack, from aegis or else from ClickHouse; run it again to resume")
    .option('--license <name>', 'the licence for the data card, such as CC-BY-4.0')
    .option('--replace', 'let it delete or overwrite what an earlier export holds and this one lacks')
    .addOption(
      new Option('--log <file>', 'save the whole log with its profiles instead; .gz compresses it').conflicts(
        ofBenchmark,
      ),
    )
    .action(async (system: string, flags: ExportFlags) => {
      process.exitCode = await (await import('../archive/export.ts')).exportSystem(system, flags)
    })
}
