import { dirname } from 'node:path'
import type { SystemStatus } from '@stumper/operations/table'
import { isRunning } from '@stumper/runtime'
import { type Campaign, isLive } from '@stumper/shared'
import { campaignInView, statusOf } from '../read-model/queries.ts'
import type { SystemSummary } from '../read-model/system-summary.ts'
import type { ConsoleContext } from './api.ts'
import { isLoopback } from './safety.ts'

export const shellWord = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`

/** A command for this console's state directory, ready to paste. A deployed console has none. */
export function localCommand(
  { settings, models, env }: ConsoleContext,
  verb: string,
  system: string,
  simulated: boolean,
): string | undefined {
  if (!isLoopback(settings.STUMPER_HOST)) return undefined
  // Under `npm start` or npx, the command is not on the user's PATH.
  const stumper = env.npm_command ? 'npx stumper' : 'stumper'
  return `${stumper} ${verb} ${system}${simulated ? ' --sandbox' : ''} --state-dir ${shellWord(dirname(models.folderOf(system)))}`
}

export async function interruptionOf(
  context: ConsoleContext,
  system: string,
  campaign: Campaign | undefined,
): Promise<SystemStatus['interrupted']> {
  if (!campaign || !isLive(campaign) || (await isRunning(context.log, 'applier'))) return null
  const { simulated, backend, authored } = campaign.config
  const command = localCommand(context, authored ? 'campaign stop' : 'run', system, simulated)
  const choice = authored ? ` --campaign ${campaign.id}` : backend === 'aegis' ? '' : ` --backend ${backend}`
  return { continue_with: command ? command + choice : 'stumper serve applier' }
}

export async function liveStatusOf(
  context: ConsoleContext,
  summary: SystemSummary,
  id?: string,
): Promise<SystemStatus> {
  const interrupted = await interruptionOf(context, summary.system.system, campaignInView(summary, id))
  return { ...statusOf(summary, id), interrupted }
}
