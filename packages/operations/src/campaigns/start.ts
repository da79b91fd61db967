import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { highestRoundOnDisk } from '@stumper/runtime'
import {
  type BackendName,
  BadInput,
  type Campaign,
  type CampaignConfig,
  campaignConfigSchema,
  counted,
} from '@stumper/shared'
import { askedCriteria, criteriaOfSettings } from '../grading/settings.ts'
import type { OperationContext } from '../operation.ts'
import { readPlaybookFolder } from '../playbook/directory.ts'
import { importPlaybook, pauseSummary } from '../playbook/import-playbook.ts'
import { isSimulatedOn, preflight, requireSameKind, type StartContext } from './checks.ts'

/** The playbook's loop left a `PAUSED.md`, which a person has to look at. */
export class PlaybookPaused extends BadInput {}

/** Imports the rounds that the playbook's loop left in the folder, and honours that loop's pause. */
async function takeOver(context: OperationContext): Promise<void> {
  const { folder, system, say } = context
  const { playbook, refused } = await readPlaybookFolder(folder, system, true)
  for (const { source, detail } of refused) say(`Not imported: ${source}: ${detail}`)
  let rounds = 0
  for await (const { result, source } of importPlaybook(context, { ...playbook, paused: undefined, dry_run: false })) {
    if (result !== 'imported') continue
    rounds++
    const notes = playbook.rounds.find(({ file }) => file === source)?.notes ?? []
    if (notes.length > 0) say(`${source}: ${notes.join('; ')}.`)
  }
  if (rounds > 0)
    say(`Took over ${counted(rounds, 'round file')} of the playbook's loop. Make sure that loop.sh has ended.`)
  if (playbook.paused !== undefined)
    throw new PlaybookPaused(
      `The playbook's loop paused ${system} (${pauseSummary(playbook.paused)}). Once that is mended, delete or rename ${join(folder, 'PAUSED.md')}.`,
    )
}

/** All that comes before a start, through whichever door. A refused start has appended nothing but imported rounds. */
export async function prepareCampaign(context: StartContext, backend: BackendName, dryRun = false): Promise<void> {
  await requireSameKind(context, backend)
  await preflight(context, backend)
  if (!dryRun) await takeOver(context)
}

export async function startCampaign(
  context: OperationContext,
  campaign: string,
  asked: Partial<CampaignConfig>,
): Promise<void> {
  const { systems, system, folder, env, say } = context
  const config = campaignConfigSchema.parse({ ...asked, criteria: criteriaOfSettings(env, system) })
  config.simulated = isSimulatedOn(config.backend, env)
  await systems.command(system, { do: 'start', campaign, config, highestRoundOnDisk: await highestRoundOnDisk(folder) })
  say(`Campaign ${campaign} on ${system}${config.simulated ? ' (simulated)' : ''}.`)
}

/** The campaign keeps its criteria, except for those that `env` names. */
export async function resumeCampaign(
  { systems, system, env, say }: OperationContext,
  { id, config, rounds_planned }: Campaign,
  asked: Partial<CampaignConfig>,
): Promise<void> {
  const { rounds = config.rounds, k_outer = config.k_outer, sleep_s = config.sleep_s, ...fixed } = asked
  const criteria = { ...(config.criteria ?? criteriaOfSettings(env, system)), ...askedCriteria(env, system) }
  const changes = { rounds, k_outer, sleep_s, ...(!isDeepStrictEqual(criteria, config.criteria) && { criteria }) }
  const limit = rounds === null ? '' : ` of ${rounds}`
  say(`Resuming campaign ${id} after ${counted(rounds_planned, 'planned round')}${limit}.`)
  for (const name of ['rounds', 'k_outer', 'sleep_s', 'criteria'] as const)
    if (name in changes && !isDeepStrictEqual(changes[name], config[name]))
      say(`Changing ${name} from ${JSON.stringify(config[name] ?? null)} to ${JSON.stringify(changes[name])}.`)
  if (!isDeepStrictEqual({ ...config, ...fixed }, config))
    say(
      `It keeps the seed, strategy, caps, batches, backend and guards that it began with. For others, first: stumper campaign stop ${system}`,
    )
  if (!isDeepStrictEqual({ ...config, ...changes }, config)) await systems.command(system, { do: 'change', changes })
}
