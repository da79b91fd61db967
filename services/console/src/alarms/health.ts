import { waitMs } from '@stumper/runtime'
import type { Campaign } from '@stumper/shared'
import type { SystemSummary } from '../read-model/system-summary.ts'
import type { ConsoleSettings } from '../settings.ts'

type Settings = Pick<ConsoleSettings, 'STUMPER_TIME_SCALE' | 'STUMPER_ESCALATE_AFTER'>

export interface Stall {
  campaign: Campaign
  /** The last outcome, start or resume. It tells one stall from the next. */
  since: string
  reason: string
}

/** Time before `watchedFromMs` does not count, so a campaign that is taken up again after a week has not stalled. */
export function stallOf(
  summary: SystemSummary,
  settings: Settings,
  watchedFromMs: number,
  nowMs: number,
): Stall | undefined {
  const campaign = summary.system.campaigns.find(({ status }) => status === 'running')
  if (!campaign) return undefined
  const since = [summary.system.last_outcome_at, summary.last_resumed_at].reduce<string>(
    (latest, at) => (at && at > latest ? at : latest),
    campaign.started_at,
  )
  const quietS = (nowMs - Math.max(watchedFromMs, Date.parse(since))) / 1000
  if (quietS < waitMs(settings, 'stall') / 1000 + campaign.config.sleep_s) return undefined
  return { campaign, since, reason: `No puzzle has had an outcome since ${since}.` }
}

/** The lines of the `unhealthy` file. */
export function healthProblems(summary: SystemSummary, settings: Settings, stall: Stall | undefined): string[] {
  const failed = summary.failedRounds.length
  const reasons = [
    failed >= settings.STUMPER_ESCALATE_AFTER &&
      `Every puzzle of the last ${failed} rounds was lost to the environment.`,
    stall?.reason,
  ]
  return reasons.flatMap((reason) => (reason ? [`${summary.system.system}: ${reason}\n`] : []))
}
