import { agreementOf, calibrationProjection } from '@stumper/opponents'
import { View } from '@stumper/runtime'
import { withCampaignLog } from '../session/campaign-log.ts'
import { printJson, say } from '../session/terminal.ts'
import { requireHistory } from './changing-log.ts'
import type { CampaignFlags } from './flags.ts'
import { printAgreement } from './print-scores.ts'

export function reportCalibration(system: string, flags: CampaignFlags): Promise<void> {
  return withCampaignLog(system, flags, async ({ log, systems }) => {
    requireHistory(systems.view.systems(), system)
    const view = await View.open(log, calibrationProjection)
    await view.close()
    const rows = agreementOf(view.get(system))
    const simulated = systems.get(system).campaigns.some(({ config }) => config.simulated)
    if (rows.length === 0)
      return say(`No opponent has answered a valid puzzle of ${system}. Try stumper ask, or run with --opponent.`)
    if (flags.json) for (const row of rows) printJson({ ...row, simulated })
    else printAgreement(rows)
    if (simulated) say('These figures are simulated: the puzzles ran in the sandbox.')
  })
}
