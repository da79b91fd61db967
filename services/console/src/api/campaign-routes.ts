import { prepareCampaign, startCampaign } from '@stumper/operations'
import { operations, type SystemStatus, statusSchema } from '@stumper/operations/table'
import { newCampaignId } from '@stumper/runtime'
import { BadInput, type CampaignCommand, liveCampaign } from '@stumper/shared'
import { z } from 'zod'
import type { ConsoleContext } from './api.ts'
import { readModelOf } from './api.ts'
import { liveStatusOf } from './commands.ts'
import { addRoute, type RouteContext } from './operation-routes.ts'

async function command(
  context: ConsoleContext,
  { systems, system, model }: RouteContext,
  order: CampaignCommand,
): Promise<SystemStatus> {
  const live = liveCampaign((await model()).summary.system)
  const campaign = order.campaign ?? live?.id
  await systems.command(system, order)
  return liveStatusOf(context, (await model()).summary, campaign)
}

const defaultReason = 'Asked for through the console.'

export function addCampaignRoutes(context: ConsoleContext): void {
  const { routes, models, systems, settings, env } = context
  const schema = {
    tags: ['campaign'],
    summary: 'The status of every system.',
    response: { 200: z.array(statusSchema) },
  }
  routes.get('/api/systems', { schema }, async () => {
    await systems.view.caughtUp()
    return Promise.all(
      models.systems().map(async (name) => liveStatusOf(context, (await readModelOf(context, name)).summary)),
    )
  })
  addRoute(context, operations.status, async ({ model }, { campaign }) =>
    liveStatusOf(context, (await model()).summary, campaign),
  )
  addRoute(context, operations.start, async (route, asked) => {
    const guards = settings.STUMPER_GUARDS
    const probes = guards ? (await (await import('@stumper/experiments')).loadGuards(guards, env)).asWritten : []
    await prepareCampaign(route, asked.backend)
    // A folder that cannot be written has to refuse the start, not follow it.
    await models.of(route.system)
    const campaign = newCampaignId()
    await startCampaign(route, campaign, { ...asked, probes })
    return liveStatusOf(context, (await route.model()).summary, campaign)
  })
  addRoute(context, operations.pause, (route, { campaign, reason = defaultReason }) =>
    command(context, route, { do: 'pause', campaign, pause: { kind: 'command', reason, tried: [] } }),
  )
  for (const verb of ['resume', 'stop'] as const)
    addRoute(context, operations[verb], (route, { campaign, reason = defaultReason }) =>
      command(context, route, { do: verb, campaign, reason }),
    )
  addRoute(context, operations.change, async (route, { campaign, ...changes }) => {
    if (Object.keys(changes).length === 0) throw new BadInput('Name something to change: k_outer, rounds or sleep_s.')
    return command(context, route, { do: 'change', campaign, changes })
  })
}
