import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { pointOfTarget } from '@stumper/aegis'
import type { DirectBackendName } from '@stumper/cluster'
import {
  allowedNamespaces,
  appLabelOf,
  type ClusterSettings,
  connectKubernetes,
  derivePoints,
  engineSupport,
  readPointManifests,
  readWorkloads,
} from '@stumper/cluster'
import { BadInput, type Point, type Profile } from '@stumper/shared'
import { expressiblePoints } from '../points.ts'
import { setupProblem } from './permission.ts'

export function pointsFor(backend: DirectBackendName, points: readonly Point[]): Point[] {
  return expressiblePoints((fault) => engineSupport(fault, backend), points)
}

interface Request {
  backend: DirectBackendName
  system: string
  settings: ClusterSettings
  profiles: readonly Profile[]
  signal?: AbortSignal
}

/** From STUMPER_POINTS_DIR, or from its folder for the system. Otherwise from the workloads and the profiles. */
export async function directPoints({ backend, system, settings, profiles, signal }: Request): Promise<Point[]> {
  const folder = settings.STUMPER_POINTS_DIR
  if (folder) {
    const rows = await readPointManifests(existsSync(join(folder, system)) ? join(folder, system) : folder, system)
    return pointsFor(
      backend,
      rows.flatMap(({ capability, target }) => pointOfTarget(capability, target) ?? []),
    )
  }
  const problem = setupProblem(settings, { system })
  if (problem) throw new BadInput(problem)
  const [appLabel, namespaces] = [appLabelOf(settings, system), allowedNamespaces(settings, system)]
  const workloads = await readWorkloads(await connectKubernetes(settings), appLabel, namespaces, signal)
  if (workloads.length === 0)
    throw new BadInput(
      `No workload in ${namespaces.join(', ')} gives its pods the label ${appLabel}. Set STUMPER_APP_LABEL to the label that names a service.`,
    )
  return pointsFor(backend, derivePoints(workloads, profiles))
}
