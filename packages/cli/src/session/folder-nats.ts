import { join } from 'node:path'
import { type Defer, diskRoom, folderSecret, freeBytes, lackOfRoom, poll } from '@stumper/runtime'
import { type LocalNats, startNats } from '@stumper/sandbox/servers'
import { Unreachable } from '@stumper/shared'
import { say } from './terminal.ts'

export const natsStoreOf = (folder: string): string => join(folder, '.nats')

/**
 * Runs NATS on the folder's log, and gives its address with the secret. A write that meets a full disk turns JetStream
 * off for good, so the server is stopped then, and started again once there is room or the command is interrupted.
 */
export async function startFolderNats(folder: string, defer: Defer, lost = new AbortController()): Promise<string> {
  const token = await folderSecret(folder, 'nats')
  const ending = new AbortController()
  let nats: LocalNats | undefined
  let restarting = Promise.resolve()
  // Clients would otherwise wait for ever for a server that nobody starts again.
  const giveUp = (): void => lost.abort(new Unreachable('The local NATS server has ended. The same command resumes.'))
  const start = async (port?: number): Promise<LocalNats> => {
    const started = await startNats({ storeDir: natsStoreOf(folder), token, port, say, onFull })
    void started.exited?.then(() => nats === started && giveUp())
    return started
  }
  function onFull(): void {
    const broken = nats
    if (!broken) return
    nats = undefined
    restarting = (async () => {
      say(lackOfRoom(folder, await freeBytes(folder)))
      await broken.stop()
      const signal = AbortSignal.any([ending.signal, lost.signal])
      await poll({ everyMs: 500, signal }, async () => (await freeBytes(folder)) >= diskRoom.resumeBytes || undefined)
      if (!ending.signal.aborted) nats = await start(Number(new URL(broken.url).port))
      if (!signal.aborted) say('The disk has room again.')
    })().catch(giveUp)
  }
  nats = await start()
  defer(async () => {
    ending.abort()
    await restarting
    const last = nats
    nats = undefined
    await last?.stop()
  })
  return nats.url
}
