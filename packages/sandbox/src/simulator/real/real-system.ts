import type { ManifestPoint } from '@stumper/aegis'
import { BadInput, getOrInsert, isLoadGenerator, knownSystems } from '@stumper/shared'
import { limitsOfWorkload, type SimulatedService, type SystemModel, spansOfOperation } from '../model.ts'
import { addCalls, addQueries, flowsOf, type ObservedFlow } from './call-graph.ts'
import type { Observed } from './files.ts'
import { addMethods, jvmMethodsOf } from './jvm-methods.ts'
import { best, sharedWords, wordsOf } from './names.ts'
import { alwaysFails, operationsOf, type Seen, seenOperation } from './operations.ts'

/** The JVM limits in aegis's charts. */
const jvmCpuLimits: ReadonlyMap<string, number> = new Map([
  ['ts', 5],
  ['teastore', 0.3],
])

const maxSpansPerRequest = 10_000

function serviceFrom(app: string, system: string, points: readonly ManifestPoint[]): SimulatedService {
  const jvm = points.some(({ capability }) => capability.startsWith('jvm_'))
  const container = points.map(({ target }) => target.container).find((name) => typeof name === 'string') ?? app
  const sizes = jvm
    ? { cpuLimitCores: jvmCpuLimits.get(system) ?? 3, memoryLimitMib: 3072, workers: 24 }
    : { cpuLimitCores: 0.5, memoryLimitMib: 1024, workers: 256 }
  return { app, container, jvm, ...sizes, operations: [] }
}

function entranceOf(observed: Observed): string | undefined {
  const called = new Set(observed.edges.map((edge) => edge.target))
  const candidates = [
    knownSystems.get(observed.system)?.entrance,
    best(
      observed.edges.filter((edge) => isLoadGenerator(edge.source)),
      (edge) => edge.count,
    )?.target,
    best(
      observed.http_endpoints.filter((row) => !called.has(row.service)),
      (row) => row.count,
    )?.service,
  ]
  return candidates.find((app) => observed.http_endpoints.some((row) => row.service === app && row.count > 0))
}

/** A proxy whose spans name no route offers the routes of whatever it forwards to. */
function mirrored(front: Seen[], flows: readonly ObservedFlow[]): Seen[] {
  const [first] = front
  if (!first || front.some(({ operation }) => operation.route)) return front
  const { service, spanName } = first.operation
  const forwarded = flows.filter(({ source, to }) => source === service.app && to.operation.protocol === 'http')
  if (forwarded.length === 0) return front
  return forwarded.map(
    ({
      to: {
        operation: { verb, route },
      },
      count,
    }) => seenOperation(service, { protocol: 'http', spanName, verb, route }, count),
  )
}

/**
 * Some systems' spans lose their parents, so most services seem to have no caller. The entrance then makes the calls
 * that no edge explains. A service of which nothing at all is known is as busy as the endpoint whose name is closest,
 * or else as the median one.
 */
function missingFlows(
  entrance: string,
  seen: Map<string, Seen[]>,
  serviceOf: (app: string) => SimulatedService,
): ObservedFlow[] {
  const front = (seen.get(entrance) ?? []).filter((one) => !alwaysFails(one)).toSorted((a, b) => a.count - b.count)
  const others = [...seen].filter(([app]) => app !== entrance && !isLoadGenerator(app))
  if (others.filter(([, known]) => known.some((one) => one.reached > 0)).length * 2 >= others.length) return []
  return others.flatMap(([app, known]) => {
    if (known.length === 0) {
      const kinship = (one: Seen): number => sharedWords(wordsOf(app), wordsOf(one.operation.route))
      const like = best(front.filter(kinship), kinship) ?? front[Math.floor((front.length - 1) / 2)]
      const name = {
        protocol: 'thrift',
        spanName: `${app.replace(/-service$/, '').replaceAll('-', '_')}_server`,
        verb: app,
        route: app,
      } as const
      known.push(seenOperation(serviceOf(app), name, like?.count ?? 0))
    }
    return known
      .filter((to) => to.reached === 0 && !alwaysFails(to))
      .map((to) => {
        to.reached = to.count
        return { source: entrance, to, count: to.count }
      })
  })
}

export function realSystem(points: ManifestPoint[], observed: Observed, observedFile: string): SystemModel {
  const { system } = observed
  const services = new Map<string, SimulatedService>()
  const pointsOf = (app: string): ManifestPoint[] => points.filter((point) => point.service === app)
  const serviceOf = (app: string): SimulatedService =>
    getOrInsert(services, app, () => serviceFrom(app, system, pointsOf(app)))
  const entrance = entranceOf(observed)
  if (!entrance)
    throw new BadInput(`${observedFile} shows no HTTP traffic into an entrance, so there is nothing to simulate.`)
  const seen = new Map(observed.services.map((app) => [app, operationsOf(serviceOf(app), observed)]))
  for (const app of new Set(points.map((point) => point.service))) serviceOf(app)

  const flows = flowsOf(observed, seen, serviceOf)
  const front = mirrored(seen.get(entrance) ?? [], flows)
  seen.set(entrance, front)
  for (const one of front) one.reached = one.count
  flows.push(...missingFlows(entrance, seen, serviceOf))
  addQueries(observed, seen, serviceOf)
  addCalls(flows, seen)
  for (const [app, known] of seen) {
    serviceOf(app).operations = known.map((one) => one.operation)
    addMethods(
      known.filter((one) => !alwaysFails(one)),
      jvmMethodsOf(pointsOf(app)),
    )
  }
  const spans = Math.max(...front.map(({ operation }) => spansOfOperation(operation)))
  if (spans > maxSpansPerRequest)
    throw new BadInput(
      `By the counts in ${observedFile}, one request would leave ${Math.round(spans)} spans. The limit is ${maxSpansPerRequest}.`,
    )

  return {
    system,
    entrance,
    loadGenerator: observed.services.find(isLoadGenerator),
    appLabelKey: knownSystems.get(system)?.appLabelKey ?? 'app',
    points,
    workloads: [...services.values()].map(limitsOfWorkload),
    services,
    mix: front.map(({ operation, count }) => ({ operation, weight: count })),
  }
}
