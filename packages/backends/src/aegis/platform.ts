import {
  Aegis,
  confirmedHittablePoints,
  pointThatRuns,
  readCatalog,
  recentInjections,
  requireSystem,
} from '@stumper/aegis'
import { readCpuLimits } from '@stumper/cluster'
import { entriesWithin } from '@stumper/planning'
import { loadSettings } from '@stumper/runtime'
import { capWindow } from '@stumper/shared'
import type { Platform, PlatformContext } from '../port.ts'
import { gapOf } from './gaps.ts'
import { aegisBackendSettings, poolOf } from './settings.ts'

export function createAegisPlatform({ system, env, signal, warn, noteGap }: PlatformContext): Platform {
  const settings = loadSettings(aegisBackendSettings, env)
  const exact = settings.STUMPER_EXACT_POINTS
  const clients: Aegis[] = []
  const closedLater = (client: Aegis): Aegis => {
    clients.push(client)
    return client
  }
  let shared: Aegis | undefined
  const aegis = (): Aegis => (shared ??= closedLater(new Aegis(settings, warn)))

  return {
    pool: async () => poolOf(settings, system),
    cpuLimits: (namespaces) => readCpuLimits(settings, system, namespaces, signal),
    pointThatRuns: async (leaf) => (exact ? leaf : pointThatRuns(aegis(), system, leaf, signal)),
    requireSystem: async () => void (await requireSystem(aegis(), system, signal)),
    close: async () => void (await Promise.all(clients.map((client) => client.close()))),

    async preflight() {
      // A person is waiting, so this client gives up sooner.
      const client = closedLater(new Aegis(settings, warn, 2))
      await requireSystem(client, system, signal)
      await client.projectId(signal)
    },

    async catalog({ wanted = () => true }) {
      await requireSystem(aegis(), system, signal)
      const points = await readCatalog(aegis(), system, signal)
      const asked = points.filter(({ app }) => wanted(app))
      const hittable = exact ? asked : await confirmedHittablePoints(aegis(), system, asked, signal)
      if (hittable.length < asked.length) await noteGap?.(gapOf('shadowed-points'))
      return entriesWithin(points, hittable)
    },

    async recent() {
      const injections = await recentInjections(aegis(), system, capWindow, signal)
      if (injections.length > 0) await noteGap?.(gapOf('tally-by-row'))
      const normalWindows = injections.flatMap(({ namespace, windows }) =>
        namespace && windows ? [{ namespace, window: windows.normal }] : [],
      )
      return { injections, normalWindows }
    },

    async examine(checkup) {
      const { examineAegis } = await import('./doctor/examine.ts')
      return examineAegis(checkup, { system, env, settings }, (warning) => closedLater(new Aegis(settings, warning)))
    },
  }
}
