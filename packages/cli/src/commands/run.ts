import type { Command } from 'commander'
import type { RunOptions } from '../run/run-options.ts'
import {
  backendOption,
  campaignOptions,
  platformOptions,
  repeated,
  stateOptions,
  systemFileOption,
  wholeNumber,
} from '../session/options.ts'
import { type ServiceName, serviceNames } from '../session/services.ts'
import { allowPathOption, passEnvOption, unconfinedOption } from './flags.ts'

function addRun(program: Command): void {
  const run = program
    .command('run')
    .description('Run a campaign with all services on this machine, or resume the unfinished one')
    .argument('<system>', "an aegis system such as ts, the lab's market, or the sandbox's shop")
  campaignOptions(run)
    .addOption(systemFileOption())
    .option('--guards <file>', 'probes that every puzzle carries')
    .option('--source-dir <dir>', "the system's source code, for the planner to read")
    .option('--engine <command>', 'claude, codex or any command, to advise the planner')
    .option('--model <name>', "the engine's model")
    .option('--extra-instruction <text>', "added to the engine's brief")
    .option('--opponent <name=command>', 'an RCA agent that gets each valid puzzle; may be repeated', repeated)
    .addOption(passEnvOption())
    .addOption(allowPathOption())
    .addOption(unconfinedOption())
    .option('--judge <name>', 'the opponent whose answer decides what is hard')
    .option('--heartbeat-dir <dir>', 'where the heartbeat and unhealthy files go')
    .option('--escalate-after <n>', 'failures in a row before the unhealthy file is written', wholeNumber(0))
    .option('--max-consecutive-failures <n>', 'failures in a row before the campaign pauses', wholeNumber(1))
    .option('--port <n>', "the dashboard's port (default: the state directory's own)", wholeNumber(1, 65_535))
    .option('--keep-dashboard', 'on a terminal, serve the dashboard after the campaign, until Ctrl-C')
    .option('--aegisctl-bin <path>', 'ignored: accepted for scripts that called loop.sh')
    .option('--no-codex-daemon-restart', 'ignored: accepted for scripts that called loop.sh')
    .option('--dry-run', 'plan one round, print it, and submit nothing')
    .option('--json', 'write a JSON line for each puzzle, then a summary')
  platformOptions(stateOptions(run)).action(async (system: string, options: RunOptions) => {
    process.exitCode = await (await import('../run/run-campaign.ts')).runCampaign(system, options)
  })
}

export function addRunCommands(program: Command): void {
  addRun(program)

  const sandbox = program
    .command('sandbox')
    .description('Run only the simulated platform and NATS until stopped; the first line gives their settings as JSON')
    .argument('<system>', 'shop, or a real system given by --catalog and --observed')
    .option('--state-dir <dir>', 'parent of the <system> folder (default: ./.stumper)')
    .addOption(backendOption())
  platformOptions(sandbox).action(async (system: string, options: RunOptions) =>
    (await import('../run/run-sandbox.ts')).runSandbox(system, options),
  )

  const serve = program.command('serve').description('Run one service, as deployed, from its environment variables')
  serve
    .addArgument(serve.createArgument('<service>', 'the service to run').choices(serviceNames))
    .action(async (name: ServiceName) => (await import('../run/serve.ts')).serve(name))
}
