import type { Service } from '@stumper/runtime'
import { prepareApi } from './api/api.ts'
import { addArchiveRoutes } from './api/archive-routes.ts'
import { addCampaignRoutes } from './api/campaign-routes.ts'
import { addEventRoutes } from './api/event-routes.ts'
import { addFileRoutes } from './api/file-routes.ts'
import { addProposalRoutes } from './api/proposal-routes.ts'
import { addPuzzleRoutes } from './api/puzzle-routes.ts'
import { addReplayRoutes } from './api/replay-routes.ts'
import { addSafety } from './api/safety.ts'
import { Chronicles } from './chronicle/chronicles.ts'
import { addDashboard } from './dashboard/routes.ts'
import { type ConsoleSettings, consoleSettings } from './settings.ts'
import { addMetrics, keepWatch } from './watch/watch.ts'

export { syncStateFolder } from './chronicle/chronicle.ts'
export { datapackReport } from './dashboard/report.ts'

export const consoleService: Service<ConsoleSettings> = {
  name: 'console',
  settings: consoleSettings,
  async start(context) {
    addSafety(context.http, context.settings)
    const chronicles = new Chronicles(context)
    const served = { ...context, chronicles, routes: await prepareApi(context) }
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
    addMetrics(context, chronicles)
    await Promise.all(chronicles.systems().map((system) => chronicles.of(system)))
    const written = chronicles.run()
    return [written, ...(context.settings.STUMPER_CONSOLE_WATCHES ? keepWatch(context, chronicles, written) : [])]
  },
}
