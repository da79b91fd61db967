import { type Command, Option } from 'commander'
import { serverOptions, wholeNumber } from '../session/options.ts'
import { opponentOptions } from './flags.ts'

const splitOption = (): Option =>
  new Option('--split <split>', "only this split of an export's puzzles").choices(['dev', 'test', 'spare'])

/** Commands that work on an export's files. */
export function addScoringCommands(program: Command): void {
  opponentOptions(program.command('solve'))
    .description('run opponents on datapacks or an export, and score them; needs no server')
    .argument('<paths...>', 'datapacks, as folders or zips, or folders that stumper export --datapacks wrote')
    .option('--save <file>', 'write the answers as JSON lines, for score, compare and import')
    .option('--resume', 'go on with that file: keep its answers, and try its crashes again')
    .option('--runs <n>', 'attempts at each puzzle, for an agent that varies', wholeNumber(1, 100), 1)
    .addOption(splitOption())
    .option('--json', 'write JSON lines')
    .action(async (paths, flags) => (await import('../scoring/solve.ts')).solve(paths, flags))
  program
    .command('score')
    .description('score files of answers against an export; needs no server')
    .argument('<export>', 'a folder that stumper export wrote')
    .argument('<answers...>', 'CSV, JSON or JSON Lines')
    .addOption(splitOption())
    .option('--wrong', "show each wrong answer with the true cause, the opponent's calls and the solution")
    .option('--json', 'a JSON line for each opponent')
    .action(async (folder, files, flags) => (await import('../scoring/score.ts')).scoreAnswers(folder, files, flags))
  serverOptions(program.command('compare'))
    .description('say whether an agent got better, or compare two experiment reports; exits with 1 for a drop')
    .argument('<inputs...>', 'EXPORT OLD.jsonl NEW.jsonl, or SYSTEM mine@1 mine@2, or OLD-REPORT NEW-REPORT')
    .addOption(splitOption())
    .option(
      '--tolerance <points>',
      'for reports: let a drop of up to this many percentage points pass (default: 0)',
      wholeNumber(0, 100),
    )
    .option('--json', 'write JSON lines')
    .action(async (inputs, flags) => {
      process.exitCode = await (await import('../scoring/compare.ts')).compare(inputs, flags)
    })
  program
    .command('audit')
    .description("count an export's puzzles that fall to a shortcut or a guess; needs no server")
    .argument('<export>', 'a folder that stumper export --datapacks wrote')
    .option('--json', 'write JSON lines')
    .action(async (folder, flags) => (await import('../scoring/audit.ts')).auditExport(folder, flags))
  program
    .command('evidence')
    .description("serve one puzzle's evidence tools until stopped, and print their addresses as a JSON line")
    .argument('<path>', 'an export, or a datapack')
    .argument('[id]', "the export's puzzle")
    .action(async (path, id) => (await import('../scoring/evidence.ts')).serveEvidence(path, id))
}
