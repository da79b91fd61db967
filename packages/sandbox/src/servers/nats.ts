import { execFile } from 'node:child_process'
import { mkdir, readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { type Environment, replaceFile } from '@stumper/runtime'
import { messageOf, Unreachable } from '@stumper/shared'
import { natsProgram } from './nats-program.ts'
import { startServerProcess } from './server-process.ts'
import { awaitFreeStore, noteStoreOwner } from './store-owner.ts'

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
  /** What a client must show. The address that is given back has it. */
  token?: string
  /** Called when a write has failed for lack of room. JetStream then stays off until the server starts again. */
  onFull?(): void
  extraArgs?: string[]
  /** In place of the `nats-server` that is found or fetched. */
  program?: string
  env?: Environment
  say?: (line: string) => void
}

const configName = 'stumper.conf'

/** In a file, since anyone can read a command line. NATS can sync each write from 2.10 on. */
async function writeConfig({ storeDir, token }: NatsOptions, canSync: boolean): Promise<string> {
  const file = join(storeDir, configName)
  const text = JSON.stringify({
    jetstream: canSync ? { sync_interval: 'always' } : undefined,
    authorization: token && { token },
  }).slice(1, -1)
  if ((await readFile(file, 'utf8').catch(String)) !== text) await replaceFile(file, text, 0o600)
  return file
}

const urlOf = (host: string | undefined, { token }: NatsOptions): string => `nats://${token ? `${token}@` : ''}${host}`

async function startContainer(options: NatsOptions): Promise<LocalNats> {
  const { storeDir } = options
  await writeConfig(options, true)
  const { startLoopbackContainer } = await import('./container.ts')
  const container = await startLoopbackContainer({
    image: 'nats:2.10',
    port: 4222,
    command: ['-js', '-sd', '/data', '-c', `/data/${configName}`],
    mount: { source: resolve(storeDir), target: '/data' },
    readyLine: /Server is ready/,
  })
  return { url: urlOf(`127.0.0.1:${container.port}`, options), stop: container.stop }
}

/** A real NATS server with JetStream on loopback: the program if it can be had, otherwise a container. */
export async function startNats(options: NatsOptions): Promise<LocalNats> {
  const { storeDir, env = process.env, say = () => {} } = options
  await mkdir(storeDir, { recursive: true, mode: 0o700 })
  await awaitFreeStore(storeDir)
  let program: string
  try {
    if (env.STUMPER_CONTAINERS === '1') throw new Error('STUMPER_CONTAINERS is set')
    program = options.program ?? (await natsProgram(env, say))
  } catch (noProgram) {
    return startContainer(options).catch((noContainer) => {
      const reasons = [noProgram, noContainer].map((error) => messageOf(error).split('\n')[0]).join('; ')
      throw new Unreachable(
        `There is no NATS server (${reasons}). Install one with "brew install nats-server" or from https://nats.io/download, or set NATS_URL.`,
      )
    })
  }
  const { port = -1, extraArgs = [] } = options
  const { stdout: version } = await promisify(execFile)(program, ['-v'])
  const config = await writeConfig(options, !/v2\.\d\./.test(version))
  const args = ['-a', '127.0.0.1', '-p', String(port), '-js', '-sd', storeDir, '-c', config, ...extraArgs]
  const readyLine = /Listening for client connections on (127\.0\.0\.1:\d+)/
  const onLine = (line: string): void => {
    if (/no space left|out of (\w+ )?resources/i.test(line)) options.onFull?.()
  }
  const server = await startServerProcess(program, args, readyLine, { onLine })
  await noteStoreOwner(storeDir, server.pid)
  return { url: urlOf(server.ready[1], options), exited: server.exited, stop: server.stop }
}
