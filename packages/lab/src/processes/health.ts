import { once } from 'node:events'
import { connect } from 'node:net'
import { codeOf, messageOf } from '@stumper/shared'
import { request } from 'undici'
import type { ServiceSpec } from '../system/format.ts'

const probeTimeoutMs = 2000

/** Why nothing accepts a connection there, or undefined if something does. */
export async function connectionProblem(host: string, port: number): Promise<string | undefined> {
  const socket = connect({ host, port })
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(probeTimeoutMs) })
    return undefined
  } catch (error) {
    return `its port ${port} takes no connection (${codeOf(error) ?? messageOf(error)})`
  } finally {
    socket.destroy()
  }
}

/** Why the service is not healthy, or undefined if it is. */
export async function healthProblem({ health }: ServiceSpec, port: number): Promise<string | undefined> {
  const closed = await connectionProblem('127.0.0.1', port)
  if (closed || !health) return closed
  try {
    const signal = AbortSignal.timeout(probeTimeoutMs)
    const { statusCode, body } = await request(`http://127.0.0.1:${port}${health.path}`, { signal, reset: true })
    await body.dump()
    return statusCode < 300 ? undefined : `GET ${health.path} gives ${statusCode}`
  } catch (error) {
    return `GET ${health.path} fails (${messageOf(error)})`
  }
}
