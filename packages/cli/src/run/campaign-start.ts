import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import {
  BadInput,
  type Campaign,
  type CampaignConfig,
  campaignConfigSchema,
  counted,
  highestRoundAmong,
  systemOfOtherKind,
} from '@stumper/shared'
import type { Stack } from '../session/stack.ts'
import { say } from '../session/terminal.ts'

export async function highestRoundOnDisk(folder: string): Promise<number> {
  return highestRoundAmong(await readdir(join(folder, 'rounds')).catch((): string[] => []))
}

export function refuseMixing({ systems, folder, env }: Stack, system: string): void {
  const simulated = env.STUMPER_SIMULATED === '1'
  const other = systemOfOtherKind(systems.all(), simulated)
  if (!other) return
  const [where, elsewhere] = process.env.NATS_URL ? ['at NATS_URL', 'NATS_URL'] : [`of ${folder}`, '--state-dir']
  const mend = simulated || other !== system ? 'Choose' : 'Add --sandbox, or choose'
  throw new BadInput(
    `The log ${where} holds ${simulated ? 'real' : 'simulated'} campaigns of ${other}, and the two kinds never mix. ${mend} another ${elsewhere}.`,
  )
}

export async function resumeCampaign(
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

export async function startCampaign(
  stack: Stack,
  system: string,
  campaign: string,
  asked: Partial<CampaignConfig>,
): Promise<void> {
  const config = campaignConfigSchema.parse({ ...asked, simulated: stack.env.STUMPER_SIMULATED === '1' })
  await stack.systems.command(system, {
    do: 'start',
    campaign,
    config,
    highestRoundOnDisk: await highestRoundOnDisk(stack.folder),
  })
  say(`Campaign ${campaign} on ${system}${config.simulated ? ' (simulated)' : ''}.`)
}
