import { once } from 'node:events'
import { historyProjection } from '@stumper/planning'
import { type Service, type ServiceContext, View } from '@stumper/runtime'
import { Histogram } from 'prom-client'
import { CampaignLoop } from './campaign-loop.ts'
import { engineCommand } from './engine.ts'
import { type PlannerSettings, plannerSettings } from './settings.ts'
import { requireSourceFolder } from './source-reader.ts'

export { type DryRun, planDryRun } from './dry-run.ts'

/** Each system has a loop of its own, so one that is stuck holds up no other. */
async function start(context: ServiceContext<PlannerSettings>): Promise<Promise<unknown>[]> {
  const { settings, log, logger, systems, metrics, signal } = context
  engineCommand(settings)
  for (const { source_dir } of Object.values(settings.STUMPER_SYSTEMS))
    if (source_dir) await requireSourceFolder(source_dir)
  const seconds = new Histogram({
    name: 'stumper_planning_seconds',
    help: 'Time to read a system and plan a round',
    labelNames: ['system'],
    buckets: [0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300],
    registers: [metrics],
  })
  const histories = await View.open(log, historyProjection, logger)
  const loops = new Map<string, { loop: CampaignLoop; done: Promise<void> }>()
  const attend = (system: string): void => {
    const known = loops.get(system)
    if (known) known.loop.news.call()
    else if (!signal.aborted) {
      const loop = new CampaignLoop(system, context, histories, (took) => seconds.observe({ system }, took))
      loops.set(system, { loop, done: loop.run() })
    }
  }
  systems.view.onEvent((event) => event && attend(event.system))
  for (const { system } of systems.all()) attend(system)
  const stopped = async (): Promise<void> => {
    if (!signal.aborted) await once(signal, 'abort')
    await histories.close()
    await Promise.all([...loops.values()].map(({ done }) => done))
  }
  return [stopped()]
}

export const plannerService: Service<PlannerSettings> = { name: 'planner', settings: plannerSettings, start }
