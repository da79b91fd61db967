import { randomBytes } from 'node:crypto'
import { ToolError } from '@stumper/opponents'
import { hangUpOf } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import { fastify } from 'fastify'
import { Agent } from 'undici'
import { z } from 'zod'
import { seamSchema } from './agent-faults.ts'
import { largestModelBodyBytes, type ModelTrouble, proxyModel } from './models/proxy.ts'
import { alterResult, type OpenCall, type Seams } from './seams.ts'

const callSchema = z.object({ point: seamSchema, name: z.string().min(1).max(200), input: z.unknown().optional() })
const resultSchema = z.object({ result: z.unknown().default(null), error: z.string().optional() })
const noteSchema = z.object({ type: z.enum(['log', 'alert']), message: z.string() })

export interface SeamServer {
  /** For the agent: the wrappers' address, and the proxy's in place of each model endpoint. */
  env: Record<string, string>
  trouble: Readonly<ModelTrouble>
  close(): Promise<void>
}

/** Serves one run on loopback, under a path that only its agent is told. `models` maps a variable to its endpoint. */
export async function serveSeams(seams: Seams, models: ReadonlyMap<string, URL>): Promise<SeamServer> {
  const http = fastify({ forceCloseConnections: true, bodyLimit: largestModelBodyBytes })
  const dispatcher = new Agent({ maxResponseSize: largestModelBodyBytes, headersTimeout: 0, bodyTimeout: 0 })
  const root = `/${randomBytes(16).toString('hex')}`
  const open = new Map<string, OpenCall>()
  const trouble: ModelTrouble = {}
  const jsonOf = (body: unknown): unknown => JSON.parse(String(body))

  http.removeAllContentTypeParsers()
  http.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body))
  http.setErrorHandler((error, _request, reply) =>
    error instanceof ToolError
      ? reply.code(error.status).send({ error: error.message, retry_after_s: error.retryAfterS })
      : reply.code(400).send({ error: error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error) }),
  )
  http.post(`${root}/calls`, async (request, reply) => {
    const { point, name, input } = callSchema.parse(jsonOf(request.body))
    const call = await seams.begin(point, name, input, hangUpOf(reply.raw))
    open.set(String(call.call), call)
    return { call: call.call }
  })
  http.post<{ Params: { call: string } }>(`${root}/calls/:call`, async (request) => {
    const { result: real, error } = resultSchema.parse(jsonOf(request.body))
    const call = open.get(request.params.call)
    if (!call) throw new ToolError('No such call is open.', 404)
    open.delete(request.params.call)
    const result = error === undefined ? call.alter(real, alterResult) : real
    if (error === undefined) call.succeed(result, real)
    else call.fail(error)
    return result === real ? { altered: false } : { altered: true, result }
  })
  http.post(`${root}/notes`, async (request) => {
    const { type, message } = noteSchema.parse(jsonOf(request.body))
    seams.recorder.note(type, message)
    return {}
  })
  for (const [variable, endpoint] of models)
    for (const method of ['GET', 'POST', 'DELETE'] as const)
      for (const rest of ['', '/*'])
        http.route({
          method,
          url: `${root}/${variable}${rest}`,
          handler: async (request, reply) => {
            const asked = new URL(request.url, 'http://agent')
            const url = new URL(endpoint)
            url.pathname =
              url.pathname.replace(/\/$/, '') + asked.pathname.slice(`${root}/${variable}`.length).replace(/^\/+/, '/')
            for (const [name, value] of asked.searchParams) url.searchParams.append(name, value)
            const body = Buffer.isBuffer(request.body) ? request.body : undefined
            reply.hijack()
            const sent = { url, method, headers: request.headers, body, signal: hangUpOf(reply.raw) }
            Object.assign(trouble, await proxyModel(seams, dispatcher, sent, reply.raw))
          },
        })

  const url = `${await http.listen({ host: '127.0.0.1', port: 0 })}${root}`
  const proxies = [...models.keys()].map((variable) => [variable, `${url}/${variable}`])
  return {
    env: { ...Object.fromEntries(proxies), STUMPER_SEAMS_URL: url },
    trouble,
    close: async () => {
      await http.close()
      await dispatcher.destroy()
    },
  }
}
