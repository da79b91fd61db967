import { type SystemStatus, statusSchema } from '@stumper/console/wire'
import { BadInput, outcomeSchema } from '@stumper/shared'
import { z } from 'zod'
import { plainText, printJson, say } from '../session/terminal.ts'
import { type Call, consoleClient, systemPath } from './client.ts'
import type { ServerOptions } from './options.ts'
import { withConsole } from './with-console.ts'

export interface CampaignOptions extends ServerOptions {
  campaign?: string
  json?: boolean
}

export function idleNote(system: string): string {
  return `No run holds this state directory, so nothing moves until you start stumper run ${system}.`
}

function statusLines({ system, campaign, last_outcome_at }: SystemStatus): string[] {
  if (!campaign) return [`${system}: no campaign yet`]
  const { config, funnel, pause, in_flight } = campaign
  const stages = [...new Set(in_flight.map(({ stage }) => stage))]
  const flying = stages.map((stage) => `${in_flight.filter((open) => open.stage === stage).length} ${stage}`)
  const outcomes = outcomeSchema.options.flatMap((name) =>
    campaign.outcomes[name] ? `${campaign.outcomes[name]} ${name}` : [],
  )
  const facts = {
    paused: pause && `${pause.reason} (${pause.kind}, since ${pause.at})`,
    rounds: `${campaign.rounds_planned} planned${config.rounds === null ? ', until stopped' : ` of ${config.rounds}`}`,
    K_outer: `${config.k_outer}`,
    'in flight': flying.join(', ') || 'none',
    funnel: `${funnel.injected} injected, ${funnel.landed} landed, ${funnel.valid} valid, ${funnel.hard} hard`,
    outcomes: outcomes.join(', '),
    'last outcome': last_outcome_at,
  }
  return [
    `${system}: campaign ${campaign.id} is ${campaign.status}${config.simulated ? ' (simulated)' : ''}`,
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `  ${name.padEnd(14)}${value}` : [])),
  ]
}

function show(status: SystemStatus, { json }: CampaignOptions): void {
  if (json) printJson(status)
  else process.stdout.write(`${statusLines(status).map(plainText).join('\n')}\n`)
}

/** Sends one request whose answer is the system's status, and prints that. */
export function driveCampaign(system: string, options: CampaignOptions, call: Call): Promise<void> {
  return withConsole(system, options, async (client, idle) => {
    const status = await client.json(call, statusSchema)
    show(status, options)
    const { campaign } = status
    if (idle && campaign && (campaign.status === 'running' || campaign.in_flight.length > 0))
      say(idleNote(status.system))
  })
}

export async function showStatus(system: string | undefined, options: CampaignOptions): Promise<void> {
  if (system) return driveCampaign(system, options, { path: systemPath(system), query: { campaign: options.campaign } })
  if (options.campaign) throw new BadInput('Name the system that --campaign belongs to.')
  const client = consoleClient(options)
  if (!client) throw new BadInput('Name a system, or give --server to see every system of a deployed console.')
  const all = await client.json({ path: '/api/systems' }, z.array(statusSchema))
  if (all.length === 0) say('There has been no campaign yet.')
  for (const status of all) show(status, options)
}
