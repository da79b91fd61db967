import { type Edge, type Operation, type Profile, serviceKey } from '@stumper/shared'
import { meanMs } from './histogram.ts'
import { operationKey } from './operation.ts'

export interface Both<Value> {
  before: Value | undefined
  after: Value | undefined
}

export type Side = keyof Both<unknown>

/** One operation in the normal window and in the abnormal one. */
export interface Step extends Both<Operation> {
  op: Operation
  parents: Hop[]
  children: Hop[]
  /** Its time is spent waiting for another service or a store. */
  isCall: boolean
}

export interface Hop extends Both<Edge> {
  from: Step
  to: Step
  remote: boolean
}

/** A caller's operation and one service that it reaches. Without hops, the callee has no spans of its own. */
export interface Call {
  step: Step
  callee: string
  hops: Hop[]
  /** The operation also calls other services, so its own figures are not this call's. */
  shared: boolean
}

/** All calls from one service to another. */
export interface Link {
  caller: string
  callee: string
  calls: Call[]
}

export interface Service {
  name: string
  /** Empty for a store, or a service that is not traced. */
  steps: Step[]
  incoming: Link[]
  outgoing: Link[]
}

/** Two profiles, matched operation by operation. */
export interface Comparison {
  normal: Profile
  abnormal: Profile
  steps: Step[]
  links: Link[]
  /** By `serviceKey`. */
  services: Map<string, Service>
}

function matchSteps(normal: Profile, abnormal: Profile): Step[] {
  const steps = new Map<string, Step>()
  for (const [side, profile] of [['before', normal] as const, ['after', abnormal] as const]) {
    const indexed = profile.operations.map((op) => {
      const key = operationKey(op)
      const isCall = op.kind === 'client' || op.kind === 'producer' || (op.protocol === 'db' && op.kind !== 'server')
      const step = steps.get(key) ?? { op, before: undefined, after: undefined, parents: [], children: [], isCall }
      steps.set(key, step)
      step[side] = op
      return step
    })
    for (const edge of profile.edges) {
      const [from, to] = [indexed[edge.from], indexed[edge.to]]
      if (!from || !to) continue
      let hop = from.children.find((known) => known.to === to)
      if (!hop) {
        hop = { from, to, remote: edge.transit !== undefined, before: undefined, after: undefined }
        from.children.push(hop)
        to.parents.push(hop)
      }
      hop[side] = edge
    }
  }
  const all = [...steps.values()]
  // Where spans have no kind, a call is a span within a service whose children all lie in others.
  for (const step of all)
    if (step.op.kind === 'unknown' && step.children.length > 0 && step.children.every((hop) => hop.remote))
      step.isCall ||= step.parents.some((hop) => !hop.remote)
  return all
}

/** `cart.shop3.svc.cluster.local:80` is `cart`. An address names no service. */
export function hostService(host: string): string | undefined {
  return /^[\d.:[\]a-f]+$/.test(host) && /[.:]/.test(host) ? undefined : host.split(/[.:]/, 1)[0]
}

/** The callee of database calls that name no host. */
export const unnamedStore = '(database)'

function callsOf(step: Step): Call[] {
  const remote = step.children.filter((hop) => hop.remote)
  const callees = [...new Set(remote.map((hop) => hop.to.op.service))]
  if (callees.length > 0)
    return callees.map((callee) => ({
      step,
      callee,
      hops: remote.filter((hop) => hop.to.op.service === callee),
      shared: callees.length > 1 || !step.isCall,
    }))
  if (!step.isCall || step.children.length > 0) return []
  const callee = hostService(step.op.peer ?? '') || (step.op.protocol === 'db' ? unnamedStore : undefined)
  return callee ? [{ step, callee, hops: [], shared: false }] : []
}

function build(normal: Profile, abnormal: Profile): Comparison {
  const steps = matchSteps(normal, abnormal)
  const services = new Map<string, Service>()
  const byName = new Map<string, Service>()
  function named(name: string): Service {
    const known = byName.get(name)
    if (known) return known
    const service = services.get(serviceKey(name)) ?? { name, steps: [], incoming: [], outgoing: [] }
    services.set(serviceKey(name), service)
    byName.set(name, service)
    return service
  }
  for (const step of steps) named(step.op.service).steps.push(step)
  const links: Link[] = []
  for (const call of steps.flatMap(callsOf)) {
    const [caller, callee] = [named(call.step.op.service), named(call.callee)]
    const known = caller.outgoing.find((link) => link.callee === callee.name)
    if (known) {
      known.calls.push(call)
      continue
    }
    const link = { caller: caller.name, callee: callee.name, calls: [call] }
    links.push(link)
    caller.outgoing.push(link)
    callee.incoming.push(link)
  }
  return { normal, abnormal, steps, links, services }
}

// Verifying and grading ask for the same comparison, and a planner asks about one profile many times.
const remembered = new WeakMap<Profile, Comparison>()

export function compare({ normal, abnormal }: { normal: Profile; abnormal: Profile }): Comparison {
  const known = remembered.get(abnormal)
  if (known?.normal === normal) return known
  const comparison = build(normal, abnormal)
  remembered.set(abnormal, comparison)
  return comparison
}

export function serviceNamed(comparison: Comparison, name: string): Service {
  return comparison.services.get(serviceKey(name)) ?? { name, steps: [], incoming: [], outgoing: [] }
}

export function callsOver(links: readonly Link[]): Call[] {
  return links.flatMap((link) => link.calls)
}

/** Some frameworks open a span beside the call that it waits for, so that its self time is really the callee's. */
function isShadow(step: Step): boolean {
  const [hop, ...others] = step.parents
  if (!hop || others.length > 0 || hop.remote || step.children.length > 0) return false
  const side = hop.before ? 'before' : 'after'
  const timeIn = (child: Hop): number => (child[side]?.count ?? 0) * meanMs(child.to.op.duration)
  const { duration, self } = hop.from[side] ?? hop.from.op
  const covered = (meanMs(duration) - meanMs(self)) * self.n
  return timeIn(hop) > covered * 0.8 && sumOf(hop.from.children, timeIn) > covered * 1.5
}

/** The operations in which a service does its own work. */
export function workOf(service: Service): Step[] {
  return service.steps.filter((step) => !step.isCall && !isShadow(step))
}

export function sumOf<Item>(items: readonly Item[], value: (item: Item) => number | undefined): number {
  let sum = 0
  for (const item of items) sum += value(item) ?? 0
  return sum
}

export function callCount(call: Call, side: Side): number {
  return call.shared ? sumOf(call.hops, (hop) => hop[side]?.count) : (call.step[side]?.count ?? 0)
}

/** These steps, and every step that leads to one of them. */
export function stepsAbove(steps: readonly Step[]): Set<Step> {
  const found = new Set(steps)
  for (const step of found) for (const hop of step.parents) found.add(hop.from)
  return found
}
