import { PassThrough, Readable } from 'node:stream'
import { hangUpOf } from '@stumper/opponents'
import { deadLetterSchema, listDeadLetters, pause, retryDeadLetters } from '@stumper/runtime'
import type { RecordedEvent } from '@stumper/shared'
import { z } from 'zod'
import { type Console, readModelOf, servedSystem, systemParams } from './api.ts'
import { eventQuerySchema, limits, retrySchema } from './wire.ts'

const tags = ['event log']
/** Proxies close a connection that is silent for a minute. */
const keepAliveMs = 20_000

const seqSchema = z.coerce.number().int().min(0).optional()
const followSchema = z.strictObject({
  system: z.string().max(64).optional(),
  after: seqSchema.describe('Start after this sequence; 0 gives the whole log. By default, from now on.'),
})

function addLiveEvents(context: Console): void {
  const { routes, log, models } = context
  let followers = 0
  routes.get(
    '/api/events',
    {
      schema: {
        tags,
        summary: 'Follow events live, as server-sent events that resume from Last-Event-ID',
        querystring: followSchema,
        headers: z.looseObject({ 'last-event-id': seqSchema }),
      },
    },
    async ({ query, headers }, reply) => {
      const system = query.system && servedSystem(context, query.system)
      if (followers >= limits.followers)
        return reply.code(429).send({ error: `At most ${limits.followers} clients may follow at once.` })
      const signal = hangUpOf(reply.raw)
      const stream = new PassThrough()
      const keepAlive = setInterval(() => stream.writableNeedDrain || stream.write(':\n\n'), keepAliveMs)
      followers++
      signal.addEventListener('abort', () => {
        followers--
        clearInterval(keepAlive)
      })
      const afterSeq = headers['last-event-id'] ?? query.after ?? (await log.lastSeq())
      // Each client has its own reader, which waits for it: a slow one holds no memory and misses nothing.
      async function* messages(): AsyncGenerator<string> {
        yield `retry: 2000\nid: ${afterSeq}\n\n`
        for await (const event of log.events({ system: system || undefined, afterSeq, follow: true, signal }))
          if (models.serves(event.system)) yield `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`
      }
      Readable.from(messages())
        .on('error', () => stream.destroy())
        .pipe(stream, { end: false })
      return reply.type('text/event-stream').header('x-accel-buffering', 'no').send(stream)
    },
  )
}

export function addEventRoutes(context: Console): void {
  const { routes, log } = context
  const response = { 200: z.array(deadLetterSchema) }
  addLiveEvents(context)
  routes.get(
    '/api/systems/:system/events',
    {
      schema: {
        tags,
        summary: 'A page of events, for clients that cannot hold a stream open',
        params: systemParams,
        querystring: eventQuerySchema,
      },
    },
    async ({ params, query }, reply) => {
      const { system } = await readModelOf(context, params.system)
      const signal = hangUpOf(reply.raw)
      const events: RecordedEvent[] = []
      let next = query.after ?? (await log.lastSeq())
      for (const giveUpAt = Date.now() + query.wait_s * 1000; ; await pause(context.models.watchMs / 4, signal)) {
        const end = await log.lastSeq()
        for await (const event of log.events({ system, afterSeq: next, signal })) {
          next = event.seq
          if (events.push(event) === query.limit) return { events, next }
        }
        next = Math.max(next, end)
        if (events.length > 0 || Date.now() >= giveUpAt || signal.aborted || context.signal.aborted)
          return { events, next }
      }
    },
  )
  routes.get(
    '/api/dead-letters',
    {
      schema: {
        tags,
        summary: `The first ${limits.pageSize} events after a sequence that a worker could not handle`,
        querystring: z.strictObject({ after: seqSchema }),
        response,
      },
    },
    async ({ query }) =>
      (await listDeadLetters(log)).filter(({ seq }) => seq > (query.after ?? 0)).slice(0, limits.pageSize),
  )
  routes.post(
    '/api/dead-letters/retry',
    { schema: { tags, summary: 'Hand dead letters back to their workers', body: retrySchema.nullish(), response } },
    ({ body }) =>
      retryDeadLetters(
        log,
        ({ seq, worker }) => (body?.seqs?.includes(seq) ?? true) && (body?.worker ?? worker) === worker,
      ),
  )
}
