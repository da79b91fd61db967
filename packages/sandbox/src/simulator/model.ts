import type { ManifestPoint } from '@stumper/aegis'
import { getOrInsert } from '@stumper/shared'

export interface SimulatedWorkload {
  app: string
  container: string
  cpuLimitCores: number
  memoryLimitMib: number
}

export interface SimulatedService extends SimulatedWorkload {
  jvm: boolean
  /** Requests that it serves at once, at the default traffic. The rest wait inside their server span. */
  workers: number
  /** Calls after which a connection to it is made anew. Without it, a connection lasts as long as is usual for its protocol. */
  callsPerConnection?: number
  operations: SimulatedOperation[]
}

export type CallProtocol = 'http' | 'grpc' | 'thrift' | 'queue'

export interface SimulatedOperation {
  service: SimulatedService
  protocol: CallProtocol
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
  steps: SimulatedStep[]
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
  fallback?: SimulatedStep[]
}

export interface SimulatedCall extends Dependency {
  kind: 'call'
  to: SimulatedOperation
  retries: number
  /** A proxy relays the reply unread, and only a strict reader objects to an unknown field. */
  reads: 'nothing' | 'relays' | 'body' | 'strictly'
  /** The request goes on without waiting for it. */
  detached?: boolean
}

/** Stores have no spans of their own: only the caller's client span shows them. */
export interface SimulatedQuery extends Dependency {
  kind: 'query'
  store: string
  system: string
  database: string
  table: string
  operation: string
  workMs: number
  requestBytes?: number
  /** A cache: what runs for the share of lookups that miss. */
  miss?: { share: number; steps: SimulatedStep[] }
}

export type SimulatedStep = SimulatedCall | SimulatedQuery

export interface SystemModel {
  system: string
  entrance: string
  loadGenerator?: string
  appLabelKey: string
  /** In the order of import. */
  points: ManifestPoint[]
  workloads: SimulatedWorkload[]
  services: ReadonlyMap<string, SimulatedService>
  /** The users' requests, each with its relative weight. */
  mix: { operation: SimulatedOperation; weight: number }[]
}

/** Spans that a healthy run of these steps leaves, on average. */
export function expectedSpans(steps: readonly SimulatedStep[]): number {
  return steps.reduce((sum, step) => sum + step.times * (1 + spansBelow(step)), 0)
}

function spansBelow(step: SimulatedStep): number {
  if (step.kind === 'call') return spansOfOperation(step.to)
  return step.miss ? step.miss.share * expectedSpans(step.miss.steps) : 0
}

const spanCounts = new WeakMap<SimulatedOperation, number>()

export function spansOfOperation(operation: SimulatedOperation): number {
  const own = 1 + Number(operation.methods.some((method) => method.hasSpan))
  return getOrInsert(spanCounts, operation, () => own + expectedSpans(operation.steps))
}

export function limitsOfWorkload({
  app,
  container,
  cpuLimitCores,
  memoryLimitMib,
}: SimulatedWorkload): SimulatedWorkload {
  return { app, container, cpuLimitCores, memoryLimitMib }
}
