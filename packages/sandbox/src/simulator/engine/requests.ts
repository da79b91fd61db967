import { getOrInsert } from '@stumper/shared'
import type { JvmMethod, SimulatedCall, SimulatedOperation, SimulatedQuery, SimulatedStep } from '../model.ts'
import { exchange, throughProxy } from './network.ts'
import type { SimulatedPod } from './pod.ts'
import type { Process } from './scheduler.ts'
import { clientShape, methodShape, queryShape, type SpanShape, serverShape, userShape } from './spans.ts'
import { type Context, type SimulatedReply, succeeded, type World } from './world.ts'

const userTimeoutMs = 20_000
const poolPatienceMs = 10_000
const retryPauseMs = 25

const ok: SimulatedReply = { status: 200 }
const thrown: SimulatedReply = { status: 500, message: 'Internal Server Error' }
/** Code that trips on a value says nothing of where the value came from. */
const unreadable = 'Cannot read properties of undefined'
const saturated: SimulatedReply = { status: 503, message: 'timeout waiting for a free worker' }

/** Stands for the code of an operation, so that a leaf that names no method still has one to strike. */
const anyMethod: JvmMethod[] = [{ class: '', method: '', hasSpan: false, returns: 'string', wrongResult: 'replied' }]

/** One user's request, from the load generator where that is traced. */
export function* userRequest(
  world: World,
  generator: SimulatedPod | undefined,
  operation: SimulatedOperation,
): Process {
  const trace = world.newTrace()
  const outage = generator?.outageAt(world.clock.now)
  if (outage) return outage.broke(trace.traceId)
  const span = generator && world.open(generator, userShape(operation), trace)
  if (generator) yield generator.timeFor(0.2, world.clock.now, trace.traceId)
  const reply = yield* send(world, generator, operation, userTimeoutMs, span ?? trace)
  span?.end(reply)
}

function send(
  world: World,
  from: SimulatedPod | undefined,
  operation: SimulatedOperation,
  timeoutMs: number,
  parent: Context,
): Process<SimulatedReply> {
  const to = world.podOf(operation.service.app)
  const answer = (): Process<SimulatedReply> => {
    const serving = serve(world, to, operation, parent)
    return to.faults.length > 0 ? throughProxy(world, operation, parent, serving) : serving
  }
  const { protocol, requestBytes, replyKb } = operation
  const { traceId } = parent
  return exchange(world, { from, to, protocol, requestBytes, replyBytes: replyKb * 1024, timeoutMs, traceId, answer })
}

function* serve(
  world: World,
  pod: SimulatedPod,
  operation: SimulatedOperation,
  parent: Context,
): Process<SimulatedReply> {
  const span = world.open(pod, serverShape(operation), parent)
  let reply = saturated
  if (yield* pod.pool.acquire(poolPatienceMs)) {
    yield pod.timeFor(operation.workMs / 2, world.clock.now, span.traceId)
    reply = refusalOf(world, pod, operation, span) ?? (yield* handle(world, pod, operation, span))
    pod.pool.release()
  }
  logReply(world, pod, operation, reply, span)
  span.end(reply)
  return reply
}

const reasonOf = ({ logged, message, status }: SimulatedReply): string => logged ?? message ?? `status ${status}`

/** As market does: an error for each failed request, a warning for a refused one, and a line for a change that was made. */
function logReply(
  world: World,
  pod: SimulatedPod,
  { spanName, verb, protocol }: SimulatedOperation,
  reply: SimulatedReply,
  span: Context,
): void {
  if (reply.status >= 500) world.log(pod, span, 'ERROR', `${spanName} failed: ${reasonOf(reply)}`)
  else if (reply.status >= 400) world.log(pod, span, 'WARN', `${spanName} refused: ${reasonOf(reply)}`)
  else if (verb === 'POST' || protocol === 'queue') world.log(pod, span, 'INFO', `${spanName} done`)
}

function refusalOf(
  world: World,
  pod: SimulatedPod,
  operation: SimulatedOperation,
  { traceId }: Context,
): SimulatedReply | undefined {
  const { baselineError, clockToleranceMs } = operation
  if (baselineError && world.random() < baselineError.share) return { status: baselineError.status }
  if (clockToleranceMs === undefined || Math.abs(pod.skewAt(world.clock.now, traceId)) <= clockToleranceMs)
    return undefined
  return { status: 401, message: 'token is not valid at this time' }
}

function* handle(
  world: World,
  pod: SimulatedPod,
  operation: SimulatedOperation,
  server: Context,
): Process<SimulatedReply> {
  const traced = operation.methods.find((method) => method.hasSpan)
  const span = traced && world.open(pod, methodShape(traced), server)
  yield pod.timeFor(operation.workMs / 2, world.clock.now, server.traceId)
  let reply = pod.faults.length > 0 ? yield* runMethods(world, pod, operation, server.traceId) : ok
  if (succeeded(reply)) {
    const below = yield* runSteps(world, pod, operation.steps, span ?? server)
    if (below !== ok) reply = below
  }
  span?.end(reply)
  return reply === ok && operation.okStatus !== ok.status ? { status: operation.okStatus } : reply
}

function* runMethods(
  world: World,
  pod: SimulatedPod,
  operation: SimulatedOperation,
  traceId: string,
): Process<SimulatedReply> {
  let reply = ok
  for (const fault of pod.faults) {
    const { mechanism } = fault
    if (mechanism.at !== 'method') continue
    const method = [...anyMethod, ...operation.methods].find((candidate) => fault.coversMethod(candidate))
    if (!method || !fault.meets(world.clock.now)) continue
    if (mechanism.delayMs) yield fault.delayed(traceId, mechanism.delayMs)
    // A rule that returns another type than the method's fails its type check, and never fires.
    const wrong = mechanism.mutates || (mechanism.returns && [mechanism.returns, 'any'].includes(method.returns))
    if (mechanism.throws || (wrong && method.wrongResult === 'throws')) {
      fault.broke(traceId)
      return { ...thrown, logged: mechanism.throws ? 'Illegal state' : unreadable }
    }
    if (wrong && method.wrongResult === 'replied')
      reply = { status: operation.okStatus, flaw: { fault, kind: 'wrong' } }
  }
  return reply
}

function* runSteps(
  world: World,
  pod: SimulatedPod,
  steps: readonly SimulatedStep[],
  parent: Context,
): Process<SimulatedReply> {
  let result = ok
  for (const step of steps) {
    for (let left = world.count(step.times); left > 0; left--) {
      if (step.kind === 'call' && step.detached) {
        world.clock.schedule(detach(call(world, pod, step, parent)))
        continue
      }
      const reply = yield* step.kind === 'call' ? call(world, pod, step, parent) : query(world, pod, step, parent)
      if (succeeded(reply)) {
        if (reply.flaw) result = reply
        continue
      }
      if (step.fallback) world.log(pod, parent, 'WARN', `going on without ${reasonOf(reply)}`)
      const rescued = step.fallback ? yield* runSteps(world, pod, step.fallback, parent) : reply
      if (!succeeded(rescued)) return rescued
    }
  }
  return result
}

function* detach(process: Process<SimulatedReply>): Process {
  yield* process
}

const clientShapes = new WeakMap<SimulatedCall, SpanShape>()

/** Gives what the caller makes of the reply. */
function* call(world: World, pod: SimulatedPod, step: SimulatedCall, parent: Context): Process<SimulatedReply> {
  const shape = getOrInsert(clientShapes, step, () => clientShape(pod.service, step.to))
  for (let attempt = 0; ; attempt++) {
    const span = world.open(pod, shape, parent)
    const reply = yield* send(world, pod, step.to, step.timeoutMs, span)
    span.end(reply)
    if (attempt === step.retries || (reply.status > 0 && reply.status < 500)) return read(step, reply, parent.traceId)
    const failure = `${step.to.service.app}: ${callFailure(reply)}`
    world.log(pod, parent, 'WARN', `attempt ${attempt + 1} of ${step.retries + 1} failed: ${failure}`)
    yield retryPauseMs * 2 ** attempt
  }
}

/** A caller knows only the status of a reply, or why none came. */
const callFailure = ({ status, message = '' }: SimulatedReply): string => (status === 0 ? message : `status ${status}`)

function read(step: SimulatedCall, reply: SimulatedReply, traceId: string): SimulatedReply {
  const { app } = step.to.service
  const logged = `${app}: ${callFailure(reply)}`
  if (step.reads === 'relays')
    return reply.status === 0 ? { status: 502, message: 'Bad Gateway', logged } : { ...reply, logged }
  if (!succeeded(reply)) return { ...thrown, logged }
  const { flaw } = reply
  if (!flaw || step.reads === 'nothing' || (flaw.kind === 'patched' && step.reads !== 'strictly')) return ok
  // A caller that swallows the parse error goes on exactly as if the body had been good.
  if (!step.detached && step.fallback?.length !== 0) flaw.fault.broke(traceId)
  return { ...thrown, logged: step.reads === 'strictly' ? `${app}: invalid reply` : unreadable }
}

function* query(world: World, pod: SimulatedPod, step: SimulatedQuery, parent: Context): Process<SimulatedReply> {
  const span = world.open(pod, queryShape(step), parent)
  const { traceId } = span
  let reply = ok
  for (const fault of pod.faults) {
    const { mechanism } = fault
    if (mechanism.at !== 'query' || !fault.coversQuery(step) || !fault.meets(world.clock.now)) continue
    if (mechanism.delayMs) yield fault.delayed(traceId, mechanism.delayMs)
    if (!mechanism.throws) continue
    fault.broke(traceId)
    reply = { status: 500, message: 'java.sql.SQLException' }
  }
  const to = world.podOf(step.store)
  function* answer(): Process<SimulatedReply> {
    if (!(yield* to.pool.acquire(poolPatienceMs))) return saturated
    yield to.timeFor(step.workMs, world.clock.now, traceId)
    to.pool.release()
    return ok
  }
  if (reply === ok)
    reply = yield* exchange(world, {
      from: pod,
      to,
      protocol: 'store',
      requestBytes: step.requestBytes,
      replyBytes: 1024,
      timeoutMs: step.timeoutMs,
      traceId,
      answer,
    })
  span.end(reply)
  if (reply !== ok) return { ...thrown, logged: `${step.store}: ${reasonOf(reply)}` }
  return step.miss && world.random() < step.miss.share ? yield* runSteps(world, pod, step.miss.steps, parent) : ok
}
