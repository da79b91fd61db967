import { once } from 'node:events'
import { createServer } from 'node:net'

/** Below the range that the system hands out, so that no outgoing connection takes a port while its server is down. */
export async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>()
  while (ports.size < count) {
    const port = 20_000 + Math.floor(Math.random() * 10_000)
    const server = createServer().listen(port, '127.0.0.1')
    const [outcome] = await Promise.allSettled([once(server, 'listening')])
    if (outcome.status === 'rejected') continue
    await once(server.close(), 'close')
    ports.add(port)
  }
  return [...ports]
}
