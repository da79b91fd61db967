import { getOrInsert } from '@stumper/shared'
import type { CallProtocol, SimulatedOperation } from '../model.ts'
import type { SimulatedPod } from './pod.ts'
import { type Process, Signal } from './scheduler.ts'
import { misroutedShape } from './spans.ts'
import { type Context, type SimulatedReply, succeeded, type World } from './world.ts'

const timedOut: SimulatedReply = { status: 0, message: 'timeout: deadline exceeded' }
const refused: SimulatedReply = { status: 0, message: 'connection refused' }
const reset: SimulatedReply = { status: 0, message: 'connection reset by peer' }
const unresolved: SimulatedReply = { status: 0, message: 'could not resolve host' }

const usualRequestBytes = 900
const hopMs = 0.25

/** How long a connection or a cached address lasts. Until it ends, nobody asks DNS. */
const connectionLifeMs: Record<CallProtocol | 'store', number> = {
  http: 30_000,
  grpc: 120_000,
  thrift: 120_000,
  queue: 1_800_000,
  store: 1_800_000,
}

export interface Exchange {
  /** Absent for a user outside the cluster. */
  from: SimulatedPod | undefined
  to: SimulatedPod
  protocol: CallProtocol | 'store'
  requestBytes: number | undefined
  replyBytes: number
  timeoutMs: number
  traceId: string
  answer: () => Process<SimulatedReply>
}

/** One round trip. When the caller gives up, the other side still does the work. */
export function* exchange(world: World, trip: Exchange): Process<SimulatedReply> {
  const settled = new Signal()
  let reply = timedOut
  function* travel(): Process {
    const answer = yield* roundTrip(world, trip)
    if (!answer) return
    reply = answer
    world.clock.schedule(settled)
  }
  world.clock.schedule(travel())
  world.clock.schedule(settled, trip.timeoutMs)
  yield settled
  return reply
}

/** Undefined when nothing ever comes back. */
function* roundTrip(world: World, trip: Exchange): Process<SimulatedReply | undefined> {
  const { from, to, traceId } = trip
  const lookup = failedLookup(world, trip)
  if (lookup === 'random') return undefined
  const outMs = transitMs(world, from, to, trip.requestBytes ?? usualRequestBytes, trip)
  if (outMs === Number.POSITIVE_INFINITY) return undefined
  yield outMs
  if (lookup) return unresolved
  const outage = to.outageAt(world.clock.now)
  outage?.broke(traceId)
  if (outage) return refused
  const reply = yield* trip.answer()
  const backMs = transitMs(world, to, from, trip.replyBytes, trip)
  if (backMs === Number.POSITIVE_INFINITY) return undefined
  yield backMs
  return reply
}

function failedLookup(world: World, { from, to, protocol, traceId }: Exchange): 'error' | 'random' | undefined {
  for (const fault of from?.faults ?? []) {
    if (fault.mechanism.at !== 'lookup' || !fault.coversHost(to.service.app) || !fault.meets(world.clock.now)) continue
    const pair = `${fault.leaf.app} ${to.service.app}`
    const open = getOrInsert(world.connections, pair, () => ({ lifeLeft: world.random(), calls: 0 }))
    const used = Math.max(
      (world.clock.now - fault.fromMs) / connectionLifeMs[protocol],
      open.calls++ / (to.service.callsPerConnection ?? Number.POSITIVE_INFINITY),
    )
    if (used < open.lifeLeft) continue
    fault.broke(traceId)
    return fault.mechanism.answer
  }
  return undefined
}

/** A network fault shapes what its own pod sends: requests when that is the caller, replies when it is the callee. */
function transitMs(
  world: World,
  sender: SimulatedPod | undefined,
  receiver: SimulatedPod | undefined,
  bytes: number,
  trip: Exchange,
): number {
  const { random, clock } = world
  let ms = hopMs * (1 + random())
  if (!sender) return ms
  for (const fault of sender.faults) {
    if (fault.mechanism.at !== 'link' || !fault.coversPeer(receiver?.service.app ?? '') || !fault.meets(clock.now))
      continue
    const extraMs = fault.mechanism.delay({ bytes, nowMs: clock.now, random })
    if (extraMs >= trip.timeoutMs) fault.broke(trip.traceId)
    fault.delayed(trip.traceId, Math.min(extraMs, trip.timeoutMs))
    ms += extraMs
  }
  return ms
}

/** The chaos proxy sits in front of the application, so what it does shows in no server span. */
export function* throughProxy(
  world: World,
  operation: SimulatedOperation,
  parent: Context,
  serving: Process<SimulatedReply>,
): Process<SimulatedReply> {
  const pod = world.podOf(operation.service.app)
  const { traceId } = parent
  for (const fault of pod.faults) {
    const { mechanism } = fault
    if (mechanism.at !== 'request' || !fault.coversRoute(operation) || !fault.meets(world.clock.now)) continue
    if (mechanism.delayMs) yield fault.delayed(traceId, mechanism.delayMs)
    if (mechanism.abort || mechanism.misroute) fault.broke(traceId)
    if (mechanism.abort) return reset
    if (!mechanism.misroute) continue
    const span = world.open(pod, misroutedShape(operation), parent)
    const reply = { status: mechanism.misroute }
    yield pod.timeFor(1, world.clock.now, traceId)
    span.end(reply)
    return reply
  }
  let reply = yield* serving
  for (const fault of pod.faults) {
    const { mechanism } = fault
    if (mechanism.at !== 'response' || !fault.coversRoute(operation) || !fault.meets(world.clock.now)) continue
    if (mechanism.delayMs) yield fault.delayed(traceId, mechanism.delayMs)
    if (mechanism.body && succeeded(reply)) reply = { ...reply, flaw: { fault, kind: mechanism.body } }
    const replaced = mechanism.abort ? reset : { status: mechanism.status ?? reply.status }
    if (replaced.status === reply.status) continue
    if (succeeded(replaced)) fault.touched(traceId)
    else fault.broke(traceId)
    reply = replaced
  }
  return reply
}
