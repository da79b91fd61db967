import { once } from 'node:events'
import { connect, createServer, type NetConnectOpts, type Server, type Socket } from 'node:net'

/** Joins each connection to a new one to `target`. Gives a function that closes the server and all of them. */
export function forward(server: Server, target: NetConnectOpts): () => Promise<unknown> {
  const open = new Set<Socket>()
  server.on('connection', (near) => {
    const far = connect({ ...target, allowHalfOpen: true })
    for (const [one, other] of [
      [near, far],
      [far, near],
    ] as const) {
      open.add(one)
      one.setNoDelay().pipe(other)
      one.on('error', () => other.destroy()).on('close', () => open.delete(one))
    }
  })
  return () => {
    for (const socket of open) socket.destroy()
    return once(server.close(), 'close')
  }
}

export const doorServer = (): Server => createServer({ allowHalfOpen: true })

/** An address inside the confinement, and the Unix socket that leads from it to one server outside. */
export interface Door {
  host: string
  port: number
  socket: string
}
