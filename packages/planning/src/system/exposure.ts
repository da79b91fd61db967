import { hostService, routesMatch } from '@stumper/analysis'
import { chaosTypes, getOrInsert, type Point, serviceKey, type Target, type TargetShape } from '@stumper/shared'
import { siteKey } from './catalog.ts'
import { type Endpoint, type Flow, type ServiceTraffic, serviceOf, type Traffic } from './traffic.ts'

/**
 * How the traffic at a point is known. `seen`: spans show the point itself. `namesake`: they show a method of the same
 * name. `logged`: its service's log names the method. `hinted`: a route shares words with the method. `unknown`: only
 * its service is seen. `cold`: it would be seen, and is not.
 */
export type Sighting = 'seen' | 'namesake' | 'logged' | 'hinted' | 'unknown' | 'cold'

/** The traffic that a fault at one site would meet, per window. */
export interface Exposure {
  sighting: Sighting
  calls: number
  meanMs: number
  errorShare: number
  /** The entrance endpoint that would suffer most, with its requests that come here and their calls each. */
  worst?: { endpoint: Endpoint; requests: number; callsPerRequest: number }
  /** The share of all users' requests that come here, and the endpoints that they belong to. */
  userShare: number
  endpoints: readonly Endpoint[]
  reach: Flow['reach']
  /** All of it lies behind a queue. */
  detached: boolean
  /** Services from the entrance to the fault, as the worst endpoint's requests go. */
  path: readonly string[]
  /** The services on each side of the fault. */
  above: readonly string[]
  below: readonly string[]
}

type Found = { sighting: Sighting; flows: Flow[] }

const inbound = (service: ServiceTraffic): Flow[] => service.flows.filter((flow) => flow.role === 'inbound')
const seenOrCold = (flows: Flow[]): Found => ({ sighting: flows.length > 0 ? 'seen' : 'cold', flows })
const unknown = (flows: Flow[]): Found => ({ sighting: flows.length > 0 ? 'unknown' : 'cold', flows })
const same = (a: string | undefined, b: string | undefined): boolean => !a || !b || a.toLowerCase() === b.toLowerCase()

function callsTo(service: ServiceTraffic, hosts: string | undefined): Found {
  const peers = hosts?.split(',').map((host) => serviceKey(hostService(host) ?? host))
  const calls = service.flows.filter((flow) => flow.role === 'outbound')
  const toPeer = calls.filter((flow) => !peers || peers.includes(serviceKey(flow.callee ?? '')))
  // Some stores are named by no span, so a call without a peer may be the one.
  return toPeer.length > 0 ? seenOrCold(toPeer) : unknown(calls.filter((flow) => !flow.callee))
}

function routeFlows(service: ServiceTraffic, { route, http_method }: Target): Found {
  const served = inbound(service).filter((flow) => flow.protocol !== 'rpc' && flow.protocol !== 'messaging')
  if (!route) return seenOrCold(served)
  const routed = served.filter((flow) => flow.route)
  if (routed.length === 0) return unknown(served)
  return seenOrCold(routed.filter((flow) => same(flow.verb, http_method) && routesMatch(route, flow.route ?? '')))
}

function tableFlows(service: ServiceTraffic, { table, operation }: Target): Found {
  const queries = service.flows.filter((flow) => flow.protocol === 'db')
  const alike = queries.filter((flow) => operation === 'all' || same(flow.verb, operation))
  if (!queries.some((flow) => flow.table)) return unknown(alike)
  return seenOrCold(alike.filter((flow) => flow.table && same(flow.table, table)))
}

export function shortClass(target: Target): string {
  const name = target.class ?? ''
  return name.slice(name.lastIndexOf('.') + 1)
}

const commonWords = new Set(['get', 'set', 'all', 'api', 'and', 'for', 'service', 'info'])

function wordsOf(text: string): string[] {
  const words = text.match(/[A-Z]?[a-z]{3,}/g) ?? []
  return words.map((word) => word.toLowerCase().replace(/s$/, '')).filter((word) => !commonWords.has(word))
}

/** Most methods have no span, so they are placed by a span of the same name, by a log line or by the words of a route. */
function methodFlows(service: ServiceTraffic, target: Target): Found {
  const owner = shortClass(target)
  const named = (flow: Flow): string => `.${flow.code ?? flow.name}`
  const own = service.flows.filter((flow) => flow.role !== 'outbound')
  const namesakes = own.filter((flow) => named(flow).endsWith(`.${target.method}`))
  const exact = namesakes.filter((flow) => named(flow).endsWith(`.${owner}.${target.method}`))
  if (exact.length > 0) return seenOrCold(exact)
  const traced = owner.endsWith('Controller') ? 'Controller.' : `.${owner}.`
  if (own.some((flow) => named(flow).includes(traced))) return seenOrCold([])
  if (namesakes.length > 0) return { sighting: 'namesake', flows: namesakes }
  const words = wordsOf(target.method ?? '').filter((word) => !serviceKey(service.name).includes(word))
  const hinted = inbound(service).filter((flow) => words.some((word) => flow.name.toLowerCase().includes(word)))
  // A name of one word, such as `query`, is in many a sentence.
  if (/[a-z][A-Z_]/.test(target.method ?? '') && service.loggedWords.has(target.method ?? ''))
    return { sighting: 'logged', flows: hinted.length > 0 ? hinted : inbound(service) }
  return hinted.length > 0 ? { sighting: 'hinted', flows: hinted } : unknown(inbound(service))
}

/** A store sends no spans of its own, so it is seen from its callers. */
function serviceFlows(service: ServiceTraffic, _target: Target, traffic: Traffic): Found {
  const own = inbound(service)
  if (own.length > 0) return seenOrCold(own)
  const callers = [...service.callers].flatMap((name) => serviceOf(traffic, name)?.flows ?? [])
  return seenOrCold(callers.filter((flow) => flow.callee && serviceKey(flow.callee) === serviceKey(service.name)))
}

const flowsByShape = {
  app: serviceFlows,
  container: serviceFlows,
  net: (service, target) => callsTo(service, target.target_service),
  dns: (service, target) => callsTo(service, target.domain),
  http: routeFlows,
  method: methodFlows,
  mutator: methodFlows,
  db: tableFlows,
} satisfies Record<TargetShape, (service: ServiceTraffic, target: Target, traffic: Traffic) => Found>

function measure(traffic: Traffic, point: Point): Exposure {
  const { shape } = chaosTypes[point.chaos_type]
  const service = serviceOf(traffic, point.app)
  const { sighting, flows } = service ? flowsByShape[shape](service, point.target, traffic) : seenOrCold([])
  const total = (field: 'count' | 'errors' | 'totalMs'): number => flows.reduce((sum, flow) => sum + flow[field], 0)
  const calls = total('count')
  let worst: Exposure['worst']
  let [users, harm] = [0, 0]
  const reached = new Map<Endpoint, { requests: number; calls: number }>()
  for (const flow of flows)
    for (const [endpoint, { requests, calls }] of flow.reach) {
      const sum = reached.get(endpoint) ?? { requests: 0, calls: 0 }
      reached.set(endpoint, { requests: sum.requests + requests, calls: sum.calls + calls })
    }
  const endpoints = traffic.endpoints.filter((endpoint) => reached.has(endpoint))
  for (const endpoint of endpoints) {
    const sum = reached.get(endpoint) ?? { requests: 0, calls: 0 }
    const requests = Math.min(endpoint.requests, sum.requests)
    users += requests
    // A breach shows when it takes many of an endpoint's requests, and a large share of them.
    if (requests ** 2 / endpoint.requests <= harm) continue
    harm = requests ** 2 / endpoint.requests
    worst = { endpoint, requests, callsPerRequest: sum.calls / requests }
  }
  const outward = shape === 'net' || shape === 'dns' || shape === 'db'
  const path = (service && worst?.endpoint.paths.get(service)) ?? []
  const detached = flows.length > 0 && flows.every((flow) => flow.detached)
  const above = shape === 'net' || shape === 'dns' ? [service?.name ?? point.app] : [...(service?.callers ?? [])]
  return {
    sighting,
    calls,
    meanMs: calls && total('totalMs') / calls,
    errorShare: calls && total('errors') / calls,
    worst,
    userShare: users / traffic.requests,
    endpoints,
    reach: reached,
    detached,
    path,
    above,
    below: outward ? [...new Set(flows.flatMap((flow) => flow.callee ?? []))] : [...(service?.callees ?? [])],
  }
}

interface Measured {
  sites: Map<string, Exposure>
  /** By method, which spares a large catalog a key for each of its points. */
  methods: Map<string | undefined, { app: string; owner: string; exposure: Exposure }[]>
}

const measured = new WeakMap<Traffic, Measured>()

/** Measured once a site: a large catalog has many faults at each method. */
export function exposureOf(traffic: Traffic, point: Point): Exposure {
  const { sites, methods } = getOrInsert(measured, traffic, (): Measured => ({ sites: new Map(), methods: new Map() }))
  const { shape } = chaosTypes[point.chaos_type]
  if (shape !== 'method' && shape !== 'mutator')
    return getOrInsert(sites, shape + siteKey(point), () => measure(traffic, point))
  const { app, target } = point
  const [namesakes, owner] = [getOrInsert(methods, target.method, () => []), shortClass(target)]
  const known = namesakes.find((one) => one.app === app && one.owner === owner)
  if (known) return known.exposure
  const exposure = measure(traffic, point)
  namesakes.push({ app, owner, exposure })
  return exposure
}
