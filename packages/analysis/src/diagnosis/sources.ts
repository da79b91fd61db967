import { serviceKey } from '@stumper/shared'
import { callsOver, type ServiceNode, serviceNamed, workOf } from '../comparison.ts'
import { meanMs, quantile } from '../histogram.ts'
import { type Hop, isShadow, type Side, type Step, sumOf, withStatus } from '../steps.ts'
import { cpuOf } from '../symptoms/gauges.ts'
import { calleesOf } from '../symptoms/stopped-calls.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import type { HarmKind } from './alerts.ts'
import { addedErrors, addedHopErrors, addedMeanMs, addedSelfMs, addedTo, callsPerSpan } from './changes.ts'

/** Where a part of a step's added time or failures came from. Without `from`, it began in the step itself. */
export interface HarmSource {
  size: number
  from?: { step: Step; kind: HarmKind }
  /** The step only queued for something that the source's requests were holding. */
  queued?: true
}

const by = (step: Step, kind: HarmKind, size: number): HarmSource => ({ size, from: { step, kind } })

/** The same sources, with sizes that add up to `size`. */
function scaled(sources: readonly HarmSource[], size: number): HarmSource[] {
  const total = sumOf(sources, (source) => source.size)
  return total > 0 ? sources.map((source) => ({ ...source, size: (source.size * size) / total })) : []
}

/** Nobody waits for a message to be handled. */
const awaited = (step: Step): Hop[] => step.children.filter(({ to }) => to.op.kind !== 'consumer' && !isShadow(to))

/** A few failures are usual on any call. */
const leastFailedShare = 0.05

/** The step's calls that now fail. Retries, fallbacks and open circuit breakers go back to these. */
function failingCalls(step: Step): HarmSource[] {
  return awaited(step)
    .map((hop) => by(hop.to, 'failing', addedHopErrors(hop)))
    .filter(({ size }) => size >= Math.max(1, leastFailedShare * (step.after?.count ?? 0)))
}

/** The time of the calls that a span makes beyond the usual ones. */
function extraCallsMs(hop: Hop): number {
  const more = callsPerSpan(hop, 'after') - callsPerSpan(hop, 'before')
  return Math.max(0, more) * meanMs((hop.to.before ?? hop.to.op).duration)
}

/** A call that has gained much more time than its parent goes on after the parent has ended. */
const outlastingRatio = 3

/** The added time for which each span waits on this child. */
function waitedMs(hop: Hop): number {
  const { from, to } = hop
  const ms = callsPerSpan(hop, 'after') * (to.op.kind === 'producer' ? addedSelfMs(to) : addedMeanMs(to))
  const isLeftRunning =
    !from.isCall && to.op.reach.length <= from.op.reach.length && ms > outlastingRatio * addedMeanMs(from)
  return isLeftRunning ? 0 : ms
}

/** The time added to each span by its children: slower ones, and more of them after a failure. */
function slowChildren(step: Step): HarmSource[] {
  const hops = awaited(step)
  const slower = hops.map((hop) => by(hop.to, 'slow', waitedMs(hop)))
  return [...slower, ...scaled(failingCalls(step), sumOf(hops, extraCallsMs))]
}

/** Requests in flight, on average, that it takes for others to queue behind them in a small pool. */
const leastCrowding = 0.25

/** The sources, if together they kept enough requests in flight. Their sizes are milliseconds in all. */
function crowding(sources: readonly HarmSource[], { comparison: { abnormal } }: Symptoms): HarmSource[] {
  const inFlight = sumOf(sources, ({ size }) => size) / (abnormal.window.end_ms - abnormal.window.start_ms)
  return inFlight >= leastCrowding ? sources.map((source) => ({ ...source, queued: true })) : []
}

const timedOut = (step: Step): number =>
  addedTo(step, (side) => Math.max(step[side]?.failures?.timeout ?? 0, withStatus(step[side], 504)))

/** A sleep in the code delays every span alike. Waits in a queue vary widely, or all end in a time-out. */
function isSteadyDelay(step: Step): boolean {
  const { self } = step.after ?? step.op
  return quantile(self, 0.1) > 0.6 * quantile(self, 0.9) && timedOut(step) < 1
}

/** A service's workers are held by its requests that wait for a slow call, so that others queue. */
function heldWorkers(step: Step, service: ServiceNode, symptoms: Symptoms): HarmSource[] {
  const { state } = cpuOf(symptoms, service.name)
  if (step.op.kind !== 'server' || isSteadyDelay(step) || state === 'saturated' || state === 'risen') return []
  const waits = workOf(service).flatMap((one) =>
    slowChildren(one)
      .filter(({ from }) => from?.step.isCall)
      .map((source) => ({ ...source, size: source.size * (one.after?.count ?? 0) })),
  )
  return crowding(waits, symptoms)
}

/** A store is kept busy by queries that a caller makes in place of a call that failed. */
function busyStore(step: Step, service: ServiceNode, symptoms: Symptoms): HarmSource[] {
  const link = service.outgoing.find(({ calls }) => calls.some((call) => call.step === step && call.hops.length === 0))
  const queries = link ? callsOver(serviceNamed(symptoms.comparison, link.callee).incoming) : []
  const fallbacks = queries
    .flatMap((call) => call.step.parents)
    .flatMap((hop) => {
      const failed = failingCalls(hop.from).filter(({ from }) => from?.step !== hop.to)
      return scaled(failed, extraCallsMs(hop) * (hop.from.after?.count ?? 0))
    })
  return crowding(fallbacks, symptoms)
}

const isRetried = (hop: Hop): boolean =>
  (hop.after?.count ?? 0) / (hop.after?.parents || 1) > (1.2 * (hop.before?.count ?? 1)) / (hop.before?.parents || 1)

/** No caller pauses longer than this between two tries. */
const longestPauseMs = 250

function slowSources(step: Step, symptoms: Symptoms): HarmSource[] {
  const service = serviceNamed(symptoms.comparison, step.op.service)
  const pauses = awaited(step)
    .filter(isRetried)
    .map((hop) => by(hop.to, 'failing', (longestPauseMs * addedHopErrors(hop)) / (step.after?.self.n || 1)))
  const selfMs = addedSelfMs(step)
  const pausedMs = Math.min(
    selfMs,
    sumOf(pauses, ({ size }) => size),
  )
  const queue = step.isCall ? busyStore(step, service, symptoms) : heldWorkers(step, service, symptoms)
  const own = queue.length > 0 ? queue : [{ size: 1 }]
  return [...slowChildren(step), ...scaled(pauses, pausedMs), ...scaled(own, selfMs - pausedMs)]
}

/** How many more of a service's lines of this severity name each peer. */
export function complaintsOf({ statements }: ServiceNode, peer: string, severity?: 'warn' | 'error'): number {
  const about = statements.filter(
    ({ template }) =>
      template.peer &&
      serviceKey(template.peer) === serviceKey(peer) &&
      template.severity === (severity ?? template.severity),
  )
  return sumOf(about, ({ before, after }) => Math.max(0, (after?.count ?? 0) - (before?.count ?? 0)))
}

/** The parent outlives this call's failure, or only warns of it while its errors name another peer. */
function isOptional(hop: Hop, service: ServiceNode): boolean {
  const { errors = 0, fatal } = hop.after ?? {}
  if (fatal && !isRetried(hop) && fatal.all < 0.5 * errors) return true
  const [callee] = calleesOf(hop.to).concat(hop.to.op.peer?.split('.')[0] ?? [])
  if (!callee || complaintsOf(service, callee, 'error') > 0 || complaintsOf(service, callee, 'warn') === 0) return false
  return service.outgoing.some((link) => complaintsOf(service, link.callee, 'error') > 0)
}

/** The failed children that their parent did not survive. Profile 1 counts only how many failed. */
function fatalChildren(step: Step, service: ServiceNode, failures: number): HarmSource[] {
  const hops = awaited(step).filter((hop) => hop.after?.errors && !isOptional(hop, service))
  const counting = (field: 'all' | 'last'): HarmSource[] =>
    hops.map((hop) => {
      const count = (side: Side): number | undefined => hop[side]?.fatal?.[field] ?? hop[side]?.errors
      return by(hop.to, 'failing', addedTo(step, count))
    })
  // Code stops at the call that fails it, unless it makes its calls side by side or has a span for handling errors.
  const last = counting('last')
  const sources = sumOf(last, ({ size }) => size) >= 0.8 * failures ? last : counting('all')
  return scaled(
    sources,
    Math.min(
      failures,
      sumOf(sources, ({ size }) => size),
    ),
  )
}

function failureSources(step: Step, symptoms: Symptoms): HarmSource[] {
  const service = serviceNamed(symptoms.comparison, step.op.service)
  const own = symptoms.ownFailures(step)
  const failures = addedErrors(step)
  const below = fatalChildren(step, service, Math.max(0, failures - addedTo(step, (side) => own[side].hits)))
  const rest = Math.max(0, failures - sumOf(below, ({ size }) => size))
  // A span that gave up was waiting for something, and one that failed without its call met an open circuit breaker.
  const gaveUp = Math.min(rest, timedOut(step))
  const skipped = awaited(step)
    .filter((hop) => callsPerSpan(hop, 'after') < callsPerSpan(hop, 'before'))
    .map((hop) => by(hop.to, 'failing', addedErrors(hop.to)))
  const spared = scaled(skipped, Math.min(rest - gaveUp, own.after.excused ?? 0))
  return [...below, by(step, 'slow', gaveUp), ...spared, { size: rest - gaveUp - sumOf(spared, ({ size }) => size) }]
}

/** Shares that add up to 1, or none if the step shows no such harm. */
export function sourcesOf(step: Step, kind: HarmKind, symptoms: Symptoms): HarmSource[] {
  const sources = kind === 'slow' ? slowSources(step, symptoms) : failureSources(step, symptoms)
  return scaled(
    sources.filter(({ size }) => size > 0),
    1,
  )
}
