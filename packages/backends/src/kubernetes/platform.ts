import { allowedNamespaces, clusterSettings, type DirectBackendName, readCpuLimits } from '@stumper/cluster'
import { loadSettings } from '@stumper/runtime'
import { checkExactPoints } from '../checkup.ts'
import type { Platform, PlatformContext } from '../port.ts'
import { checkCluster } from './checks/check-cluster.ts'
import { directPreflight } from './checks/preflight.ts'
import { requireDirectSetup } from './permission.ts'
import { directPoints } from './points.ts'

export function createDirectPlatform(backend: DirectBackendName, { system, env, signal }: PlatformContext): Platform {
  const settings = loadSettings(clusterSettings, env)
  const catalog: Platform['catalog'] = async ({ profiles }) =>
    (await directPoints({ backend, system, settings, profiles, signal })).map((point) => ({ point, reachable: true }))
  return {
    catalog,
    preflight: () => directPreflight({ backend, system, env, signal }),
    pool: async () => allowedNamespaces(settings, system),
    cpuLimits: (namespaces) => readCpuLimits(settings, system, namespaces, signal),
    requireAllowed: (leaves) => requireDirectSetup({ system, leaves, env }),
    async examine(checkup) {
      checkup.noteAll(await checkCluster({ backend, system, env, signal }))
      const mend = 'Mend the findings on Kubernetes, or set STUMPER_POINTS_DIR.'
      return { catalog: (profiles) => checkExactPoints(checkup, backend, mend, () => catalog({ profiles })) }
    },
  }
}
