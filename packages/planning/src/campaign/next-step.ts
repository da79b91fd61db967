import type { Campaign, Pause, SystemState } from '@stumper/shared'
import type { History } from './history.ts'
import type { PastPuzzle } from './past-puzzle.ts'
import { batchesRefused, pauseForDamage, pauseForResults, puzzlesOf } from './pauses.ts'

export type CampaignStep =
  | { do: 'plan' | 'trial' | 'resume' }
  /** Retries and requests join the latest round. With `last`, the campaign finishes if none of them fits. */
  | { do: 'extend'; last: boolean }
  | { do: 'finish' }
  | { do: 'pause'; pause: Pause }
  /** Until there is news, and at most for `forMs`. */
  | { do: 'wait'; forMs?: number }

export interface Pacing {
  /** How long ago an event's time was, whatever the wall clock has done since. */
  ageMs(atMs: number): number
  mostFailures: number
  trialEveryMs: number
}

const mostRetries = 2

/** The puzzles that were lost to the environment and are still to be posed again. */
export function lostPuzzles(history: History, campaign: Campaign): PastPuzzle[] {
  const lost = puzzlesOf(history, campaign).filter(
    ({ result, retried, retry_count = 0, origin }) =>
      result?.outcome === 'environment-failure' && !retried && retry_count < mostRetries && origin !== 'trial',
  )
  return batchesRefused(history, campaign) ? lost.filter(({ leaves }) => leaves.length === 1) : lost
}

function whileDamaged(
  state: SystemState,
  campaign: Campaign,
  history: History,
  { ageMs, trialEveryMs }: Pacing,
): CampaignStep {
  const pausedMs = Date.parse(campaign.pause?.at ?? '')
  const trial = puzzlesOf(history, campaign).findLast(({ id }) => id === history.trial)
  if (trial?.ended?.cause === null && !trial.ended.cancelled) return { do: 'resume' }
  if (state.open.some((open) => open.trial && open.puzzle === trial?.id)) return { do: 'wait' }
  const forMs = trialEveryMs - ageMs(trial?.ended?.at_ms ?? trial?.at_ms ?? pausedMs)
  return forMs > 0 ? { do: 'wait', forMs } : { do: 'trial' }
}

export function nextStep(state: SystemState, campaign: Campaign, history: History, pacing: Pacing): CampaignStep {
  const { rounds, sleep_s } = campaign.config
  const open = state.open.filter((puzzle) => puzzle.campaign === campaign.id)
  const allPlanned = rounds !== null && campaign.rounds_planned >= rounds
  const requested = history.requests.some((request) => request.campaign === campaign.id)
  const owed = requested || lostPuzzles(history, campaign).length > 0
  const damaged = campaign.pause?.kind === 'platform-damage'
  if (campaign.pause && !damaged) return { do: 'wait' }
  if (allPlanned && open.length === 0 && !owed) return { do: 'finish' }
  if (damaged) return whileDamaged(state, campaign, history, pacing)
  const waiting = open.some(({ stage }) => stage === 'planned' || stage === 'proposed' || stage === 'submitting')
  const pause =
    (!allPlanned || owed || waiting ? pauseForDamage(history, campaign, pacing.mostFailures) : undefined) ??
    (allPlanned ? undefined : pauseForResults(history, campaign))
  if (pause) return { do: 'pause', pause }
  if (allPlanned) return owed ? { do: 'extend', last: open.length === 0 } : { do: 'wait' }
  const forMs = campaign.last_planned_at ? 1000 * sleep_s - pacing.ageMs(Date.parse(campaign.last_planned_at)) : 0
  if (requested && campaign.rounds_planned > 0) return { do: 'extend', last: false }
  return waiting ? { do: 'wait' } : forMs > 0 ? { do: 'wait', forMs } : { do: 'plan' }
}
