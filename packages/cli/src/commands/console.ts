import { campaignConfigSchema, maxKOuter, parseCapOverrides } from '@stumper/shared'
import { type Command, Option } from 'commander'
import type { CampaignOptions } from '../console/campaign.ts'
import type { Call } from '../console/client.ts'
import { serverOption } from '../console/options.ts'
import { seconds, stateOptions, wholeNumber } from '../session/options.ts'

const anywhere = (command: Command): Command => serverOption(stateOptions(command))

function campaignCommand(parent: Command, name: string, description: string): Command {
  return anywhere(parent.command(name).description(description)).option('--json', 'print the status as a JSON line')
}

function oneCampaign(command: Command): Command {
  return command.option('--campaign <id>', "a campaign other than the planner's unfinished one, such as an experiment")
}

function paceOptions(command: Command): Command {
  return command
    .option('--k-outer <n>', 'puzzles in a round, and the most in flight', wholeNumber(1, maxKOuter))
    .option('--rounds <n>', 'rounds in all', wholeNumber(1))
    .option('--sleep <seconds>', 'the least time between two plans', seconds)
}

async function drive(system: string, options: CampaignOptions, verb: string, body: object, method?: Call['method']) {
  const [{ driveCampaign }, { systemPath }] = await Promise.all([
    import('../console/campaign.ts'),
    import('../console/client.ts'),
  ])
  const path = systemPath(system, 'campaign', ...(method ? [] : [verb]))
  await driveCampaign(system, options, { method, path, body })
}

const verbs = {
  pause: 'Start no more puzzles, and let the running ones finish.',
  resume: 'Go on with a paused campaign.',
  stop: 'End the campaign: remove its live faults and cancel their puzzles.',
}

function addCampaignCommands(program: Command): void {
  const campaign = program
    .command('campaign')
    .description('Drive a campaign on a deployed console, or in a state directory.')
  const choices = (name: 'strategy' | 'caps' | 'backend'): string[] => campaignConfigSchema.shape[name].unwrap().options
  paceOptions(campaignCommand(campaign, 'start <system>', 'Start a campaign. Without --rounds it runs until stopped.'))
    .option('--seed <n>', 'the seed of every random choice (default: 1)', wholeNumber(0))
    .addOption(
      new Option('--strategy <name>', 'how puzzles are chosen (default: learned)').choices(choices('strategy')),
    )
    .addOption(
      new Option('--caps <mode>', "share missing families' room, or pause (default: share)").choices(choices('caps')),
    )
    .option('--cap <list>', 'percentages by family, such as network=40,pod=10', parseCapOverrides)
    .addOption(new Option('--backend <name>', 'what injects the faults (default: aegis)').choices(choices('backend')))
    .option('--no-batches', 'give every puzzle one leaf')
    .action((system, options) => {
      const { kOuter: k_outer, sleep: sleep_s, rounds, seed, strategy, caps, cap, batches, backend } = options
      return drive(system, options, 'start', { k_outer, sleep_s, rounds, seed, strategy, caps, cap, batches, backend })
    })
  for (const [verb, description] of Object.entries(verbs))
    oneCampaign(campaignCommand(campaign, `${verb} <system>`, description))
      .option('--reason <text>', 'why, for the log')
      .action((system, options) => drive(system, options, verb, { campaign: options.campaign, reason: options.reason }))
  paceOptions(
    oneCampaign(
      campaignCommand(campaign, 'set <system>', 'Change K_outer, the rounds or the sleep of a live campaign.'),
    ),
  ).action((system, options) => {
    const { campaign, kOuter: k_outer, sleep: sleep_s, rounds } = options
    return drive(system, options, 'set', { campaign, k_outer, sleep_s, rounds }, 'PATCH')
  })
  oneCampaign(
    campaignCommand(campaign, 'status [system]', "Show a campaign's state, or with --server every system's."),
  ).action(async (system, options) => (await import('../console/campaign.ts')).showStatus(system, options))
}

function addMemoryCommands(program: Command): void {
  const memory = program.command('memory').description("Read or change a system's memory.md.")
  anywhere(memory.command('show <system>').description('Print memory.md.')).action(async (system, options) =>
    (await import('../console/memory.ts')).showMemory(system, options),
  )
  anywhere(
    memory
      .command('edit <system>')
      .description('Change your own text in memory.md, in $EDITOR unless a flag gives it.'),
  )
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
    .option('--port <n>', 'the port (default: a free one)', wholeNumber(1, 65_535))
    .action(async (system, options) => (await import('../console/dashboard.ts')).serveDashboard(system, options))
  anywhere(program.command('report'))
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
  anywhere(program.command('mcp'))
    .description('Offer the console to an agent as MCP tools, on standard input and output.')
    .argument('[system]', 'the system that a call means when it names none')
    .action(async (system, options) =>
      (await import('../console/mcp.ts')).serveMcp(system, options, program.version() ?? ''),
    )
}
