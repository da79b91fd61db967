import type { Service } from '@stumper/runtime'
import { addMetrics, runAlarms } from './alarms/alarms.ts'
import { prepareApi } from './api/api.ts'
import { addArchiveRoutes } from './api/archive-routes.ts'
import { addCampaignRoutes } from './api/campaign-routes.ts'
import { addEventRoutes } from './api/event-routes.ts'
import { addFileRoutes } from './api/file-routes.ts'
import { addProposalRoutes } from './api/proposal-routes.ts'
import { addPuzzleRoutes } from './api/puzzle-routes.ts'
import { addReplayRoutes } from './api/replay-routes.ts'
import { addSafety } from './api/safety.ts'
import { addDashboard } from './dashboard/routes.ts'
import { ReadModels } from './read-model/read-models.ts'
import { type ConsoleSettings, consoleSettings } from './settings.ts'

export { datapackReport } from './dashboard/report.ts'
export { syncStateFolder } from './read-model/read-model.ts'

/** With `alarms`, it keeps `heartbeat` and `unhealthy`, and posts to the webhook. */
export const createConsole = ({ alarms }: { alarms: boolean }): Service<ConsoleSettings> => ({
  name: 'console',
  settings: consoleSettings,
  async start(context) {
    addSafety(context.http, context.settings)
    const models = new ReadModels(context)
    const served = { ...context, models, routes: await prepareApi(context) }
    for (const add of [
      addCampaignRoutes,
      addArchiveRoutes,
      addPuzzleRoutes,
      addFileRoutes,
      addEventRoutes,
      addProposalRoutes,
      addReplayRoutes,
      addDashboard,
    ])
      add(served)
    addMetrics(context, models)
    await Promise.all(models.systems().map((system) => models.of(system)))
    const written = models.run()
    return [written, ...(alarms ? runAlarms(context, models, written) : [])]
  },
})

export const consoleService = createConsole({ alarms: true })
