import { type Profile, serviceKey } from '@stumper/shared'
import { isConnection } from './operation.ts'
import { markLoss } from './span-loss.ts'
import { type LogStatement, matchStatements } from './statements.ts'
import { type Hop, isShadow, matchSteps, type Side, type Step, sumOf } from './steps.ts'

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

export interface ServiceNode {
  name: string
  /** Empty for a store, or a service that is not traced. */
  steps: Step[]
  /** Its name lookups and connection attempts. */
  connections: Step[]
  /** What it logs. */
  statements: LogStatement[]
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
  services: Map<string, ServiceNode>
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

/** Where a client library has no spans, its failed connections are all that shows of its calls. */
function untracedClient(step: Step, calls: readonly Call[]): Call[] {
  const { service, peer } = step.op
  const callee = hostService(peer ?? '')
  if (!callee || !step.after?.errors) return []
  const isTraced = calls.some(
    ({ step: { op }, callee: other }) => op.service === service && (op.peer === peer || other === callee),
  )
  return isTraced ? [] : [{ step, callee, hops: [], shared: false }]
}

const emptyService = (name: string): ServiceNode => ({
  name,
  steps: [],
  connections: [],
  statements: [],
  incoming: [],
  outgoing: [],
})

function build(normal: Profile, abnormal: Profile): Comparison {
  const matched = matchSteps(normal, abnormal)
  const steps = matched.filter((step) => !isConnection(step.op))
  markLoss(steps)
  const connections = matched.filter((step) => isConnection(step.op))
  const services = new Map<string, ServiceNode>()
  const byName = new Map<string, ServiceNode>()
  function named(name: string): ServiceNode {
    const known = byName.get(name)
    if (known) return known
    const service = services.get(serviceKey(name)) ?? emptyService(name)
    services.set(serviceKey(name), service)
    byName.set(name, service)
    return service
  }
  for (const step of steps) named(step.op.service).steps.push(step)
  for (const step of connections) named(step.op.service).connections.push(step)
  const links: Link[] = []
  const calls = steps.flatMap(callsOf)
  for (const call of [...calls, ...connections.flatMap((step) => untracedClient(step, calls))]) {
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
  for (const statement of matchStatements(normal, abnormal))
    services.get(serviceKey(statement.template.service))?.statements.push(statement)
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

export function serviceNamed(comparison: Comparison, name: string): ServiceNode {
  return comparison.services.get(serviceKey(name)) ?? emptyService(name)
}

export function callsOver(links: readonly Link[]): Call[] {
  return links.flatMap((link) => link.calls)
}

/** The operations in which a service does its own work. */
export function workOf(service: ServiceNode): Step[] {
  return service.steps.filter((step) => !step.isCall && !isShadow(step))
}

export function callCount(call: Call, side: Side): number {
  return call.shared ? sumOf(call.hops, (hop) => hop[side]?.count) : (call.step[side]?.count ?? 0)
}
