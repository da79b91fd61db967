import { meanMs, mergeHistograms, operationLabel, quantile } from '@stumper/analysis'
import type { Histogram, Operation, Profile, Profiles } from '@stumper/shared'
import type { EvidenceTool } from './case.ts'
import { namesTooling } from './disclosure.ts'
import { rounded, serviceArgument, toolOf } from './tool.ts'

/** Some spans of one kind: a call between two services, or an operation. `own` is their transit time or self time. */
interface Part<Name> {
  name: Name
  count: number
  errors: number
  duration: Histogram
  own: Histogram | undefined
}

function isShown(op: Operation): boolean {
  return !namesTooling([op.service, op.name, op.route, op.peer].join(' '))
}

function statisticsOf(parts: readonly Part<unknown>[], ownName: string) {
  const duration = mergeHistograms(parts.map((part) => part.duration))
  const own = mergeHistograms(parts.flatMap((part) => part.own ?? []))
  const time = (histogram: Histogram, ms: number): number | null => (histogram.n > 0 ? rounded(ms) : null)
  return {
    count: parts.reduce((sum, part) => sum + part.count, 0),
    errors: parts.reduce((sum, part) => sum + part.errors, 0),
    mean_ms: time(duration, meanMs(duration)),
    p50_ms: time(duration, quantile(duration, 0.5)),
    p95_ms: time(duration, quantile(duration, 0.95)),
    [ownName]: time(own, meanMs(own)),
  }
}

/** One row for each name, with both windows side by side, sorted by name so that the order hints at nothing. */
function sideBySide<Name extends object>(
  profiles: Profiles,
  partsOf: (profile: Profile) => Part<Name>[],
  ownName: string,
) {
  const rows = new Map<string, { name: Name; normal: Part<Name>[]; abnormal: Part<Name>[] }>()
  for (const window of ['normal', 'abnormal'] as const)
    for (const part of partsOf(profiles[window])) {
      const key = JSON.stringify(part.name)
      const row = rows.get(key) ?? { name: part.name, normal: [], abnormal: [] }
      row[window].push(part)
      rows.set(key, row)
    }
  return [...rows]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, { name, normal, abnormal }]) => ({
      ...name,
      normal: statisticsOf(normal, ownName),
      abnormal: statisticsOf(abnormal, ownName),
    }))
}

/** A client span that names its peer stands for the call, since it is there even when the callee never answers. */
function callsOf(
  { operations, edges }: Profile,
  services: ReadonlySet<string>,
): Part<{ caller: string; callee: string }>[] {
  const calleeOf = new Map<Operation, string>()
  const transits = new Map<Operation, Histogram[]>()
  const direct = edges.flatMap(({ from, to, count, errors, transit }) => {
    const [parent, child] = [operations[from], operations[to]]
    if (!parent || !child || parent.service === child.service || !isShown(parent) || !isShown(child)) return []
    const name = { caller: parent.service, callee: child.service }
    if (parent.kind !== 'client') return [{ name, count, errors, duration: child.duration, own: transit }]
    calleeOf.set(parent, child.service)
    transits.set(parent, [...(transits.get(parent) ?? []), ...(transit ? [transit] : [])])
    return []
  })
  const clients = operations.flatMap((op) => {
    const host = op.peer?.split('.')[0] ?? ''
    const callee = calleeOf.get(op) ?? (services.has(host) ? host : op.peer)
    if (op.kind !== 'client' || !callee || !isShown(op)) return []
    const own = mergeHistograms(transits.get(op) ?? [])
    return [{ name: { caller: op.service, callee }, count: op.count, errors: op.errors, duration: op.duration, own }]
  })
  return [...direct, ...clients]
}

function endpointsOf({
  operations,
}: Profile): Part<{ service: string; operation: string; kind: string; root: boolean; peer?: string }>[] {
  return operations.filter(isShown).map((op) => ({
    name: { service: op.service, operation: operationLabel(op), kind: op.kind, root: op.root, peer: op.peer },
    count: op.count,
    errors: op.errors,
    duration: op.duration,
    own: op.self,
  }))
}

function tracedServices({ normal, abnormal }: Profiles): Set<string> {
  return new Set([...normal.operations, ...abnormal.operations].filter(isShown).map((op) => op.service))
}

/** Those that make spans, and the stores that they call. Any other workload may be part of the tooling. */
export function applicationServices(profiles: Profiles): Set<string> {
  const operations = [...profiles.normal.operations, ...profiles.abnormal.operations].filter(isShown)
  return new Set(operations.flatMap((op) => [op.service, op.peer?.split('.')[0] ?? op.service]))
}

export function profileTools(profiles: Profiles): EvidenceTool[] {
  const services = tracedServices(profiles)
  return [
    toolOf(
      'call_graph',
      'Who calls whom, with counts, errors and latency in the normal and the abnormal window. transit_ms is the mean time between the span of the caller and that of the callee.',
      { service: serviceArgument },
      ({ service }) => ({
        calls: sideBySide(profiles, (profile) => callsOf(profile, services), 'transit_ms').filter(
          (call) => service === undefined || call.caller === service || call.callee === service,
        ),
      }),
    ),
    toolOf(
      'endpoint_stats',
      'Counts, errors and latency of each operation in both windows. self_ms is the mean time not spent in child spans.',
      { service: serviceArgument },
      ({ service }) => ({
        endpoints: sideBySide(profiles, endpointsOf, 'self_ms').filter(
          (endpoint) => service === undefined || endpoint.service === service,
        ),
      }),
    ),
  ]
}
