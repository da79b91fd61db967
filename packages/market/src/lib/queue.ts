import { setTimeout as sleep } from 'node:timers/promises'
import { type Attributes, context, propagation, ROOT_CONTEXT, SpanKind } from '@opentelemetry/api'
import type { Redis } from 'ioredis'
import { z } from 'zod'
import { messageOf } from './errors.ts'
import { inSpan } from './spans.ts'
import { log } from './telemetry.ts'

const Envelope = z.object({ headers: z.record(z.string(), z.string()), body: z.unknown() })
const maxBacklog = 1000

const attributes = (queue: string, operation: string): Attributes => ({
  'messaging.system': 'redis',
  'messaging.destination.name': queue,
  'messaging.operation.type': operation,
})

/** Adds a message to a Redis list. A full list drops its oldest. */
export function publish(redis: Redis, queue: string, body: object): Promise<void> {
  return inSpan(`send ${queue}`, { kind: SpanKind.PRODUCER, attributes: attributes(queue, 'send') }, async () => {
    const headers = {}
    propagation.inject(context.active(), headers)
    const backlog = await redis.lpush(queue, JSON.stringify({ headers, body }))
    if (backlog > maxBacklog) await redis.ltrim(queue, 0, maxBacklog - 1)
  })
}

/** Handles messages one at a time, for ever. A message whose handler fails is logged and dropped. */
export async function consume(redis: Redis, queue: string, handle: (body: unknown) => Promise<void>): Promise<never> {
  for (;;) {
    try {
      if (redis.status !== 'ready') {
        await sleep(100)
        continue
      }
      const popped = await redis.brpop(queue, 1)
      if (!popped) continue
      const { headers, body } = Envelope.parse(JSON.parse(popped[1]))
      const options = { kind: SpanKind.CONSUMER, attributes: attributes(queue, 'process') }
      await inSpan(`process ${queue}`, options, () => handle(body), propagation.extract(ROOT_CONTEXT, headers))
    } catch (error) {
      log.error(`could not process ${queue}: ${messageOf(error)}`)
    }
  }
}
