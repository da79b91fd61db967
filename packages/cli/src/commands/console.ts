import { operations } from '@stumper/operations/table'
import { type Command, Option } from 'commander'
import { campaignOptions, paceOptions, serverOptions, stateOptions, wholeNumber } from '../session/options.ts'
import { faultSpecs, systemCommand } from './flags.ts'

function addCampaignCommands(program: Command): void {
  const parent = program
    .command('campaign')
    .description('Drive a campaign on a deployed console, or in a state directory.')
  const load = () => import('../console/campaign.ts')
  const verb = (name: 'start' | 'pause' | 'resume' | 'stop' | 'change'): Command => {
    const { doors, summary } = operations[name]
    return serverOptions(systemCommand(parent, doors.command.replace('campaign ', ''), summary)).action(
      async (system, options) => (await load()).driveCampaign(name, system, options),
    )
  }
  const oneCampaign = (command: Command): Command =>
    command.option('--campaign <id>', "a campaign other than the planner's unfinished one, such as an experiment")
  campaignOptions(verb('start')).option('--seed <n>', 'the seed of every random choice (default: 1)', wholeNumber(0))
  for (const name of ['pause', 'resume', 'stop'] as const)
    oneCampaign(verb(name)).option('--reason <text>', 'why, for the log')
  paceOptions(oneCampaign(verb('change')))
  oneCampaign(serverOptions(parent.command('status [system]')))
    .description("Show a campaign's state, or with --server every system's.")
    .option('--json', 'write JSON lines')
    .action(async (system, options) => (await load()).showStatus(system, options))
}

function addMemoryCommands(program: Command): void {
  const memory = program.command('memory').description("Read or change a system's memory.md.")
  serverOptions(memory.command('show <system>').description('Print memory.md.')).action(async (system, options) =>
    (await import('../console/memory.ts')).showMemory(system, options),
  )
  serverOptions(memory.command('edit <system>'))
    .description('Change your own text in memory.md, in $EDITOR unless a flag gives it.')
    .addOption(
      new Option('--file <path>', 'replace your text with this file, or with standard input for -').conflicts('append'),
    )
    .option('--append <line>', 'add a line, such as "avoid: service=auth-*"')
    .action(async (system, options) => (await import('../console/memory.ts')).editMemory(system, options))
}

export function addConsoleCommands(program: Command): void {
  addCampaignCommands(program)
  addMemoryCommands(program)
  stateOptions(program.command('dashboard <system>'))
    .description("Serve a state directory's dashboard on loopback until stopped, and print its address.")
    .option('--port <n>', "the port (default: the state directory's own)", wholeNumber(1, 65_535))
    .action(async (system, options) => (await import('../console/dashboard.ts')).serveDashboard(system, options))
  serverOptions(program.command('report'))
    .description("Write the dashboard's pages as one HTML file, for a system's campaign or for datapacks.")
    .argument('<target...>', 'a system, or datapack folders and zip files')
    .option('-o, --out <file>', 'where to write it, or - for standard output (default: stumper-<system>.html)')
    .option('--campaign <id>', 'a campaign other than the latest, or "all"')
    .option(
      '--limit <n>',
      'the most puzzles of a campaign that get a page, hard ones first (default: 100)',
      wholeNumber(1, 1000),
    )
    .option('--entrance <service>', "the datapacks' entrance, where it is not known or inferred")
    .action(async (targets, options) => (await import('../console/report.ts')).writeReport(targets, options))
  serverOptions(program.command('explain'))
    .description(
      'Say why a puzzle was chosen, or whether a fault would be refused (exit code 1). With neither, list the rules.',
    )
    .argument('[system]', 'such as ts or shop')
    .argument('[puzzle]', "a puzzle's id, such as r3p1")
    .option(
      '--fault <spec>',
      'a fault, as "NetworkDelay app=cart target_service=pricing latency=300" or as an aegis spec in JSON; repeat it for a batch',
      faultSpecs,
    )
    .option('--json', 'one JSON line')
    .action(async (system, puzzle, options) =>
      (await import('../console/explain.ts')).showExplanation(system, puzzle, options),
    )
  serverOptions(
    systemCommand(program, 'dead-letters', 'List the events that a service could not handle, or hand them back to it'),
  )
    .option('--retry [seq...]', 'try these events again, or all of them')
    .action(async (system, options) => (await import('../console/results.ts')).showDeadLetters(system, options))
  serverOptions(program.command('mcp'))
    .description('Offer the console to an agent as MCP tools, on standard input and output.')
    .argument('[system]', 'the system that a call means when it names none')
    .action(async (system, options) =>
      (await import('../console/mcp.ts')).serveMcp(system, options, program.version() ?? ''),
    )
}
