import type { Edge, Operation, Profile } from '@stumper/shared'
import { meanMs, quantile } from './histogram.ts'
import { isConnection, operationKey } from './operation.ts'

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
  /** The share of its service's spans that never arrived, going by the children that they left without a parent. */
  loss: Record<Side, number>
  /** Operations with no known parent, which may be its children. */
  detached: Step[]
}

export interface Hop extends Both<Edge> {
  from: Step
  to: Step
  remote: boolean
}

export function sumOf<Item>(items: readonly Item[], value: (item: Item) => number | undefined): number {
  let sum = 0
  for (const item of items) sum += value(item) ?? 0
  return sum
}

/** A subscription that stays open for longer than a window. It ends when its deadline comes, whatever else happens. */
function isStream({ op, before, after, children }: Step, { window }: Profile): boolean {
  if (!op.root || children.length > 0 || before?.self.n || after?.self.n) return false
  return quantile(op.duration, 0.5) > window.end_ms - window.start_ms
}

/** A sidecar's server span only waits for the server span of its own service, and takes no route of its own. */
function isInboundProxy({ op, children }: Step): boolean {
  const forwards = ({ to }: Hop): boolean => to.op.kind === 'server' && to.op.service === op.service
  return op.kind === 'server' && /\.svc\b|^ingress\b/.test(op.name) && children.length > 0 && children.every(forwards)
}

export function matchSteps(normal: Profile, abnormal: Profile): Step[] {
  const steps = new Map<string, Step>()
  for (const [side, profile] of [['before', normal] as const, ['after', abnormal] as const]) {
    const indexed = profile.operations.map((op) => {
      const key = operationKey(op)
      const isCall = op.kind === 'client' || op.kind === 'producer' || (op.protocol === 'db' && op.kind !== 'server')
      const step = steps.get(key) ?? {
        op,
        before: undefined,
        after: undefined,
        parents: [],
        children: [],
        isCall,
        loss: { before: 0, after: 0 },
        detached: [],
      }
      steps.set(key, step)
      step[side] = op
      return step
    })
    for (const edge of profile.edges) {
      const [from, to] = [indexed[edge.from], indexed[edge.to]]
      if (!from || !to || isConnection(to.op)) continue
      let hop = from.children.find((known) => known.to === to)
      if (!hop) {
        hop = { from, to, remote: edge.transit !== undefined, before: undefined, after: undefined }
        from.children.push(hop)
        to.parents.push(hop)
      }
      hop[side] = edge
    }
  }
  const all = [...steps.values()].filter((step) => !isStream(step, abnormal))
  // Where spans have no kind, a call is a span within a service whose children all lie in others.
  for (const step of all)
    if (step.op.kind === 'unknown' && step.children.length > 0 && step.children.every((hop) => hop.remote))
      step.isCall ||= step.parents.some((hop) => !hop.remote)
  for (const step of all) step.isCall ||= isInboundProxy(step)
  return all
}

/** Some frameworks open a span beside the call that it waits for, so that its self time is really the callee's. */
export function isShadow(step: Step): boolean {
  const [hop, ...others] = step.parents
  if (!hop || others.length > 0 || hop.remote || step.children.length > 0) return false
  const side = hop.before ? 'before' : 'after'
  const timeIn = (child: Hop): number => (child[side]?.count ?? 0) * meanMs(child.to.op.duration)
  const { duration, self } = hop.from[side] ?? hop.from.op
  const covered = (meanMs(duration) - meanMs(self)) * self.n
  return timeIn(hop) > covered * 0.8 && sumOf(hop.from.children, timeIn) > covered * 1.5
}

/** These steps, and every step that leads to one of them. */
export function stepsAbove(steps: readonly Step[]): Set<Step> {
  const found = new Set(steps)
  for (const step of found) for (const hop of step.parents) found.add(hop.from)
  return found
}

/** These steps, and every step that one of them leads to. */
export function stepsBelow(steps: readonly Step[]): Set<Step> {
  const found = new Set(steps)
  for (const step of found) for (const hop of step.children) found.add(hop.to)
  return found
}

/** Requests begin here: its spans have no parent, or one that an untraced load balancer made. */
export function isEntry({ op, parents }: Step): boolean {
  return op.root || (op.kind === 'server' && parents.length === 0 && op.reach.length === 0)
}

/** Requests or messages reach its service here. */
export function isInbound(step: Step): boolean {
  return isEntry(step) || step.parents.some((hop) => hop.remote)
}

/** Spans whose HTTP status is in this range. */
export function withStatus(op: Operation | undefined, from: number, to = from): number {
  return sumOf(Object.entries(op?.statuses ?? {}), ([status, n]) =>
    Number(status) >= from && Number(status) <= to ? n : 0,
  )
}

/** Requests that the normal window never saw and that were all turned away, as a crawler's or a scanner's are. */
export function isStray({ op, before, after }: Step): boolean {
  return op.kind === 'server' && !before && withStatus(after, 400, 499) === after?.count
}
