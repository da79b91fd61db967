import { hostService } from '@stumper/analysis'
import {
  chaosTypeNames,
  chaosTypes,
  familyOf,
  isLoadGenerator,
  type Point,
  type Profile,
  type Target,
  type TargetShape,
} from '@stumper/shared'
import type { Workload as WholeWorkload } from '../workloads.ts'

type Workload = Pick<WholeWorkload, 'app' | 'container' | 'port' | 'jvm'>
type Place = [shape: TargetShape, target: Target]

/** A traced callee is known by its spans, and a database or cache by the host that was called. */
function* callsIn({ operations, edges }: Profile): Generator<[caller: string, callee: string]> {
  for (const edge of edges) {
    const [from, to] = [operations[edge.from], operations[edge.to]]
    // A message goes through its broker, so producer and consumer share no link.
    if (from && to && to.kind !== 'consumer') yield [from.service, to.service]
  }
  for (const { service, peer } of operations) if (peer) yield [service, hostService(peer) ?? peer]
}

function* placesIn(profile: Profile, workloads: ReadonlyMap<string, Workload>): Generator<[app: string, Place]> {
  for (const [caller, callee] of callsIn(profile)) {
    if (caller === callee || !workloads.has(callee)) continue
    yield [caller, ['net', { target_service: callee }]]
    yield [caller, ['dns', { domain: callee }]]
  }
  for (const { service, kind, protocol, verb, route, table, code } of profile.operations) {
    const port = workloads.get(service)?.port
    if (kind === 'server' && protocol === 'http' && route && port)
      yield [service, ['http', { port, route, ...(verb ? { http_method: verb } : {}) }]]
    if (protocol === 'db' && table) yield [service, ['db', { table, operation: verb ?? 'all' }]]
    const dot = code?.lastIndexOf('.') ?? -1
    if (code && dot > 0) yield [service, ['method', { class: code.slice(0, dot), method: code.slice(dot + 1) }]]
  }
}

/** Pod and stress points for every workload, and the pairs, routes, methods and tables that traffic really reached. */
export function derivePoints(workloads: readonly Workload[], profiles: readonly Profile[]): Point[] {
  const byApp = new Map(workloads.filter(({ app }) => !isLoadGenerator(app)).map((one) => [one.app, one]))
  const places = new Map<string, [string, Place]>()
  const add = (app: string, place: Place): unknown => places.set(JSON.stringify([app, place]), [app, place])
  for (const { app, container } of byApp.values()) {
    add(app, ['app', {}])
    add(app, ['container', { container }])
  }
  for (const profile of profiles)
    for (const [app, place] of placesIn(profile, byApp)) if (byApp.has(app)) add(app, place)
  return [...places.values()].flatMap(([app, [shape, target]]) =>
    chaosTypeNames
      .filter((chaos_type) => chaosTypes[chaos_type].shape === shape)
      .map((chaos_type) => ({ chaos_type, app, target }))
      .filter((point) => familyOf(point) !== 'jvm' || byApp.get(app)?.jvm),
  )
}
