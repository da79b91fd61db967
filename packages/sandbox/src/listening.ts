import { once } from 'node:events'
import type { Server } from 'node:http'
import { BadInput, messageOf } from '@stumper/shared'

/** Port 0 takes a free one. Gives the port in use. */
export async function listen(server: Server, host: string, port: number): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening')
  } catch (error) {
    throw new BadInput(`The sandbox cannot listen on ${host}:${port}: ${messageOf(error)}.`, { cause: error })
  }
  const address = server.address()
  return typeof address === 'object' && address ? address.port : port
}

export async function stopListening(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve))
  server.closeAllConnections()
  await closed
}
