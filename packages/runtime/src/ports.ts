import { once } from 'node:events'
import type { Server as HttpServer, ServerResponse } from 'node:http'
import { createServer, type Server } from 'node:net'
import { BadInput, messageOf } from '@stumper/shared'

export async function isPortFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1')
  const [outcome] = await Promise.allSettled([once(server, 'listening')])
  if (outcome.status === 'fulfilled') await once(server.close(), 'close')
  return outcome.status === 'fulfilled'
}

/** Below the range that the system hands out, so that no outgoing connection takes a port while its server is down. */
export async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>()
  while (ports.size < count) {
    const port = 20_000 + Math.floor(Math.random() * 10_000)
    if (await isPortFree(port)) ports.add(port)
  }
  return [...ports]
}

/** Port 0 takes a free one. Gives the port in use. */
export async function listen(server: Server, host = '127.0.0.1', port = 0): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening')
  } catch (error) {
    throw new BadInput(`Cannot listen on ${host}:${port}: ${messageOf(error)}.`, { cause: error })
  }
  const address = server.address()
  return typeof address === 'object' && address ? address.port : port
}

export async function stopListening(server: HttpServer): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve))
  server.closeAllConnections()
  await closed
}

/** Aborts once the response has ended or its client has hung up. */
export function hangUpOf(response: ServerResponse): AbortSignal {
  const controller = new AbortController()
  response.once('close', () => controller.abort())
  return controller.signal
}
