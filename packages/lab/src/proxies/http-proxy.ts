import { once, setMaxListeners } from 'node:events'
import { Agent, createServer, type IncomingHttpHeaders, type IncomingMessage, request as send } from 'node:http'
import type { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { listen, stopListening } from '@stumper/runtime'

export interface ProxiedRequest {
  method: string
  path: string
  headers: IncomingHttpHeaders
}

export interface ProxiedResponse {
  status: number
  headers: IncomingHttpHeaders
  body: Readable | Buffer
}

/** An HTTP fault. To give no response is to drop the connection. `removed` aborts when the fault ends. */
export type HttpFault = (
  request: ProxiedRequest,
  forward: (request: ProxiedRequest) => Promise<ProxiedResponse>,
  removed: AbortSignal,
) => Promise<ProxiedResponse | undefined>

export interface HttpProxy {
  port: number
  calls(): number
  close(): Promise<void>
}

/** How long requests that are under way at the fault's end get to finish. */
const drainMs = 1000

/** Puts a fault before the service at `port`. A link sends it only the requests that the fault is for. */
export async function startHttpProxy(port: number, fault: HttpFault): Promise<HttpProxy> {
  const agent = new Agent({ keepAlive: false, noDelay: true })
  const removal = new AbortController()
  setMaxListeners(0, removal.signal)
  const underWay = new Set<Promise<unknown>>()
  let calls = 0

  const forwarding = (body: IncomingMessage) => async (request: ProxiedRequest) => {
    const outgoing = send({
      ...request,
      headers: { ...request.headers, connection: 'close' },
      host: '127.0.0.1',
      port,
      agent,
    })
    outgoing.on('error', () => 'the wait for the response, or the copy of its body, fails too')
    body.pipe(outgoing)
    const [reply]: IncomingMessage[] = await once(outgoing, 'response')
    if (!reply) throw new Error('no response')
    const { connection: _connection, ...headers } = reply.headers
    return { status: reply.statusCode ?? 502, headers, body: reply }
  }

  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (incoming, response) => {
    calls++
    const request = { method: incoming.method ?? 'GET', path: incoming.url ?? '/', headers: incoming.headers }
    const answer = async (): Promise<void> => {
      const reply = await fault(request, forwarding(incoming), removal.signal)
      if (!reply) return void incoming.socket.resetAndDestroy()
      const { status, headers, body } = reply
      if (!Buffer.isBuffer(body)) return pipeline(body, response.writeHead(status, headers))
      const { 'transfer-encoding': _chunked, 'content-encoding': _zipped, ...kept } = headers
      response.writeHead(status, { ...kept, 'content-length': body.length }).end(body)
    }
    const answered = answer()
      .catch(() => incoming.socket.destroy())
      .finally(() => underWay.delete(answered))
    underWay.add(answered)
  })

  const close = async (): Promise<void> => {
    removal.abort()
    await Promise.race([Promise.all(underWay), once(AbortSignal.timeout(drainMs), 'abort')])
    await stopListening(server)
    agent.destroy()
  }
  return { port: await listen(server), calls: () => calls, close }
}
