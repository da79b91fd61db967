import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { pointOfTarget } from '@stumper/aegis'
import { BadInput, chaosTypeNames, type Point, type Profile, pointKey, targetSchema } from '@stumper/shared'
import { connectKubernetes } from '../api/kubernetes.ts'
import type { DirectBackendName } from '../faults/fault.ts'
import { labelValue, readValue } from '../faults/parameters.ts'
import { parametersOf, refusalOf } from '../faults/table.ts'
import { setupProblem } from '../permission.ts'
import { allowedNamespaces, appLabelOf, type ClusterSettings } from '../settings.ts'
import { readWorkloads } from '../workloads.ts'
import { derivePoints } from './derive.ts'
import { readPointManifests } from './manifests.ts'

/** Each point with the target fields that the backend can set, once. Those it cannot express are left out. */
export function pointsFor(backend: DirectBackendName, points: readonly Point[]): Point[] {
  const targetFieldsOf = new Map(
    chaosTypeNames.flatMap((name) => {
      const fault = { name, chaos_type: name }
      const fields = Object.entries(parametersOf(fault, backend)).filter(([field]) => field in targetSchema.shape)
      return refusalOf(fault, backend) ? [] : [[name, fields] as const]
    }),
  )
  const usable = new Map<string, Point>()
  for (const { chaos_type, app, target } of points) {
    const given = new Map(Object.entries(target))
    const wanted = targetFieldsOf.get(chaos_type)?.filter(([field, { required }]) => required || given.has(field))
    const values = wanted?.map(([field, parameter]) => [field, readValue(parameter, given.get(field))])
    if (!values || values.some(([, value]) => value === undefined) || !labelValue.test(app)) continue
    const point = { chaos_type, app, target: Object.fromEntries(values) }
    usable.set(pointKey(point), point)
  }
  return [...usable.values()]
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
