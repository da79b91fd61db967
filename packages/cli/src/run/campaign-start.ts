import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { newCampaignId } from '@stumper/runtime'
import {
  BadInput,
  type Campaign,
  type CampaignConfig,
  campaignConfigSchema,
  counted,
  liveCampaign,
} from '@stumper/shared'
import type { Stack } from '../session/stack.ts'
import { say } from '../session/terminal.ts'

export async function highestRoundOnDisk(folder: string): Promise<number> {
  const files = await readdir(join(folder, 'rounds')).catch((): string[] => [])
  return files.reduce((highest, file) => Math.max(highest, Number(/^round-(\d{1,9})\b/.exec(file)?.[1] ?? 0)), 0)
}

/** Simulated results would teach the planner things that are not true of the real system. */
export function refuseMixing({ systems, folder, env }: Stack, system: string): void {
  const simulated = env.STUMPER_SIMULATED === '1'
  if (systems.get(system).campaigns.every((campaign) => campaign.config.simulated === simulated)) return
  const mend = simulated
    ? 'Choose another --state-dir or NATS_URL for the sandbox'
    : 'Add --sandbox, or choose another --state-dir'
  throw new BadInput(
    `The log of ${folder} holds ${simulated ? 'real' : 'simulated'} campaigns, and the two never mix. ${mend}.`,
  )
}

async function resume(
  { systems }: Stack,
  system: string,
  live: Campaign,
  asked: Partial<CampaignConfig>,
): Promise<void> {
  const { rounds = null, k_outer = live.config.k_outer, sleep_s = live.config.sleep_s, ...fixed } = asked
  const changes = { rounds, k_outer, sleep_s }
  say(`Resuming campaign ${live.id} after ${counted(live.rounds_planned, 'planned round')}.`)
  if (!isDeepStrictEqual({ ...live.config, ...fixed }, live.config))
    say(
      `It keeps the seed, strategy, caps, batches, backend and guards that it began with. For others, first: stumper campaign stop ${system}`,
    )
  if (!isDeepStrictEqual({ ...live.config, ...changes }, live.config))
    await systems.command(system, { do: 'change', changes })
}

/** Resumes the system's unfinished campaign, or starts a new one. Gives its id. */
export async function startOrResume(stack: Stack, system: string, asked: Partial<CampaignConfig>): Promise<string> {
  const live = liveCampaign(stack.systems.get(system))
  if (live) {
    await resume(stack, system, live, asked)
    return live.id
  }
  const campaign = newCampaignId()
  const config = campaignConfigSchema.parse({ ...asked, simulated: stack.env.STUMPER_SIMULATED === '1' })
  await stack.systems.command(system, {
    do: 'start',
    campaign,
    config,
    highestRoundOnDisk: await highestRoundOnDisk(stack.folder),
  })
  say(`Campaign ${campaign} on ${system}${config.simulated ? ' (simulated)' : ''}.`)
  return campaign
}
