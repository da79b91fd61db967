import { newCampaignId } from '@stumper/runtime'
import {
  BadInput,
  type CampaignCommand,
  campaignConfigSchema,
  highestRoundAmong,
  liveCampaign,
  systemOfOtherKind,
} from '@stumper/shared'
import { z } from 'zod'
import { statusOf } from '../read-model/queries.ts'
import { foreignPause } from '../state-directory/paused-file.ts'
import { type Console, checkWithPlatform, readModelOf, servedSystem, systemParams } from './api.ts'
import {
  changeSchema,
  reasonSchema,
  type SystemStatus,
  startSchema,
  statusSchema,
  whichCampaignSchema,
} from './wire.ts'

const tags = ['campaigns']
const response = { 200: statusSchema }

const verbs = {
  pause: 'Pause: running puzzles finish, and no more start',
  resume: 'Resume a paused campaign',
  stop: 'Stop: live faults are removed, and their puzzles cancelled',
} as const

async function start(context: Console, name: string, wishes: z.infer<typeof startSchema>): Promise<SystemStatus> {
  const system = servedSystem(context, name)
  const { STUMPER_GUARDS: guards, STUMPER_SIMULATED: simulated } = context.settings
  await context.systems.view.caughtUp()
  const other = systemOfOtherKind(context.systems.all(), simulated)
  if (other)
    throw new BadInput(
      simulated
        ? `The log holds real campaigns on ${other}, and simulated ones never mix with them. Leave out --sandbox, or unset STUMPER_SIMULATED.`
        : `The log holds simulated campaigns on ${other}, and real ones never mix with them. Add --sandbox, or set STUMPER_SIMULATED.`,
    )
  await checkWithPlatform(context, wishes.backend, system)
  const { folder } = (await context.models.of(system)).files
  if (await foreignPause(folder))
    throw new BadInput(`${system} has a PAUSED.md that stumper did not write. Read it, and move it away to start.`)
  const highestRoundOnDisk = highestRoundAmong(await folder.list('rounds'))
  const probes = guards && (await (await import('@stumper/experiments')).loadGuards(guards, context.env)).asWritten
  const config = campaignConfigSchema.parse({ ...wishes, probes, simulated })
  const campaign = newCampaignId()
  await context.systems.command(system, { do: 'start', campaign, config, highestRoundOnDisk })
  return statusOf((await readModelOf(context, system)).summary, campaign)
}

async function command(context: Console, name: string, order: CampaignCommand): Promise<SystemStatus> {
  const model = await readModelOf(context, name)
  const campaign = order.campaign ?? liveCampaign(model.summary.system)?.id
  await context.systems.command(model.system, order)
  await model.flush()
  return statusOf(model.summary, campaign)
}

export function addCampaignRoutes(context: Console): void {
  const { routes, models } = context
  const params = systemParams
  routes.get(
    '/api/systems',
    { schema: { tags, summary: 'The status of every system', response: { 200: z.array(statusSchema) } } },
    async () => {
      await context.systems.view.caughtUp()
      return Promise.all(models.systems().map(async (name) => statusOf((await readModelOf(context, name)).summary)))
    },
  )
  routes.get(
    '/api/systems/:system',
    { schema: { tags, summary: "A system's status", params, querystring: whichCampaignSchema, response } },
    async ({ params, query }) => statusOf((await readModelOf(context, params.system)).summary, query.campaign),
  )
  routes.post(
    '/api/systems/:system/campaign/start',
    { schema: { tags, summary: 'Start a campaign', params, body: startSchema.nullish(), response } },
    ({ params, body }) => start(context, params.system, body ?? startSchema.parse({})),
  )
  for (const verb of ['pause', 'resume', 'stop'] as const)
    routes.post(
      `/api/systems/:system/campaign/${verb}`,
      { schema: { tags, summary: verbs[verb], params, body: reasonSchema.nullish(), response } },
      ({ params, body }) => {
        const { campaign, reason = 'Asked for through the console.' } = body ?? {}
        const order: CampaignCommand =
          verb === 'pause'
            ? { do: verb, campaign, pause: { kind: 'command', reason, tried: [] } }
            : { do: verb, campaign, reason }
        return command(context, params.system, order)
      },
    )
  routes.patch(
    '/api/systems/:system/campaign',
    {
      schema: {
        tags,
        summary: 'Change K_outer, the rounds or the sleep of a live campaign',
        params,
        body: changeSchema,
        response,
      },
    },
    ({ params, body: { campaign, ...changes } }) => {
      if (Object.keys(changes).length === 0) throw new BadInput('Name something to change: k_outer, rounds or sleep_s.')
      return command(context, params.system, { do: 'change', campaign, changes })
    },
  )
}
