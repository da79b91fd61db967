import { PassThrough, Readable } from 'node:stream'
import { isChosen } from '@stumper/operations'
import { limits, operations, retrySchema } from '@stumper/operations/table'
import { deadLetterSchema, hangUpOf, listDeadLetters, poll, retryDeadLetters } from '@stumper/runtime'
import type { RecordedEvent } from '@stumper/shared'
import { z } from 'zod'
import { type ConsoleContext, servedSystem } from './api.ts'
import { addRoute } from './operation-routes.ts'

const tags = ['every system']
/** Proxies close a connection that is silent for a minute. */
const keepAliveMs = 20_000

const seqSchema = z.coerce.number().int().min(0).optional()
const followSchema = z.strictObject({
  system: z.string().max(64).optional(),
  after: seqSchema.describe('Start after this sequence; 0 gives the whole log. By default, from now on.'),
})

function addLiveEvents(context: ConsoleContext): void {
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

export function addEventRoutes(context: ConsoleContext): void {
  const { routes, log } = context
  const response = { 200: z.array(deadLetterSchema) }
  addLiveEvents(context)
  addRoute(context, operations.events, async ({ system, signal, model }, { after, limit, wait_s }) => {
    await model()
    const events: RecordedEvent[] = []
    let next = after ?? (await log.lastSeq())
    await poll({ everyMs: context.models.watchMs / 4, withinMs: wait_s * 1000, signal }, async () => {
      const end = await log.lastSeq()
      for await (const event of log.events({ system, afterSeq: next, signal })) {
        next = event.seq
        if (events.push(event) === limit) return events
      }
      next = Math.max(next, end)
      return events.length > 0 || context.signal.aborted ? events : undefined
    })
    return { events, next }
  })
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
    ({ body }) => retryDeadLetters(log, (letter) => isChosen(body ?? {}, letter)),
  )
}
