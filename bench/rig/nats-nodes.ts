import { join } from 'node:path'
import { EventLog } from '@stumper/runtime'
import { type LocalNats, startNats } from '@stumper/sandbox/servers'
import pRetry from 'p-retry'
import { freePorts } from './free-ports.ts'

export interface NatsNodes {
  url: string
  /** Kills a node, and starts it again once `meanwhile` is done. A lone node has no name. */
  killAndRestart(name: string | undefined, meanwhile: () => Promise<unknown>): Promise<void>
  stop(): Promise<void>
}

export async function startNatsNodes(folder: string, count: number, program?: string): Promise<NatsNodes> {
  const ports = await freePorts(count * 2)
  const routes = ports.slice(count).map((port) => `nats://127.0.0.1:${port}`)
  const start = (index: number): Promise<LocalNats> => {
    const others = routes.filter((_, other) => other !== index).join()
    const clustered = ['-n', `n${index}`, '--cluster_name', 'c', '--cluster', routes[index] ?? '', '--routes', others]
    const env = { ...process.env, ...(program ? { STUMPER_NATS_SERVER: program } : {}) }
    return startNats({
      storeDir: join(folder, `n${index}`),
      port: ports[index],
      env,
      extraArgs: count > 1 ? clustered : [],
    })
  }
  const nodes = await Promise.all(routes.map((_, index) => start(index)))
  const url = nodes.map((node) => node.url).join()
  const stop = async (): Promise<void> => void (await Promise.all(nodes.map((node) => node.stop('SIGKILL'))))
  // A new 2.10 cluster can refuse to place a stream for longer than the log's own tries last.
  const createLog = async (): Promise<void> =>
    (await EventLog.open({ NATS_URL: url, STUMPER_LOG_REPLICAS: `${count}` })).close()
  await pRetry(createLog, { retries: 3 }).catch(async (error) => {
    await stop()
    throw error
  })
  return {
    url,
    async killAndRestart(name, meanwhile) {
      const index = count > 1 ? Number(name?.slice(1) ?? 0) : 0
      await nodes[index]?.stop('SIGKILL')
      await meanwhile()
      nodes[index] = await start(index)
    },
    stop,
  }
}
