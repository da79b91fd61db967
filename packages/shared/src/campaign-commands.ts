import type { CampaignConfig, Pause } from './campaign.ts'
import { BadInput } from './errors.ts'
import type { EventData, NewSystemEvent } from './events.ts'
import { campaignOf, isLive, liveCampaign, type SystemState } from './system-state.ts'

/** Without `campaign`, a command means the one that the planner drives. */
export type CampaignCommand =
  | { do: 'start'; campaign: string; config: CampaignConfig; highestRoundOnDisk?: number }
  | { do: 'pause'; campaign?: string; pause: Pause }
  | { do: 'resume' | 'stop'; campaign?: string; reason: string }
  | { do: 'finish'; campaign?: string }
  | { do: 'change'; campaign?: string; changes: Omit<EventData<'campaign.changed'>, 'campaign'> }

/** The event that a command leads to, or nothing when things already stand as asked. */
export function decideCampaign(state: SystemState, command: CampaignCommand): NewSystemEvent | undefined {
  if (command.do === 'start') {
    if (campaignOf(state, command.campaign)) return undefined
    const live = liveCampaign(state)
    if (live && !command.config.authored)
      throw new BadInput(`${state.system} already has the unfinished campaign ${live.id}. Resume it or stop it first.`)
    const first_round = Math.max(state.last_round, command.highestRoundOnDisk ?? 0) + 1
    return { type: 'campaign.started', data: { campaign: command.campaign, config: command.config, first_round } }
  }
  const current = command.campaign ? campaignOf(state, command.campaign) : liveCampaign(state)
  if (current && !isLive(current) && (command.do === 'stop' || command.do === 'finish')) return undefined
  if (!current || !isLive(current)) throw new BadInput(`${state.system} has no unfinished campaign to ${command.do}.`)
  const campaign = current.id
  switch (command.do) {
    case 'pause': {
      // A pause for platform damage ends by itself, so one that needs a person replaces it.
      const replaces = current.pause?.kind === 'platform-damage' && command.pause.kind !== 'platform-damage'
      return current.pause && !replaces ? undefined : { type: 'campaign.paused', data: { campaign, ...command.pause } }
    }
    case 'resume':
      return current.pause ? { type: 'campaign.resumed', data: { campaign, reason: command.reason } } : undefined
    case 'stop':
      return { type: 'campaign.stopped', data: { campaign, reason: command.reason } }
    case 'finish':
      return { type: 'campaign.finished', data: { campaign } }
    case 'change':
      return { type: 'campaign.changed', data: { campaign, ...command.changes } }
  }
}

/**
 * A system with real campaigns where simulated ones are to run, or the reverse. One log never holds both: simulated
 * results would teach the planner things that are not true, and services take work from every system in their log, so
 * a sandbox's applier would take real puzzles, and a real one would send simulated puzzles to aegis.
 */
export function systemOfOtherKind(systems: readonly SystemState[], simulated: boolean): string | undefined {
  return systems.find(({ campaigns }) => campaigns.some(({ config }) => config.simulated !== simulated))?.system
}

/** Sorts by time, and is unique enough to label submissions on an aegis that others share. */
export function campaignIdOf(now: Date, randomHex: string): string {
  return `c${now.toISOString().replace(/\D/g, '').slice(0, 14)}-${randomHex}`
}
