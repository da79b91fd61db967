import type { SimulatedCall, SimulatedOperation, SimulatedQuery, SimulatedService, SimulatedStep } from '../model.ts'
import { routeCovers, sameRoute } from '../routes.ts'
import type { Observed } from './files.ts'
import { best, sharedWords, traitOf, wordsOf } from './names.ts'
import { alwaysFails, isNamed, type Seen, seenOperation } from './operations.ts'

/** Calls from a service to one operation. The file does not say which of the service's operations makes them. */
export interface ObservedFlow {
  source: string
  to: Seen
  count: number
}

export type SeenByService = ReadonlyMap<string, Seen[]>

/** What the files cannot tell about a caller's code: the shares of service pairs that have each habit. */
const habits = { swallowsFailure: 0.2, retriesOnce: 0.1, ignoresBody: 0.25, readsStrictly: 0.1 }
const timeoutMs = 10_000
/** Heartbeats and feature flags, which no user waits for. */
const background = /registry|flagd|consul|eureka/

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0)

/** Splits each edge over the operations that it names, so that both the edges' and the operations' counts are met. */
export function flowsOf(
  observed: Observed,
  seen: SeenByService,
  serviceOf: (app: string) => SimulatedService,
): ObservedFlow[] {
  const edges = observed.edges.map(({ source, target, count, span_names }) => {
    const known = seen.get(target) ?? []
    let named = known.filter((one) => span_names.some((spanName) => isNamed(one, spanName)))
    if (known.length === 0) {
      const spanName = span_names[0] ?? target
      const [, queue] = /^(.+) (?:process|receive)$/.exec(spanName) ?? []
      known.push(
        seenOperation(
          serviceOf(target),
          { protocol: queue ? 'queue' : 'thrift', spanName, verb: target, route: queue ?? spanName },
          count,
        ),
      )
    }
    if (named.length === 0) named = known
    return { count, flows: named.map((to): ObservedFlow => ({ source, to, count: to.count })) }
  })
  const flows = edges.flatMap((edge) => edge.flows)
  const scale = (group: ObservedFlow[], total: number): void => {
    const factor = total / (sum(group.map((flow) => flow.count)) || 1)
    for (const flow of group) flow.count *= factor
  }
  const inbound = [...seen.values()].flat().map((to) => ({ to, group: flows.filter((flow) => flow.to === to) }))
  for (let pass = 0; pass < 50; pass++) {
    for (const { to, group } of inbound) scale(group, to.count)
    for (const edge of edges) scale(edge.flows, edge.count)
  }
  for (const { to, group } of inbound) to.reached += sum(group.map((flow) => flow.count))
  return flows
}

/** The operations that most likely make `count` uses of something: by an equal count, else by name, else all of them. */
function likelyUsers(candidates: Seen[], count: number, words: Set<string>): Seen[] {
  const kinship = (one: Seen): number => sharedWords(words, wordsOf(one.operation.route))
  const gap = (one: Seen): number => Math.abs(one.reached - count) / count
  const twin = best(
    candidates.filter((one) => gap(one) < 0.03),
    (one) => kinship(one) - gap(one),
  )
  if (twin) return [twin]
  const closest = Math.max(...candidates.map(kinship))
  const namesakes = candidates.filter((one) => closest > 0 && kinship(one) === closest)
  return 2 * sum(namesakes.map((one) => one.reached)) >= count ? namesakes : candidates
}

function spread(users: Seen[], count: number, step: (times: number) => SimulatedStep): void {
  const times = count / sum(users.map((one) => one.reached))
  for (const { operation } of users) operation.steps.push(step(Math.abs(times - 1) < 0.03 ? 1 : times))
}

function preferring(candidates: Seen[], ...wishes: ((operation: SimulatedOperation) => boolean)[]): Seen[] {
  return (
    wishes.map((wish) => candidates.filter((one) => wish(one.operation))).find((kept) => kept.length > 0) ?? candidates
  )
}

function reaches(from: SimulatedOperation, goal: SimulatedOperation, visited = new Set<SimulatedOperation>()): boolean {
  if (from === goal) return true
  if (visited.has(from)) return false
  visited.add(from)
  return from.steps.some((step) => step.kind === 'call' && reaches(step.to, goal, visited))
}

const live = (seen: Seen[] = []): Seen[] => seen.filter((one) => one.reached > 0 && !alwaysFails(one))

function callTo(to: SimulatedOperation, source: string, times: number): SimulatedCall {
  const trait = (habit: keyof typeof habits): boolean => traitOf(habit, source, to.service.app) < habits[habit]
  const careful = trait('readsStrictly') ? 'strictly' : 'body'
  return {
    kind: 'call',
    to,
    times,
    timeoutMs,
    retries: Number(trait('retriesOnce')),
    reads: trait('ignoresBody') ? 'nothing' : careful,
    detached: to.protocol === 'queue' || background.test(to.service.app),
    ...(trait('swallowsFailure') ? { fallback: [] } : {}),
  }
}

/** The file drops a proxy's rare spellings of a route, so the edge's count is the better one. */
function relay(proxies: Seen[], to: SimulatedOperation, count: number): void {
  const listed = sum(proxies.map((proxy) => proxy.reached))
  for (const proxy of proxies) {
    proxy.count = (count * proxy.reached) / listed
    proxy.operation.steps.push({ kind: 'call', to, times: 1, timeoutMs: 3 * timeoutMs, retries: 0, reads: 'relays' })
  }
}

export function addCalls(flows: readonly ObservedFlow[], seen: SeenByService): void {
  for (const {
    source,
    to: { operation: to },
    count,
  } of flows) {
    const candidates = (seen.get(source) ?? []).filter((one) => one.reached > 0 && !reaches(to, one.operation))
    const relays = (fits: typeof sameRoute): Seen[] =>
      candidates.filter(
        ({ operation }) =>
          operation.verb === to.verb && operation.steps.length === 0 && fits(to.route, operation.route),
      )
    const proxies =
      to.protocol === 'http' ? [relays(sameRoute), relays(routeCovers)].find((found) => found.length > 0) : undefined
    if (proxies) relay(proxies, to, count)
    if (proxies || count < 1) continue
    const writes = to.protocol === 'http' && to.verb !== 'GET'
    const own = live(candidates).filter(
      ({ operation }) => !operation.steps.some((step) => step.kind === 'call' && step.reads === 'relays'),
    )
    const able = preferring(own, ({ verb }) => !writes || verb !== 'GET')
    const fitting = sum(able.map((one) => one.reached)) * 2 >= count ? able : own
    spread(likelyUsers(fitting, count, wordsOf(`${to.service.app} ${to.route}`)), count, (times) =>
      callTo(to, source, times),
    )
  }
}

const verbOfStatement: ReadonlyMap<string, string> = new Map([
  ['insert', 'POST'],
  ['update', 'PUT'],
  ['delete', 'DELETE'],
])

export function addQueries(
  observed: Observed,
  seen: SeenByService,
  serviceOf: (app: string) => SimulatedService,
): void {
  for (const {
    service,
    db_system: system,
    db_name: database,
    table,
    sql_type: operation,
    count,
  } of observed.db_operations) {
    const store = serviceOf(
      observed.infra_deps.find((dep) => dep.service === service && dep.system === system)?.target ?? system,
    ).app
    const verb = verbOfStatement.get(operation)
    const all = live(seen.get(service))
    const users = verb
      ? likelyUsers(
          preferring(
            all,
            (one) => one.verb === verb,
            (one) => one.verb !== 'GET',
          ),
          count,
          wordsOf(table),
        )
      : all
    const place = { store, system, database, table, operation }
    if (count > 0)
      spread(
        users,
        count,
        (times): SimulatedQuery => ({
          kind: 'query',
          ...place,
          workMs: system === 'redis' ? 0.2 : 0.8,
          times,
          timeoutMs,
        }),
      )
  }
}
