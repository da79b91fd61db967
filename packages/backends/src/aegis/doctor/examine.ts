import { connectKubernetes } from '@stumper/cluster'
import { entriesWithin } from '@stumper/planning'
import { type Environment, settingsOfSystem, waitMs } from '@stumper/runtime'
import { knownSystems } from '@stumper/shared'
import { type Checkup, skipped } from '../../checkup.ts'
import { checkCluster } from '../../kubernetes/checks/check-cluster.ts'
import type { Examination } from '../../port.ts'
import { type AegisBackendSettings, poolOf } from '../settings.ts'
import { runCanary } from './canary.ts'
import { canaryLeaves } from './canary-leaves.ts'
import { type Connect, checkAegis } from './checks.ts'

export async function examineAegis(
  checkup: Checkup,
  { system, env, settings }: { system: string; env: Environment; settings: AegisBackendSettings },
  connect: Connect,
): Promise<Examination> {
  const pool = poolOf(settings, system)
  const exact = settings.STUMPER_EXACT_POINTS
  const view = await checkAegis(checkup, { system, pool, exact }, connect)
  const cluster = await checkCluster({ backend: 'aegis', system, env, namespaces: pool, signal: checkup.signal })
  checkup.noteAll(cluster)
  if (!view) return { catalog: async () => undefined }

  const { aegis, catalog, hittable, newest } = view
  return {
    catalog: async () => entriesWithin(catalog, exact ? catalog : hittable),
    newest:
      newest?.windows && newest.namespace
        ? { namespace: newest.namespace, window: newest.windows.normal, at_ms: newest.at_ms }
        : undefined,
    async canary({ telemetry, profile, lagMs, telemetryMs, say }) {
      const { entrance } = settingsOfSystem(settings, system)
      const puzzles = canaryLeaves({
        ...view,
        exact,
        entrance: entrance ?? knownSystems.get(system)?.entrance,
        profile,
      })
      const mayWatch = cluster.some(({ check, status }) => check === 'Kubernetes rights' && status === 'ok')
      const kubernetes = mayWatch ? await connectKubernetes(settings) : undefined
      const waits = {
        pollMs: waitMs(settings, 'poll'),
        traceMs: waitMs(settings, 'traceDeadline'),
        lagMs,
        telemetryMs,
      }
      await runCanary(checkup, { aegis, system, pool, entrance, telemetry, kubernetes, waits, say }, puzzles)
      if (!puzzles.some(({ asked }) => asked.length > 1))
        checkup.note(
          puzzles[0] ? 'canary batch' : 'canary',
          skipped('Too few services have a NetworkDelay or PodFailure point.'),
        )
    },
  }
}
