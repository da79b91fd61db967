import { type LogOperation, only, operations, type SystemStatus } from '@stumper/operations/table'
import { BadInput, outcomeSchema } from '@stumper/shared'
import type { z } from 'zod'
import { askedConfig, type RunOptions } from '../run/run-options.ts'
import type { ServerOptions } from '../session/options.ts'
import { plainText, printJson, say } from '../session/terminal.ts'
import { deployedConsole } from './client.ts'
import { perform } from './perform.ts'

export interface CampaignOptions extends ServerOptions {
  campaign?: string
  reason?: string
  json?: boolean
}

function statusLines({ system, campaign, last_outcome_at, interrupted }: SystemStatus): string[] {
  if (!campaign) return [`${system}: no campaign yet`]
  const { config, funnel, pause, in_flight } = campaign
  const stages = [...new Set(in_flight.map(({ stage }) => stage))]
  const flying = stages.map((stage) => `${in_flight.filter((open) => open.stage === stage).length} ${stage}`)
  const outcomes = outcomeSchema.options.flatMap((name) =>
    campaign.outcomes[name] ? `${campaign.outcomes[name]} ${name}` : [],
  )
  const facts = {
    'to continue': interrupted?.continue_with,
    paused: pause && `${pause.reason} (${pause.kind}, since ${pause.at})`,
    rounds: `${campaign.rounds_planned} planned${config.rounds === null ? ', until stopped' : ` of ${config.rounds}`}`,
    K_outer: `${config.k_outer}`,
    'in flight': flying.join(', ') || 'none',
    funnel: `${funnel.injected} injected, ${funnel.landed} landed, ${funnel.valid} valid, ${funnel.hard} hard`,
    outcomes: outcomes.join(', '),
    'last outcome': last_outcome_at,
  }
  return [
    `${system}: campaign ${campaign.id} is ${interrupted ? (pause ? 'paused and interrupted' : 'interrupted') : campaign.status}${config.simulated ? ' (simulated)' : ''}`,
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `  ${name.padEnd(14)}${value}` : [])),
  ]
}

function show(status: SystemStatus, { json }: CampaignOptions): void {
  if (json) printJson(status)
  else process.stdout.write(`${statusLines(status).map(plainText).join('\n')}\n`)
}

/** Performs an operation whose result is the system's status, and prints that. */
export function driveCampaign(
  name: 'status' | 'start' | 'pause' | 'resume' | 'stop' | 'change',
  system: string,
  options: CampaignOptions & RunOptions,
): Promise<void> {
  const operation: LogOperation<z.ZodObject, SystemStatus> = operations[name]
  const input = { ...askedConfig(options), campaign: options.campaign, reason: options.reason }
  return perform(operation, system, input, options, async (results, note) => {
    const status = await only(results)
    show(status, options)
    const { campaign } = status
    if (note && !status.interrupted && campaign && campaign.in_flight.length > 0) say(note)
  })
}

export async function showStatus(system: string | undefined, options: CampaignOptions): Promise<void> {
  if (system) return driveCampaign('status', system, options)
  if (options.campaign) throw new BadInput('Name the system that --campaign belongs to.')
  const client = deployedConsole(options)
  if (!client) throw new BadInput('Name a system, or give --server to see every system of a deployed console.')
  const all = await client.allSystems()
  if (all.length === 0) say('There has been no campaign yet.')
  for (const status of all) show(status, options)
}
