import { randomBytes } from 'node:crypto'
import { constants, existsSync } from 'node:fs'
import { access, mkdtemp, rm, statfs } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { JetStreamApiError, type JetStreamManager, jetstreamManager } from '@nats-io/jetstream'
import { type CheckResult, type Checkup, fail, ok, warn } from '@stumper/backends'
import {
  connectNats,
  type Defer,
  type Environment,
  loadSettings,
  natsSettings,
  streamName,
  withCleanups,
} from '@stumper/runtime'
import { say } from '../session/terminal.ts'

const wantedBytes = 2 ** 30
const fullShare = 0.9
const mebibytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20).toLocaleString('en')} MiB`

/**
 * A server tells an ordinary account its use but not its limit, so this asks it to reserve the room for an empty stream.
 * Reservations ignore what unlimited streams hold, and so the request includes that.
 */
async function roomOnServer(manager: JetStreamManager, replicas: number): Promise<CheckResult> {
  const { storage } = await manager.getAccountInfo()
  for await (const { config, state } of manager.streams.list('stumper.>'))
    if (config.name === streamName && config.max_bytes > 0 && state.bytes > fullShare * config.max_bytes)
      return warn(
        `The event log holds ${mebibytes(state.bytes)} of its limit of ${mebibytes(config.max_bytes)}.`,
        `Raise max_bytes of the stream ${streamName}. A full log pauses the campaign.`,
      )
  const name = `stumper-doctor-${randomBytes(4).toString('hex')}`
  try {
    await manager.streams.add({ name, num_replicas: replicas, max_bytes: Math.ceil(storage / replicas) + wantedBytes })
  } catch (error) {
    if (error instanceof JetStreamApiError && /non-clustered/.test(error.message))
      return fail(
        `STUMPER_LOG_REPLICAS asks for ${replicas} copies, and this NATS is a single server.`,
        'Set it to 1, or use a NATS cluster.',
      )
    if (!(error instanceof JetStreamApiError && /storage|resources|max.* bytes/.test(error.message))) throw error
    return warn(
      `${mebibytes(storage)} are in use, and less than ${mebibytes(wantedBytes)} is free.`,
      "Give JetStream more storage (max_file_store, or the account's limit). A full store pauses the campaign.",
    )
  }
  await manager.streams.delete(name)
  return ok(`${mebibytes(storage)} are in use, and at least ${mebibytes(wantedBytes)} is free.`)
}

async function roomInFolder(folder: string): Promise<CheckResult> {
  let nearest = folder
  while (!existsSync(nearest)) nearest = dirname(nearest)
  await access(nearest, constants.W_OK)
  const { bavail, bsize } = await statfs(nearest)
  const detail = `${mebibytes(bavail * bsize)} are free for the log in ${folder}.`
  return bavail * bsize >= wantedBytes ? ok(detail) : warn(detail, 'Free some space, or give another --state-dir.')
}

/** Shows that `stumper run` could start a server, without touching the campaign's own store. */
async function trialServer(env: Environment, defer: Defer): Promise<string> {
  const { startNats } = await import('@stumper/sandbox/servers')
  const storeDir = await mkdtemp(join(tmpdir(), 'stumper-doctor-'))
  defer(() => rm(storeDir, { recursive: true, force: true }))
  const nats = await startNats({ storeDir, env, say })
  defer(() => nats.stop())
  return nats.url
}

export function checkJetStream(checkup: Checkup, env: Environment, folder: string): Promise<void> {
  return withCleanups(async (defer) => {
    const server = await checkup.read('JetStream', 'Check NATS_URL and the NATS credentials.', async () => {
      const settings = loadSettings(natsSettings, { ...env, NATS_URL: env.NATS_URL || (await trialServer(env, defer)) })
      const connection = await connectNats(settings, 'stumper-doctor')
      defer(() => connection.close())
      return { connection, replicas: settings.STUMPER_LOG_REPLICAS }
    })
    if (!server) return
    const { version = '', jetstream } = server.connection.info ?? {}
    if (!jetstream) return checkup.note('JetStream', fail('This NATS server has no JetStream.', 'Start it with -js.'))
    if (version.localeCompare('2.9', 'en', { numeric: true }) < 0)
      return checkup.note('JetStream', fail(`NATS ${version} is too old.`, 'Upgrade it to 2.9 or later.'))
    checkup.note(
      'JetStream',
      ok(env.NATS_URL ? `NATS ${version} answers.` : `NATS_URL is not set, and a local NATS ${version} starts.`),
    )
    if (env.NATS_URL)
      await checkup.check(
        'JetStream space',
        'Let the account create streams, with STUMPER_LOG_REPLICAS copies.',
        async () => roomOnServer(await jetstreamManager(server.connection), server.replicas),
      )
    else
      await checkup.check('JetStream space', 'Give a --state-dir that this user can write.', () => roomInFolder(folder))
  })
}
