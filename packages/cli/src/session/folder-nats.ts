import { join } from 'node:path'
import { type Defer, diskRoom, folderSecret, freeBytes, lackOfRoom, poll } from '@stumper/runtime'
import { type LocalNats, startNats } from '@stumper/sandbox/servers'
import { Unreachable } from '@stumper/shared'
import { say } from './terminal.ts'

export const natsStoreOf = (folder: string): string => join(folder, '.nats')

/** Below this, a write could fail half way, or turn JetStream off for good. */
const leastBytes = 2 * 2 ** 20

/**
 * Runs NATS on the folder's log, and gives its address with the secret. For a command that stays, and so has a `lost`,
 * the server is stopped while the disk is full, and started again once there is room or the command is interrupted.
 */
export async function startFolderNats(folder: string, defer: Defer, lost?: AbortController): Promise<string> {
  const token = await folderSecret(folder, 'nats')
  const ending = new AbortController()
  const signal = AbortSignal.any([ending.signal, lost?.signal ?? AbortSignal.abort()])
  let nats: LocalNats | undefined
  let writeFailed = false
  // Clients would otherwise wait for ever for a server that nobody starts again.
  const giveUp = (): void => lost?.abort(new Unreachable('The local NATS server has ended. The same command resumes.'))
  const start = async (port?: number): Promise<string> => {
    const onFull = (): void => {
      writeFailed = true
    }
    const started = await startNats({ storeDir: natsStoreOf(folder), token, port, say, onFull })
    void started.exited?.then(() => nats === started && giveUp())
    nats = started
    return started.url
  }
  const stop = async (): Promise<void> => {
    const running = nats
    nats = undefined
    await running?.stop()
    writeFailed = false
  }
  const until = (holds: (free: number) => boolean): Promise<true | undefined> =>
    poll({ everyMs: 200, signal }, async () => holds(await freeBytes(folder)) || undefined)
  const url = await start()
  const outlastFullDisks = async (): Promise<void> => {
    while (await until((free) => writeFailed || free < leastBytes)) {
      say(lackOfRoom(folder, await freeBytes(folder)))
      await stop()
      if (await until((free) => free >= diskRoom.resumeBytes)) say('The disk has room again.')
      if (!ending.signal.aborted) await start(Number(new URL(url).port))
    }
  }
  const watching = outlastFullDisks().catch(giveUp)
  defer(async () => {
    ending.abort()
    await watching
    await stop()
  })
  return url
}
