import { join } from 'node:path'
import { EventLog, freePorts } from '@stumper/runtime'
import { type LocalNats, startNats } from '@stumper/sandbox/servers'
import pRetry from 'p-retry'

export interface NatsNodes {
  url: string
  stores: string[]
  /** Kills a node, and starts it again once `meanwhile` is done. A lone node has no name. */
  killAndRestart(name: string | undefined, meanwhile: () => Promise<unknown>): Promise<void>
  stop(): Promise<void>
}

async function startNodes(folder: string, count: number, program?: string): Promise<NatsNodes> {
  const ports = await freePorts(count * 2)
  const routes = ports.slice(count).map((port) => `nats://127.0.0.1:${port}`)
  const start = (index: number): Promise<LocalNats> => {
    const others = routes.filter((_, other) => other !== index).join()
    const clustered = ['-n', `n${index}`, '--cluster_name', 'c', '--cluster', routes[index] ?? '', '--routes', others]

    return startNats({
      storeDir: join(folder, `n${index}`),
      port: ports[index],
      program,
      extraArgs: count > 1 ? clustered : [],
    })
  }
  const nodes = await Promise.all(routes.map((_, index) => start(index)))
  return {
    url: nodes.map((node) => node.url).join(),
    stores: nodes.map((_, index) => join(folder, `n${index}`)),
    async killAndRestart(name, meanwhile) {
      const index = count > 1 ? Number(name?.slice(1) ?? 0) : 0
      await nodes[index]?.stop('SIGKILL')
      await meanwhile()
      nodes[index] = await start(index)
    },
    stop: async () => void (await Promise.all(nodes.map((node) => node.stop('SIGKILL')))),
  }
}

/** Gives nodes with the folder's log, or an empty one. About one new cluster in 25 never finds its peers, and is started afresh. */
export function startNatsNodes(folder: string, count: number, program?: string): Promise<NatsNodes> {
  const start = async (attempt: number): Promise<NatsNodes> => {
    const nodes = await startNodes(join(folder, `nats-${attempt}`), count, program)
    try {
      await (await EventLog.open({ NATS_URL: nodes.url, STUMPER_LOG_REPLICAS: String(count) })).close()
      return nodes
    } catch (error) {
      await nodes.stop()
      throw error
    }
  }
  return pRetry(start, { retries: 3, minTimeout: 0 })
}
