import { type Agreement, agreementOf, calibrationProjection } from '@stumper/analysis'
import { type EventLog, View } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { withCampaignLog } from '../session/campaign-log.ts'
import { printJson, say } from '../session/terminal.ts'
import { requireHistory } from './changing-log.ts'
import type { CampaignFlags } from './flags.ts'
import { printAgreement } from './print-scores.ts'

async function agreementIn(log: EventLog, system: string): Promise<Agreement[]> {
  const view = await View.open(log, calibrationProjection)
  await view.close()
  return agreementOf(view.get(system))
}

/** A misspelt judge would quietly hand every puzzle to whoever comes first by name. */
export async function requireJudge(log: EventLog, system: string, judge: string): Promise<void> {
  const known = new Set((await agreementIn(log, system)).map(({ opponent }) => opponent))
  if (!judge.split(',').some((name) => known.has(name.trim())))
    throw new BadInput(
      `${judge} has answered no recent valid puzzle of ${system}. Those who have: ${[...known].join(', ') || 'nobody'}.`,
    )
}

export function reportCalibration(system: string, flags: CampaignFlags): Promise<void> {
  return withCampaignLog(system, flags, async ({ log, systems }) => {
    requireHistory(systems.view.systems(), system)
    const rows = await agreementIn(log, system)
    const simulated = systems.get(system).campaigns.some(({ config }) => config.simulated)
    if (rows.length === 0)
      return say(`No opponent has answered a valid puzzle of ${system}. Try stumper ask, or run with --opponent.`)
    if (flags.json) for (const row of rows) printJson({ ...row, simulated })
    else printAgreement(rows)
    if (simulated) say('These figures are simulated: the puzzles ran in the sandbox.')
  })
}
