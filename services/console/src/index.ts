import type { Service } from '@stumper/runtime'
import { addMetrics, runAlarms } from './alarms/alarms.ts'
import { type ConsoleContext, prepareApi } from './api/api.ts'
import { addCampaignRoutes } from './api/campaign-routes.ts'
import { addEventRoutes } from './api/event-routes.ts'
import { addFileRoutes } from './api/file-routes.ts'
import { addLogRoutes } from './api/operation-routes.ts'
import { addPuzzleRoutes } from './api/puzzle-routes.ts'
import { addSafety, withoutSignIn } from './api/safety.ts'
import { addDashboard } from './dashboard/routes.ts'
import { ReadModels } from './read-model/read-models.ts'
import { type ConsoleSettings, consoleSettings } from './settings.ts'

export { datapackReport } from './dashboard/report.ts'
export { syncStateFolder } from './read-model/read-model.ts'

interface ConsoleOptions extends Pick<ConsoleContext, 'offlineCatalog'> {
  /** Keep `heartbeat` and `unhealthy`, and post to the webhook. */
  alarms: boolean
}

export function createConsole({ alarms, ...extras }: ConsoleOptions): Service<ConsoleSettings> {
  return {
    name: 'console',
    settings: consoleSettings,
    restores: true,
    rewriteUrl: withoutSignIn,
    async start(context) {
      addSafety(context.http, context.settings)
      const models = new ReadModels(context)
      const served = { ...context, ...extras, models, routes: await prepareApi(context) }
      for (const add of [addCampaignRoutes, addPuzzleRoutes, addFileRoutes, addEventRoutes, addLogRoutes, addDashboard])
        add(served)
      addMetrics(context, models)
      await Promise.all(models.systems().map((system) => models.of(system)))
      const written = models.run()
      return [written, ...(alarms ? runAlarms(context, models, written) : [])]
    },
  }
}

export const consoleService = createConsole({ alarms: true })
