import { once } from 'node:events'
import { pause } from '@stumper/runtime'
import { exitCodes, messageOf, StumperError } from '@stumper/shared'
import { z } from 'zod'
import type { LabOptions } from './lab.ts'
import { startLabProcess } from './processes/lab-process.ts'

export interface Host {
  /** Gives the address of the lab's API. */
  start(options: LabOptions): Promise<string>
  stop(): Promise<void>
}

export interface Owner {
  say(text: string): void
}

export interface RunningLab {
  url: string
  /** Resolves when the lab's process ends, for any reason. */
  ended: Promise<unknown>
  stop(): Promise<void>
}

const stopMs = 10_000
const thrownSchema = z
  .object({ exitCode: z.literal(Object.values(exitCodes)) })
  .catch({ exitCode: exitCodes.unreachable })

/** Starts the lab in a process of its own. It and all that it starts end with this process, however that ends. */
export async function startLab(options: LabOptions, owner: Owner, signal?: AbortSignal): Promise<RunningLab> {
  signal?.throwIfAborted()
  const { remote, ended, kill } = startLabProcess<Host>('lab-host', owner)
  const stop = async (): Promise<void> => {
    const stopped = new AbortController()
    await Promise.race([remote.stop().catch(() => 'it has ended already'), pause(stopMs, stopped.signal)])
    stopped.abort()
    await kill()
  }
  const started = new AbortController()
  if (signal) once(signal, 'abort', { signal: started.signal }).then(kill, () => 'it started first')
  try {
    return { url: await remote.start(options), ended, stop }
  } catch (error) {
    await stop()
    signal?.throwIfAborted()
    throw new StumperError(messageOf(error), thrownSchema.parse(error).exitCode)
  } finally {
    started.abort()
  }
}
