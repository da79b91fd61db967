import {
  entranceEndpoints,
  entranceService,
  hostService,
  meanMs,
  mergeHistograms,
  sloHeadroomMs,
} from '@stumper/analysis'
import { groupBy, isLoadGenerator, type Operation, type Profile, serviceKey } from '@stumper/shared'

/** Counts here are per window, averaged over the windows that were read. */
export interface Endpoint {
  name: string
  requests: number
  meanMs: number
  errorShare: number
  /** The added latency that would break the SLO. */
  headroomMs: number
  /** The shortest way of its requests from the entrance to each service, both included. */
  paths: Map<ServiceTraffic, string[]>
}

/** One operation of a service, or its calls from one operation to one callee. */
export interface Flow extends Pick<Operation, 'name' | 'protocol' | 'verb' | 'route' | 'table' | 'code'> {
  role: 'inbound' | 'internal' | 'outbound'
  callee?: string
  /** It runs only for a message, so no user waits for it. */
  detached: boolean
  count: number
  errors: number
  totalMs: number
  /** Per entrance endpoint: its requests that come here, and the calls that they make here. */
  reach: Map<Endpoint, { requests: number; calls: number }>
}

export interface ServiceTraffic {
  name: string
  flows: Flow[]
  callers: Set<string>
  callees: Set<string>
  /** The words of its log templates. Many programs name the method that writes a line. */
  loggedWords: Set<string>
  cpuCores?: number
  cpuLimitCores?: number
}

/** What a few normal windows say about a system. */
export interface Traffic {
  windows: number
  windowMs: number
  entrance: string | undefined
  endpoints: Endpoint[]
  requests: number
  /** By `serviceKey`. */
  services: Map<string, ServiceTraffic>
}

export interface Whereabouts {
  system: string
  entrance?: string
}

export function serviceOf(traffic: Traffic, name: string): ServiceTraffic | undefined {
  return traffic.services.get(serviceKey(name))
}

function ensureService(traffic: Traffic, name: string): ServiceTraffic {
  const service = serviceOf(traffic, name) ?? {
    name,
    flows: [],
    callers: new Set(),
    callees: new Set(),
    loggedWords: new Set(),
  }
  traffic.services.set(serviceKey(name), service)
  return service
}

function endpointsOf(rootsByWindow: readonly Operation[][]): Map<Operation, Endpoint> {
  const nameOf = ({ name, verb, route }: Operation): string => (route ? [verb, route].filter(Boolean).join(' ') : name)
  const byName = groupBy(rootsByWindow.flat(), nameOf)
  const endpoints = new Map<Operation, Endpoint>()
  for (const [name, roots] of byName) {
    const count = roots.reduce((sum, root) => sum + root.count, 0)
    const endpoint = {
      name,
      requests: count / rootsByWindow.length,
      meanMs: meanMs(mergeHistograms(roots.map((root) => root.duration))),
      errorShare: roots.reduce((sum, root) => sum + root.errors, 0) / count,
      headroomMs: roots.reduce((sum, root) => sum + root.count * sloHeadroomMs(root), 0) / count,
      paths: new Map(),
    }
    for (const root of roots) endpoints.set(root, endpoint)
  }
  return endpoints
}

type Reach = Operation['reach']

/** A call edge carries no more of an endpoint's requests than either of its ends. */
function commonReach(from: Reach, to: Reach): Reach {
  return from.flatMap(([root, requests, calls]): Reach => {
    const other = to.find((entry) => entry[0] === root)
    if (!other) return []
    return [[root, Math.min(requests, other[1]), Math.min(other[2], Math.max(calls, other[1]))]]
  })
}

/** The operations that a request reaches with no queue on the way. */
function awaitedIn({ operations, edges }: Profile): Set<Operation | undefined> {
  const children = groupBy(edges, ({ from }) => operations[from])
  const called = new Set(edges.map(({ to }) => operations[to]))
  const awaited = new Set<Operation | undefined>(operations.filter((op) => !called.has(op) && op.kind !== 'consumer'))
  for (const op of awaited)
    for (const { to } of children.get(op) ?? []) if (operations[to]?.kind !== 'consumer') awaited.add(operations[to])
  return awaited
}

function addFlows(traffic: Traffic, profile: Profile, endpoints: Map<Operation, Endpoint>, known: Map<string, Flow>) {
  const awaited = awaitedIn(profile)
  const add = (operation: Operation, role: Flow['role'], count: number, reach: Reach, callee?: string): void => {
    const { service, name, protocol, verb, route, table, code } = operation
    const key = [service, role, name, verb, route, table, code, callee].join('\n')
    const flow: Flow = known.get(key) ?? {
      ...{ name, protocol, verb, route, table, code, role, callee },
      ...{ detached: !awaited.has(operation), count: 0, errors: 0, totalMs: 0, reach: new Map() },
    }
    if (!known.has(key)) ensureService(traffic, service).flows.push(flow)
    known.set(key, flow)
    flow.count += count / traffic.windows
    flow.errors += (operation.errors * count) / operation.count / traffic.windows
    flow.totalMs += (meanMs(operation.duration) * count) / traffic.windows
    for (const [root, requests, calls] of reach) {
      const rootOperation = profile.operations[root]
      const endpoint = rootOperation && endpoints.get(rootOperation)
      if (!endpoint) continue
      const sum = flow.reach.get(endpoint) ?? { requests: 0, calls: 0 }
      sum.requests += requests / traffic.windows
      sum.calls += calls / traffic.windows
      flow.reach.set(endpoint, sum)
    }
    if (!callee || serviceKey(callee) === serviceKey(service) || isLoadGenerator(service)) return
    ensureService(traffic, service).callees.add(ensureService(traffic, callee).name)
    ensureService(traffic, callee).callers.add(ensureService(traffic, service).name)
  }
  const [called, calling] = [new Set<Operation>(), new Set<Operation>()]
  for (const edge of profile.edges) {
    const [from, to] = [profile.operations[edge.from], profile.operations[edge.to]]
    if (!from || !to || from.service === to.service) continue
    add(from, 'outbound', edge.count, commonReach(from.reach, to.reach), to.service)
    called.add(to)
    calling.add(from)
  }
  for (const operation of profile.operations) {
    const { kind, count, reach, peer } = operation
    if (kind === 'client' || kind === 'producer') {
      if (!calling.has(operation)) add(operation, 'outbound', count, reach, peer && (hostService(peer) ?? peer))
    } else {
      const inbound = kind === 'server' || kind === 'consumer' || operation.root || called.has(operation)
      add(operation, inbound ? 'inbound' : 'internal', count, reach)
    }
  }
}

function addGauges(traffic: Traffic, profile: Profile): void {
  for (const { service, gauge, mean } of profile.gauges) {
    const known = gauge === 'cpu_cores' && serviceOf(traffic, service)
    if (!known) continue
    const share = profile.gauges.find((other) => other.service === service && other.gauge === 'cpu_limit')
    known.cpuCores = mean
    if (share?.mean) known.cpuLimitCores = Math.round((100 * mean) / share.mean) / 100
  }
}

function addPaths(traffic: Traffic, endpoint: Endpoint): void {
  const entrance = traffic.entrance === undefined ? undefined : serviceOf(traffic, traffic.entrance)
  if (!entrance) return
  endpoint.paths.set(entrance, [entrance.name])
  for (const [service, path] of endpoint.paths)
    for (const flow of service.flows) {
      const callee = flow.callee && flow.reach.has(endpoint) && serviceOf(traffic, flow.callee)
      if (callee && !endpoint.paths.has(callee)) endpoint.paths.set(callee, [...path, callee.name])
    }
}

/** Undefined when the windows hold no request from a user: the pool is cold. */
export function trafficOf(normalWindows: readonly Profile[], where: Whereabouts): Traffic | undefined {
  const roots = normalWindows.map((profile) => entranceEndpoints(profile, where))
  const profiles = normalWindows.filter((_, index) => roots[index]?.length)
  const newest = profiles.at(-1)
  if (!newest) return undefined
  const byRoot = endpointsOf(roots.filter(({ length }) => length > 0))
  const endpoints = [...new Set(byRoot.values())]
  const traffic: Traffic = {
    windows: profiles.length,
    windowMs: newest.window.end_ms - newest.window.start_ms,
    entrance: entranceService(newest, where),
    endpoints,
    requests: endpoints.reduce((sum, endpoint) => sum + endpoint.requests, 0),
    services: new Map(),
  }
  const flows = new Map<string, Flow>()
  for (const profile of profiles) addFlows(traffic, profile, byRoot, flows)
  for (const { service, text } of profiles.flatMap(({ logs }) => logs?.templates ?? []))
    for (const word of text.split(/\W+/)) serviceOf(traffic, service)?.loggedWords.add(word)
  addGauges(traffic, newest)
  for (const endpoint of endpoints) addPaths(traffic, endpoint)
  return traffic
}
