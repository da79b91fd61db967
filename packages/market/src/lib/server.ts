import type { IncomingMessage, Server, ServerResponse } from 'node:http'
import { context, trace } from '@opentelemetry/api'
import { getRPCMetadata } from '@opentelemetry/core'
import Router from 'find-my-way'
import { BadRequest, messageOf, Refusal, UpstreamError } from './errors.ts'
import { healthPath, http } from './http.ts'
import { host, port } from './settings.ts'
import { log } from './telemetry.ts'

export interface Request {
  /** The path's parameters and the query's. */
  params: Record<string, string | undefined>
  body: unknown
}

/** A string is sent as HTML, and anything else as JSON. */
type Handler = (request: Request) => Promise<unknown>
type Routes = Partial<Record<'GET' | 'POST' | 'DELETE', Record<string, Handler>>>

const maxBodyLength = 64 * 1024

export function serve(routes: Routes): Server {
  const router = Router({ defaultRoute: (_, response) => send(response, 404, { error: 'no such route' }) })
  router.get(healthPath, (_, response) => send(response, 200, { status: 'ok' }))
  for (const method of ['GET', 'POST', 'DELETE'] as const) {
    for (const [route, handler] of Object.entries(routes[method] ?? {})) {
      router.on(method, route, async (request, response, params, _, query) => {
        const span = getRPCMetadata(context.active())
        if (span) span.route = route
        try {
          send(response, 200, await handler({ params: { ...query, ...params }, body: await readJson(request) }))
        } catch (error) {
          fail(response, `${method} ${route}`, error)
        }
      })
    }
  }
  const server = http.createServer({ keepAliveTimeout: 30_000 }, (request, response) =>
    router.lookup(request, response),
  )
  // Callers then look the name up again, and so find a service that has moved.
  server.maxRequestsPerSocket = 15
  return server.listen(port(), host, () => log.info(`listening on port ${port()}`))
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  if (request.method !== 'POST') return undefined
  let text = ''
  for await (const chunk of request.setEncoding('utf8')) {
    if (text.length <= maxBodyLength) text += chunk
  }
  if (text.length > maxBodyLength) throw new BadRequest('the body is too large')
  try {
    return JSON.parse(text)
  } catch (error) {
    throw new BadRequest(messageOf(error))
  }
}

function fail(response: ServerResponse, route: string, error: unknown): void {
  const message = messageOf(error)
  if (error instanceof Refusal) {
    log.warn(`${route} refused: ${message}`)
    send(response, error.status, { refused: message })
  } else if (error instanceof BadRequest) {
    log.warn(`${route} got a bad request: ${message}`)
    send(response, 400, { error: message })
  } else {
    trace.getActiveSpan()?.recordException(error instanceof Error ? error : message)
    log.error(`${route} failed: ${message}`)
    send(response, error instanceof UpstreamError ? 502 : 500, { error: message })
  }
}

function send(response: ServerResponse, status: number, body: unknown): void {
  const [type, text] =
    typeof body === 'string' ? ['text/html', body] : ['application/json', JSON.stringify(body ?? null)]
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8`, 'content-length': Buffer.byteLength(text) })
  response.end(text)
}
