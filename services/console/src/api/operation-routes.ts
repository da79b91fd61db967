import { Readable } from 'node:stream'
import {
  allOperations,
  type LogOperation,
  limits,
  type OperationContext,
  only,
  routeOf,
} from '@stumper/operations/table'
import { hangUpOf } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import type { FastifyReply } from 'fastify'
import { z } from 'zod'
import type { ReadModel } from '../read-model/read-model.ts'
import type { ConsoleContext } from './api.ts'
import { errorReplyOf, readModelOf, servedSystem, systemParams } from './api.ts'

export interface RouteContext extends OperationContext {
  signal: AbortSignal
  reply: FastifyReply
  /** The system's read model, with every event so far. */
  model(): Promise<ReadModel>
}

const fieldsSchema = z.record(z.string(), z.unknown()).nullish()

/** Adds an operation's route. The input is put together from the path, the query and the body. */
export function addRoute<Input extends z.ZodObject, Output>(
  context: ConsoleContext,
  operation: LogOperation<Input, Output>,
  handle: (context: RouteContext, input: z.output<Input>) => Promise<Output | FastifyReply>,
): void {
  const { summary, input, output, anySystem } = operation
  const { method, path, inPath, inQuery } = routeOf(operation)
  const part = (holds: (name: string) => boolean): z.ZodObject =>
    z.strictObject(Object.fromEntries(Object.entries(input.shape).filter(([name]) => holds(name))))
  const body = part((name) => !inPath.includes(name) && !inQuery.includes(name))
  const rest = /\*(\w+)$/.exec(path)?.[1]
  const [, tag = 'campaign'] = path.split('/')
  context.http.route({
    method,
    url: `/api/systems/:system${path.replace(/\*\w+$/, '*')}`,
    bodyLimit: tag === 'archive' ? limits.importBytes : limits.bodyBytes,
    schema: {
      tags: [tag],
      summary,
      description: operation.reply === 'lines' ? 'Answers with JSON lines. Hanging up stops it.' : undefined,
      params: systemParams.extend(rest ? { '*': z.string() } : part((name) => inPath.includes(name)).shape),
      querystring: part((name) => inQuery.includes(name)),
      ...(method !== 'GET' && { body: body.safeParse({}).success ? body.nullish() : body }),
      ...(!operation.reply && { response: { 200: output } }),
    },
    async handler(request, reply) {
      const { system: name, '*': wildcard, ...params } = systemParams.loose().parse(request.params)
      const system = servedSystem(context, name)
      const model = (): Promise<ReadModel> => readModelOf(context, system)
      if (operation.run && !anySystem) await model()
      const sent = { ...fieldsSchema.parse(request.body), ...fieldsSchema.parse(request.query) }
      const say = (notice: string): void => context.logger.info({ system }, notice)
      const own = { system, folder: context.models.folderOf(system), signal: hangUpOf(reply.raw), say, reply, model }
      return handle({ ...context, ...own }, input.parse({ ...sent, ...params, ...(rest && { [rest]: wildcard }) }))
    },
  })
}

/** Streams JSON lines. A failure before the first has its own status; a later one ends them with `{failed}`. */
async function sendLines({ log, reply }: RouteContext, values: AsyncIterable<unknown>): Promise<FastifyReply> {
  const source = values[Symbol.asyncIterator]()
  const first = await source.next()
  async function* lines(): AsyncGenerator<string> {
    try {
      for (let next = first; !next.done; next = await source.next()) yield `${JSON.stringify(next.value)}\n`
    } catch (error) {
      yield `${log.redact(JSON.stringify({ failed: errorReplyOf(error) }))}\n`
    }
  }
  const stream = Readable.from(lines()).on('close', () => source.return?.().catch(messageOf))
  return reply.type('application/x-ndjson').send(stream)
}

/** The routes of the operations that need only the log. */
export function addLogRoutes(context: ConsoleContext): void {
  for (const operation of allOperations) {
    const { run, reply } = operation
    if (!run) continue
    addRoute(context, operation, async (route, input) => {
      const results = await run(route, input)
      return reply === 'lines' ? sendLines(route, results) : only(results)
    })
  }
}
