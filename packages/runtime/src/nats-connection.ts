import { readFile } from 'node:fs/promises'
import { JetStreamApiError } from '@nats-io/jetstream'
import { connect, credsAuthenticator, type NatsConnection, type NodeConnectionOptions } from '@nats-io/transport-node'
import { BadInput, messageOf, StumperError, Unreachable } from '@stumper/shared'
import { withoutCredentials } from './secrets.ts'
import type { NatsSettings } from './settings.ts'
import { retry } from './waiting.ts'

/** JetStream has no room. Nothing is dropped to make any, so work waits until a person adds some. */
export class StoreFull extends Unreachable {}

const wrongLastSequence = [10071, 10164]
const noRoom = [10002, 10023, 10028, 10047]
/** An election after a leader's death takes up to ten seconds, and these tries span about twenty. */
const patience = { retries: 11, firstMs: 200, ceilingMs: 2500 }

export function isConflict(error: unknown): boolean {
  return error instanceof JetStreamApiError && wrongLastSequence.includes(error.code)
}

function isFull(error: unknown): boolean {
  return (
    error instanceof JetStreamApiError &&
    (noRoom.includes(error.code) || /maximum (bytes|messages) exceeded/.test(error.message))
  )
}

/** The server, or our own code, has given an answer that another try would not change. */
function isFinal(error: unknown): boolean {
  return (
    error instanceof StumperError || (error instanceof JetStreamApiError && error.status < 500 && error.code !== 10005)
  )
}

/** Repeats a JetStream call through a reconnect or an election. The call must be safe to repeat. */
export function retryJetStream<Result>(connection: NatsConnection, call: () => Promise<Result>): Promise<Result> {
  const giveUpAt = performance.now() + 30_000
  const when = (error: unknown): boolean =>
    !isFull(error) && !isFinal(error) && performance.now() < giveUpAt && !connection.isClosed()
  return retry({ ...patience, when }, call).catch((error) => {
    if (isFull(error))
      throw new StoreFull(`JetStream is full (${messageOf(error)}). Give it more storage, then resume.`)
    throw isFinal(error)
      ? error
      : new Unreachable(`NATS JetStream does not answer (${messageOf(error)}).`, { cause: error })
  })
}

async function fileOf(name: string, path: string | undefined): Promise<string | undefined> {
  if (!path) return undefined
  return readFile(path, 'utf8').catch((error) => {
    throw new BadInput(`Cannot read ${name} (${messageOf(error)}).`)
  })
}

async function optionsOf(settings: NatsSettings): Promise<NodeConnectionOptions> {
  const urls = settings.NATS_URL.split(/\s*,\s*/).map((text) => {
    const url = text.includes('://') ? text : `nats://${text}`
    if (!URL.canParse(url)) throw new BadInput('NATS_URL is not an address. Write it as nats://host:4222.')
    return new URL(url)
  })
  const user = decodeURIComponent(urls[0]?.username ?? '') || undefined
  const password = decodeURIComponent(urls[0]?.password ?? '') || undefined
  const creds = await fileOf('NATS_CREDS', settings.NATS_CREDS)
  const tls = {
    ca: await fileOf('NATS_CA', settings.NATS_CA),
    cert: await fileOf('NATS_CERT', settings.NATS_CERT),
    key: await fileOf('NATS_KEY', settings.NATS_KEY),
  }
  return {
    servers: urls.map((url) => url.host),
    user: settings.NATS_USER ?? (password && user),
    pass: settings.NATS_PASSWORD ?? password,
    token: settings.NATS_TOKEN ?? (password ? undefined : user),
    authenticator: creds ? credsAuthenticator(Buffer.from(creds)) : undefined,
    tls: tls.ca || tls.cert || urls.some((url) => url.protocol === 'tls:') ? tls : undefined,
  }
}

/** The first connection must succeed. After that the client reconnects for as long as it takes. */
export async function connectNats(settings: NatsSettings, name: string): Promise<NatsConnection> {
  const options = await optionsOf(settings)
  try {
    return await connect({
      ...options,
      name,
      timeout: 10_000,
      maxReconnectAttempts: -1,
      // The client's own wait goes by the wall clock, so a step back would keep it from dialling. A timer waits instead.
      reconnectDelayHandler: () => Number.NEGATIVE_INFINITY,
      reconnectToServer: ([server]) => (server ? { server, delay: server.lastConnect === 0 ? 0 : 250 } : null),
      pingInterval: 10_000,
      // The client otherwise builds a stack trace for every request.
      noAsyncTraces: true,
    })
  } catch (error) {
    const where = withoutCredentials(settings.NATS_URL)
    if (/authoriz|authentic/i.test(messageOf(error)))
      throw new BadInput(`NATS at ${where} refused the credentials. Check NATS_USER, NATS_PASSWORD or NATS_CREDS.`)
    throw new Unreachable(`Cannot reach NATS at ${where} (${messageOf(error)}). Check NATS_URL.`, { cause: error })
  }
}
