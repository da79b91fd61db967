import { familyOf, type Leaf, type Window } from '@stumper/shared'
import type { JvmMethod, SimulatedOperation, SimulatedQuery, SystemModel } from '../model.ts'
import { routeCovers } from '../routes.ts'
import { type Mechanism, mechanismOf } from './mechanisms.ts'

/** Without `during`, a leaf runs for the whole window. */
export type TimedLeaf = Leaf & { during?: Window }

export type SimulatedNoopCause =
  | 'cold-table'
  | 'method-never-called'
  | 'no-traffic'
  | 'not-http'
  | 'under-cpu-limit'
  | 'not-a-jvm'
  | 'no-lookup'
  | 'no-such-service'
  | 'harmless'

export interface LeafTruth {
  hadEffect: boolean
  /** User requests in which the fault broke something, moved a timestamp or added a millisecond or more. */
  requests: number
  /** Those of them in which it broke something, whether or not a caller recovered. */
  failed: number
  /** Delay that the fault itself added, summed over those requests. */
  addedMs: number
  noop: SimulatedNoopCause | null
}

const leastDelayMs = 1
const unmetCause: Partial<Record<Mechanism['at'], SimulatedNoopCause>> = {
  query: 'cold-table',
  method: 'method-never-called',
}

/** One leaf while it runs: where and when it applies, and a tally of what it did. Times count from the window's start. */
export class RunningFault {
  readonly leaf: Leaf
  readonly mechanism: Mechanism
  readonly fromMs: number
  readonly untilMs: number
  /** Why it can do nothing, whatever the traffic. */
  readonly misfit: SimulatedNoopCause | undefined
  /** When a request first reached its target. */
  metAtMs: number | undefined
  private readonly delays = new Map<string, number>()
  private readonly altered = new Set<string>()
  private readonly broken = new Set<string>()

  constructor(leaf: TimedLeaf, window: Window, model: SystemModel) {
    this.leaf = leaf
    this.mechanism = mechanismOf(leaf)
    this.fromMs = leaf.during ? leaf.during.start_ms - window.start_ms : 0
    this.untilMs = leaf.during ? leaf.during.end_ms - window.start_ms : Number.POSITIVE_INFINITY
    this.misfit = misfitOf(leaf, model)
  }

  runsAt(nowMs: number): boolean {
    return nowMs >= this.fromMs && nowMs < this.untilMs
  }

  /** True when it is running, and notes that traffic reached it. */
  meets(nowMs: number): boolean {
    if (!this.runsAt(nowMs)) return false
    this.metAtMs ??= nowMs
    return true
  }

  delayed(traceId: string, ms: number): number {
    this.delays.set(traceId, (this.delays.get(traceId) ?? 0) + ms)
    return ms
  }

  touched(traceId: string): void {
    this.altered.add(traceId)
  }

  broke(traceId: string): void {
    this.altered.add(traceId)
    this.broken.add(traceId)
  }

  coversPeer(peer: string): boolean {
    return (this.leaf.target.target_service ?? peer) === peer
  }

  coversHost(host: string): boolean {
    return (this.leaf.target.domain ?? '*').split(',').some((pattern) => {
      const label = pattern.trim().split('.')[0] ?? ''
      return label.endsWith('*') ? host.startsWith(label.slice(0, -1)) : label === host
    })
  }

  coversRoute(operation: SimulatedOperation): boolean {
    const { http_method = operation.verb, route = '*' } = this.leaf.target
    return (
      operation.protocol === 'http' &&
      http_method.toUpperCase() === operation.verb &&
      routeCovers(route, operation.route)
    )
  }

  coversMethod(method: JvmMethod): boolean {
    const { target } = this.leaf
    return (target.class ?? method.class) === method.class && (target.method ?? method.method) === method.method
  }

  coversQuery(query: SimulatedQuery): boolean {
    const { database, table, operation } = this.leaf.target
    const fits = (wanted: string | undefined, given: string): boolean =>
      !wanted || wanted.toLowerCase() === given.toLowerCase()
    return (
      query.system === 'mysql' &&
      fits(database, query.database) &&
      fits(table, query.table) &&
      (operation === 'all' || fits(operation, query.operation))
    )
  }

  truth(): LeafTruth {
    const delays = [...this.delays].filter(([, ms]) => ms >= leastDelayMs)
    const requests = new Set([...this.altered, ...delays.map(([traceId]) => traceId)]).size
    const addedMs = delays.reduce((sum, [, ms]) => sum + ms, 0)
    const hadEffect = requests > 0
    return { hadEffect, requests, failed: this.broken.size, addedMs, noop: hadEffect ? null : this.noopCause() }
  }

  private noopCause(): SimulatedNoopCause {
    const { mechanism } = this
    if (this.misfit) return this.misfit
    if (this.metAtMs === undefined) return unmetCause[mechanism.at] ?? 'no-traffic'
    if (mechanism.at === 'cpu' || (mechanism.at === 'method' && mechanism.burnsCores)) return 'under-cpu-limit'
    return mechanism.at === 'lookup' ? 'no-lookup' : 'harmless'
  }
}

function misfitOf(leaf: Leaf, model: SystemModel): SimulatedNoopCause | undefined {
  const service = model.services.get(leaf.app)
  if (!service) return 'no-such-service'
  if (familyOf(leaf) === 'jvm' && !service.jvm) return 'not-a-jvm'
  if (familyOf(leaf) === 'http' && !service.operations.some(({ protocol }) => protocol === 'http')) return 'not-http'
  return undefined
}
