import type { Command } from 'commander'
import { backendOption, capOptions, platformOptions, stateOptions, systemFileOption } from '../session/options.ts'
import { faultSpecs, systemCommand, timeWindow } from './flags.ts'

export function addCheckCommands(program: Command): void {
  program
    .command('grade')
    .summary('verify and grade datapacks on disk')
    .description(
      'Says whether each fault in a datapack landed, whether it broke the SLO, and how hard it is to find. Needs no cluster and no server.',
    )
    .argument('<datapack...>', 'folders or zip files, in the raw or the normalised layout')
    .option('--entrance <service>', 'the service that users reach first, where it is not known or inferred')
    .option('--json', 'write one JSON line for each datapack')
    .action(async (paths, options) => (await import('../grade/grade-datapacks.ts')).gradeDatapacks(paths, options))

  program
    .command('pack')
    .description('make a datapack from your own telemetry, for grade and solve')
    .argument(
      '<files...>',
      "OTLP as JSON, JSON Lines or protobuf, or Jaeger's JSON, gzipped or not; or an RCAEval case",
    )
    .option('--normal <start..end>', 'the healthy window, in epoch seconds or ISO times', timeWindow)
    .option('--abnormal <start..end>', 'the window of the incident', timeWindow)
    .option('--fault <fault>', 'what was injected, such as "PodKill app=cart"; may be repeated', faultSpecs)
    .option('--namespace <name>', 'take only this namespace')
    .requiredOption('--out <dir>', 'a new or empty folder')
    .option('--json', 'write a JSON line')
    .action(async (paths, options) => (await import('../grade/pack.ts')).pack(paths, options))

  program
    .command('faults')
    .description('List every fault with its family, backends and Linux mechanism, and the drills that stay manual.')
    .argument('[name]', 'one fault, to see its parameters on each backend, or why it is refused')
    .addOption(backendOption('only what this backend can inject'))
    .option('--json', 'one JSON line for each fault and drill')
    .action(async (name, options) => (await import('../faults/listing.ts')).showFaults(name, options))

  const about = 'Check aegis, ClickHouse, NATS and Kubernetes for a system, and say how to fix each finding'
  capOptions(platformOptions(stateOptions(systemCommand(program, 'doctor', about))))
    .option('--canary', 'also inject a real network delay, a batch and a pod kill, to test our assumptions about aegis')
    .addOption(backendOption('the backend to check for (default: aegis)'))
    .addOption(systemFileOption())
    .action(async (system, options) => {
      process.exitCode = await (await import('../doctor/doctor.ts')).runDoctor(system, options)
    })
}
