import { mkdir } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { Environment } from '@stumper/runtime'
import { messageOf, Unreachable } from '@stumper/shared'
import { natsProgram } from './nats-program.ts'
import { startServerProcess } from './server-process.ts'

export interface LocalNats {
  url: string
  /** Settles when the program has ended. A container does not tell. */
  exited?: Promise<unknown>
  stop(signal?: NodeJS.Signals): Promise<void>
}

export interface NatsOptions {
  /** Where JetStream keeps its files. */
  storeDir: string
  /** A free one by default. */
  port?: number
  extraArgs?: string[]
  /** In place of the `nats-server` that is found or fetched. */
  program?: string
  env?: Environment
  say?: (line: string) => void
}

async function startContainer(storeDir: string): Promise<LocalNats> {
  const { startLoopbackContainer } = await import('./container.ts')
  const container = await startLoopbackContainer({
    image: 'nats:2.10',
    port: 4222,
    command: ['-js', '-sd', '/data'],
    mount: { source: resolve(storeDir), target: '/data' },
    readyLine: /Server is ready/,
  })
  return { url: `nats://127.0.0.1:${container.port}`, stop: container.stop }
}

/** A real NATS server with JetStream on loopback: the program if it can be had, otherwise a container. */
export async function startNats(options: NatsOptions): Promise<LocalNats> {
  const { storeDir, env = process.env, say = () => {} } = options
  await mkdir(storeDir, { recursive: true })
  let program: string
  try {
    if (env.STUMPER_CONTAINERS === '1') throw new Error('STUMPER_CONTAINERS is set')
    program = options.program ?? (await natsProgram(env, say))
  } catch (noProgram) {
    return startContainer(storeDir).catch((noContainer) => {
      const reasons = [noProgram, noContainer].map((error) => messageOf(error).split('\n')[0]).join('; ')
      throw new Unreachable(
        `There is no NATS server (${reasons}). Install one with "brew install nats-server" or from https://nats.io/download, or set NATS_URL.`,
      )
    })
  }
  const { port = -1, extraArgs = [] } = options
  const args = ['-a', '127.0.0.1', '-p', String(port), '-js', '-sd', storeDir, ...extraArgs]
  const server = await startServerProcess(program, args, /Listening for client connections on (127\.0\.0\.1:\d+)/)
  return { url: `nats://${server.ready[1]}`, exited: server.exited, stop: server.stop }
}
