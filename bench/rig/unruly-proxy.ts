import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { pause } from '@stumper/runtime'

export interface UnrulyProxy {
  url: string
  /** Holds every request back for this long, and then passes it on, even if its sender has given up. */
  stall(ms: number): void
  /** Passes the next matching request on, and hangs up in place of the reply. */
  dropReply(matches: (method: string, path: string) => boolean): void
  readonly dropped: number
  stop(): Promise<void>
}

/** An HTTP proxy on loopback, in front of a server of ours. */
export async function startUnrulyProxy(target: string): Promise<UnrulyProxy> {
  let stalledUntil = 0
  let dropped = 0
  const drops: ((method: string, path: string) => boolean)[] = []
  const server = createServer((incoming, reply) => {
    const { method = 'GET', url = '/', headers } = incoming
    const chunks: Buffer[] = []
    incoming.on('data', (chunk) => chunks.push(chunk))
    incoming.on('end', async () => {
      if (stalledUntil > Date.now()) await pause(stalledUntil - Date.now())
      const drop = drops.findIndex((matches) => matches(method, url))
      if (drop >= 0) drops.splice(drop, 1)
      const onward = request(new URL(url, target), { method, headers, agent: false }, (answer) => {
        answer.on('error', () => reply.destroy())
        if (drop < 0) return void answer.pipe(reply.writeHead(answer.statusCode ?? 502, answer.headers))
        dropped++
        answer.resume()
        reply.destroy()
      })
      onward.on('error', () => reply.destroy()).end(Buffer.concat(chunks))
    })
  })
  server.keepAliveTimeout = 120_000
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = server.address()
  return {
    url: `http://127.0.0.1:${typeof address === 'object' ? address?.port : ''}`,
    stall: (ms) => {
      stalledUntil = Date.now() + ms
    },
    dropReply: (matches) => void drops.push(matches),
    get dropped() {
      return dropped
    },
    stop: async () => {
      server.closeAllConnections()
      await once(server.close(), 'close')
    },
  }
}
