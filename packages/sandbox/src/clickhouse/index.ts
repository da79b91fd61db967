import { resolve } from 'node:path'
import type { Environment } from '@stumper/runtime'
import { folderSecret, listen, stopListening } from '@stumper/runtime'
import { messageOf, Unreachable } from '@stumper/shared'
import { openEmbeddedClickHouse } from './embedded.ts'
import { httpFront } from './http-front.ts'

export { sandboxSettings } from '../settings.ts'

export interface LocalClickHouse {
  /** With the user and the password. */
  url: string
  stop(): Promise<void>
}

export interface ClickHouseOptions {
  dataDir: string

  env?: Environment
}

async function startContainer(dataDir: string, password: string): Promise<LocalClickHouse> {
  const { startLoopbackContainer } = await import('../servers/container.ts')
  const container = await startLoopbackContainer({
    image: 'clickhouse/clickhouse-server:25.7',
    port: 8123,
    environment: { CLICKHOUSE_PASSWORD: password },
    mount: { source: resolve(dataDir), target: '/var/lib/clickhouse' },
  })
  return { url: `http://default:${password}@127.0.0.1:${container.port}`, stop: container.stop }
}

/** A real ClickHouse on loopback, with a password of its folder's: chdb in this process, or with STUMPER_CONTAINERS=1 a container. */
export async function startClickHouse(options: ClickHouseOptions): Promise<LocalClickHouse> {
  const { dataDir, env = process.env } = options
  const password = await folderSecret(dataDir, 'clickhouse')
  if ((env.STUMPER_CONTAINERS ?? process.env.STUMPER_CONTAINERS) === '1')
    return startContainer(dataDir, password).catch((error) => {
      throw new Unreachable(`STUMPER_CONTAINERS is set, but no container starts: ${messageOf(error).split('\n')[0]}.`)
    })
  const engine = await openEmbeddedClickHouse(dataDir)
  const server = httpFront(engine, password)
  const stop = async (): Promise<void> => {
    await stopListening(server)
    await engine.close()
  }
  try {
    return { url: `http://default:${password}@127.0.0.1:${await listen(server)}`, stop }
  } catch (error) {
    await stop()
    throw error
  }
}

/** The settings that lead the services to a database. */
export function clickHouseAddresses(url: string, database: string): Record<string, string> {
  const { origin, pathname, username, password } = new URL(url)
  return {
    CLICKHOUSE_URL: origin + pathname.replace(/\/$/, ''),
    CLICKHOUSE_DATABASE: database,
    CLICKHOUSE_USER: decodeURIComponent(username),
    CLICKHOUSE_PASSWORD: decodeURIComponent(password),
  }
}
