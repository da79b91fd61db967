import type { ManifestPoint } from '@stumper/aegis'
import { getOrInsert } from '@stumper/shared'

export interface Workload {
  app: string
  container: string
  cpuLimitCores: number
  memoryLimitMib: number
}

export interface Service extends Workload {
  jvm: boolean
  /** Requests that it serves at once, at the default traffic. The rest wait inside their server span. */
  workers: number
  /** Calls after which a connection to it is made anew. Without it, a connection lasts as long as is usual for its protocol. */
  callsPerConnection?: number
  operations: Operation[]
}

export type Protocol = 'http' | 'grpc' | 'thrift' | 'queue'

export interface Operation {
  service: Service
  protocol: Protocol
  spanName: string
  /** The HTTP method, or the RPC service. */
  verb: string
  /** The HTTP route, or the RPC method. */
  route: string
  /** Median time of its own code. */
  workMs: number
  replyKb: number
  requestBytes?: number
  okStatus: number
  baselineError?: { share: number; status: number }
  /** It checks a token's expiry, and so refuses requests when its clock is off by more than this. */
  clockToleranceMs?: number
  methods: JvmMethod[]
  steps: Step[]
}

export interface JvmMethod {
  class: string
  method: string
  hasSpan: boolean
  /** `any` is a method of a language with no type check on what it returns. */
  returns: 'string' | 'int' | 'other' | 'any'
  /** What becomes of a wrong result: nobody checks it, this service trips on it, or it goes out in a 200 reply. */
  wrongResult: 'unnoticed' | 'throws' | 'replied'
}

interface Dependency {
  /** Mean number of times per request. */
  times: number
  timeoutMs: number
  /** Run in its place when it fails. An empty list swallows the failure; without one the request fails. */
  fallback?: Step[]
}

export interface Call extends Dependency {
  kind: 'call'
  to: Operation
  retries: number
  /** A proxy relays the reply unread, and only a strict reader objects to an unknown field. */
  reads: 'nothing' | 'relays' | 'body' | 'strictly'
  /** The request goes on without waiting for it. */
  detached?: boolean
}

/** Stores have no spans of their own: only the caller's client span shows them. */
export interface Query extends Dependency {
  kind: 'query'
  store: string
  system: string
  database: string
  table: string
  operation: string
  workMs: number
  requestBytes?: number
  /** A cache: what runs for the share of lookups that miss. */
  miss?: { share: number; steps: Step[] }
}

export type Step = Call | Query

export interface SystemModel {
  system: string
  entrance: string
  loadGenerator?: string
  appLabelKey: string
  /** In the order of import. */
  points: ManifestPoint[]
  workloads: Workload[]
  services: ReadonlyMap<string, Service>
  /** The users' requests, each with its relative weight. */
  mix: { operation: Operation; weight: number }[]
}

/** Spans that a healthy run of these steps leaves, on average. */
export function expectedSpans(steps: readonly Step[]): number {
  return steps.reduce((sum, step) => sum + step.times * (1 + spansBelow(step)), 0)
}

function spansBelow(step: Step): number {
  if (step.kind === 'call') return spansOfOperation(step.to)
  return step.miss ? step.miss.share * expectedSpans(step.miss.steps) : 0
}

const spanCounts = new WeakMap<Operation, number>()

export function spansOfOperation(operation: Operation): number {
  const own = 1 + Number(operation.methods.some((method) => method.hasSpan))
  return getOrInsert(spanCounts, operation, () => own + expectedSpans(operation.steps))
}

export function workloadOf({ app, container, cpuLimitCores, memoryLimitMib }: Workload): Workload {
  return { app, container, cpuLimitCores, memoryLimitMib }
}
