import {
  chaosTypes,
  type NoopCause,
  type Operation,
  type Point,
  type Profile,
  serviceKey,
  type TargetShape,
} from '@stumper/shared'
import {
  type Call,
  type Comparison,
  callsOver,
  hostService,
  type ServiceNode,
  serviceNamed,
  unnamedStore,
  workOf,
} from '../comparison.ts'
import { alone } from '../entrance.ts'
import { foldedRoutesMatch, foldRoute } from '../routes.ts'
import { type Step, stepsAbove, stepsBelow } from '../steps.ts'

/** The traffic that a point strikes. */
export interface TargetTraffic {
  service: ServiceNode
  /** Operations of the service itself. */
  steps: Step[]
  /** Calls that cross the fault. */
  calls: Call[]
  /** The spans lack the detail to find the target, so this is its whole service or all of its kind. */
  widened: boolean
  label: string
  /** The likely cause of a no-op when nothing is struck. */
  coldCause: NoopCause
}

type Finder = (point: Point, service: ServiceNode, comparison: Comparison) => Partial<TargetTraffic>

/** A service that only makes calls, as a load generator does, has no other spans to go by. */
const wholeService: Finder = (_, service) => {
  const work = workOf(service)
  return { steps: work.length > 0 ? work : service.steps, calls: callsOver(service.incoming) }
}

const callsTo = (service: ServiceNode, name: string): Call[] =>
  callsOver(service.outgoing).filter(
    ({ callee, step }) =>
      serviceKey(callee) === serviceKey(name) || serviceKey(hostService(step.op.peer ?? '') ?? '') === serviceKey(name),
  )

/** A call that names the peer as its host and reaches another service went to a proxy, whose own calls carry it on. */
function throughProxies(calls: readonly Call[], peer: ServiceNode, comparison: Comparison): Call[] {
  const proxied = calls.filter((call) => call.callee !== peer.name).flatMap((call) => call.hops.map((hop) => hop.to))
  if (proxied.length === 0 || peer.steps.length === 0) return [...calls]
  const [below, above] = [stepsBelow(proxied), stepsAbove(peer.steps)]
  const onward = callsOver(comparison.links).filter(
    ({ step, hops }) => below.has(step) && step.op.service !== peer.name && hops.some((hop) => above.has(hop.to)),
  )
  return [...calls, ...onward]
}

/** Packets from the app to its peer are requests one way and replies the other. */
const pair: Finder = ({ target }, service, comparison) => {
  if (!target.target_service) return { calls: callsOver([...service.incoming, ...service.outgoing]), widened: true }
  const peer = serviceNamed(comparison, target.target_service)
  const calls = [
    ...new Set([
      ...throughProxies(callsTo(service, peer.name), peer, comparison),
      ...throughProxies(callsTo(peer, service.name), service, comparison),
    ]),
  ]
  const found = { label: `${service.name} and ${peer.name}`, coldCause: 'no-traffic-on-pair' as const }
  // A peer with no spans and no calls to its name may be the store that database spans leave unnamed.
  if (calls.length > 0 || peer.steps.length + peer.incoming.length > 0) return { ...found, calls }
  return { ...found, calls: callsTo(service, unnamedStore) }
}

const lookups: Finder = ({ target }, service) => {
  const hosts = (target.domain ?? '*').split(',').map((pattern) => hostService(pattern.trim()) ?? '')
  const calls = hosts.flatMap((host) =>
    host.endsWith('*')
      ? callsOver(service.outgoing).filter((call) => call.callee.startsWith(host.slice(0, -1)))
      : callsTo(service, host),
  )
  const label = `${service.name} and ${target.domain ?? 'the hosts that it calls'}`
  return { calls: [...new Set(calls)], label, coldCause: 'no-traffic-on-pair' }
}

const isServed = (step: Step): boolean =>
  !step.isCall && (step.op.root || step.op.kind === 'server' || step.parents.some((hop) => hop.remote))

/** The proxy sits before the app's server. In older datapacks it sat on the caller, and the point names the callee. */
const route: Finder = ({ target }, app, comparison) => {
  const verb = target.http_method?.toUpperCase()
  const wanted = target.route === undefined ? undefined : foldRoute(target.route)
  const fits = (op: Operation): boolean =>
    (!verb || verb === '*' || !op.verb || op.verb === verb) &&
    (!wanted || !op.route || foldedRoutesMatch(op.route, wanted))
  const server = target.target_service ? serviceNamed(comparison, hostService(target.target_service) ?? '') : app
  const label = [verb, target.route, target.route || verb ? 'of' : '', server.name].filter(Boolean).join(' ')
  const inbound = server.steps.filter(isServed)
  const served = inbound.filter(({ op }) => op.protocol === undefined || op.protocol === 'http')
  if (inbound.length > 0 && served.length === 0) return { label, coldCause: 'not-http-server' }
  const fitting = served.filter((step) => fits(step.op))
  const exact = fitting.filter((step) => step.op.route === wanted)
  const steps = exact.length > 0 ? exact : fitting
  const calls = (server === app ? callsOver(server.incoming) : callsTo(app, server.name)).flatMap((call) => {
    const hops = call.hops.filter((hop) => steps.includes(hop.to))
    const { op } = call.step
    if (call.shared) return hops.length > 0 ? [{ ...call, hops }] : []
    // A call that is always aborted, or whose path is rewritten, never meets the route's own span.
    if (op.route && hops.length === 0)
      return op.protocol === 'http' && fits(op) && !call.hops.some((hop) => hop.before) ? [call] : []
    if (call.hops.length === 0) return op.protocol === 'http' && fits(op) ? [call] : []
    if (hops.length === 0 || (op.route && !steps.some((step) => step.op.route) && !fits(op))) return []
    return [op.route || hops.length === call.hops.length ? call : { ...call, hops, shared: true }]
  })
  return {
    service: server,
    steps,
    calls,
    label,
    coldCause: 'route-never-called',
    widened: !steps.some((step) => step.op.route),
  }
}

/** Most methods have no span. Then the fault shows in whichever span of the service encloses it. */
const method: Finder = (point, service, comparison) => {
  const { class: className, method: name } = point.target
  const whole = { ...wholeService(point, service, comparison), widened: true }
  if (!name) return whole
  const simple = className?.split(/[.$]/).at(-1) ?? ''
  const ends = (text: string | undefined): boolean => `.${text}`.endsWith(`${simple && '.'}${simple}.${name}`)
  const own = service.steps.filter(({ op }) => ends(op.code) || ends(op.name))
  const found = {
    label: `${simple && `${simple}.`}${name} in ${service.name}`,
    coldCause: 'method-never-called' as const,
  }
  if (own.length === 0) return { ...whole, ...found }
  // The agent's rule may run before the method's span opens, and so in its parent's time.
  const enclosing = own.flatMap((step) => step.parents.filter((hop) => !hop.remote).map((hop) => hop.from))
  return { ...found, steps: [...new Set([...own, ...enclosing])], calls: whole.calls }
}

const table: Finder = (point, service, comparison) => {
  const wanted = point.target.table?.toLowerCase()
  const verb = point.target.operation?.toLowerCase()
  const label = `${[verb, wanted && `on ${wanted}`].filter(Boolean).join(' ') || 'queries'} in ${service.name}`
  const found = { label, coldCause: 'cold-table' as const }
  const queries = service.steps.filter(({ op }) => op.protocol === 'db')
  if (queries.length === 0) return { ...wholeService(point, service, comparison), ...found, widened: true }
  const widened = !queries.some(({ op }) => op.table)
  const steps = queries.filter(
    ({ op }) =>
      (!verb || verb === 'all' || !op.verb || op.verb === verb) &&
      (!wanted ||
        widened ||
        [op.table, ...(op.joined ?? [])].some((name) => name?.toLowerCase().split('.').at(-1) === wanted)),
  )
  return { ...found, steps, widened }
}

const finders: Record<TargetShape, Finder> = {
  app: wholeService,
  container: wholeService,
  net: pair,
  dns: lookups,
  http: route,
  method,
  mutator: method,
  db: table,
}

export function trafficAt(point: Point, comparison: Comparison): TargetTraffic {
  const service = serviceNamed(comparison, point.app)
  const found = finders[chaosTypes[point.chaos_type].shape](point, service, comparison)
  return { service, steps: [], calls: [], widened: false, label: service.name, coldCause: 'no-traffic', ...found }
}

/** The service's own operations, or else the calls that cross the fault. */
export function targetSteps({ steps, calls }: TargetTraffic): Step[] {
  return steps.length > 0 ? steps : [...new Set(calls.map((call) => call.step))]
}

/** The operations that a fault at this point would strike. Empty when the point is cold. */
export function operationsHit(point: Point, profile: Profile): Operation[] {
  return targetSteps(trafficAt(point, alone(profile))).map((step) => step.op)
}
