import { maxKOuter } from '@stumper/shared'
import type { Command } from 'commander'
import {
  backendOption,
  platformOptions,
  repeated,
  serverOptions,
  stateOptions,
  systemFileOption,
  wholeNumber,
} from '../session/options.ts'
import { allowPathOption, unconfinedOption } from './flags.ts'

export function addExperimentCommands(program: Command): void {
  program
    .command('validate')
    .description('check experiment, guard and system files, and run nothing')
    .argument('<paths...>', 'files or folders')
    .addOption(backendOption("in place of each file's own"))
    .option('--json', 'a JSON line for each problem, and a summary')
    .action(async (paths, options) => {
      process.exitCode = await (await import('../experiments/validate.ts')).validateCommand(paths, options)
    })

  const experiment = program
    .command('experiment')
    .description('run experiment files, or write one from a puzzle or a manifest')
  platformOptions(stateOptions(experiment.command('run')))
    .description('run experiments; exits with 0 if all held, 1 for a weakness, 2 if inconclusive')
    .argument('<paths...>', 'files or folders')
    .option('--runs <n>', "repetitions of each experiment (default: the file's runs, or 1)", wholeNumber(1, 1000))
    .option('--report <file>', 'write the JSON report, or JUnit if the name ends in .xml')
    .option('--junit <file>', 'write JUnit XML')
    .option('--traces', "put each run's traces in the report")
    .addOption(backendOption("in place of each file's own"))
    .addOption(systemFileOption())
    .option(
      '--opponent <name[=command]>',
      "only this one of the file's opponents, or a command in their place; may be repeated",
      repeated,
    )
    .option('--pass-env <name>', 'one more variable for the opponents to inherit; may be repeated', repeated)
    .addOption(allowPathOption())
    .addOption(unconfinedOption())
    .option(
      '--parallel <n>',
      'runs at once (default: 4, or 1 with an opponent or a live probe)',
      wholeNumber(1, maxKOuter),
    )
    .option('--dry-run', 'print the chaos resources or aegis specs, and inject nothing')
    .option('--json', 'a JSON line for each result')
    .action(async (paths, options) => {
      process.exitCode = await (await import('../experiments/run.ts')).runExperiments(paths, options)
    })

  experiment
    .command('import')
    .description(
      'write a Litmus ChaosEngine or a Chaos Mesh manifest as an experiment; exits with 1 if that needs more',
    )
    .argument('<file>', 'a YAML or JSON file of the engine')
    .option('--system <name>', "the system to fault (default: the manifest's namespace without its number)")
    .option('--out <file>', 'a new .yaml file (default: standard output)')
    .action(async (file, options) => {
      process.exitCode = await (await import('../experiments/import.ts')).importExperiments(file, options)
    })

  serverOptions(experiment.command('export'))
    .description("write a campaign's puzzle as an experiment that expects the same result")
    .argument('<system>')
    .argument('<puzzle>', 'its id, such as r3p1')
    .option('--out <file>', 'a new .yaml or .json file (default: YAML on standard output)')
    .action(async (system, puzzle, options) =>
      (await import('../experiments/export.ts')).exportPuzzle(system, puzzle, options),
    )
}
