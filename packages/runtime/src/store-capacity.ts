import { maxEventBytes } from '@stumper/shared'
import type { EventLog } from './event-log.ts'
import { streamName } from './log-entry.ts'
import { StoreFull } from './nats-connection.ts'

/** The rest is left for the pause itself and for the puzzles in flight. */
const fullShare = 0.9
/** More than the largest message, by which a server may overshoot its limit, and less than NATS's default payload. */
const reserveBytes = 900_000

async function nearItsLimit(log: EventLog): Promise<string | undefined> {
  const stream = await log.retryJetStream(() => log.manager.streams.info(streamName))
  const account = await log.retryJetStream(() => log.manager.getAccountInfo())
  const limits = [
    { what: 'The event log', used: stream.state.bytes, limit: stream.config.max_bytes, raise: 'STUMPER_LOG_MAX_BYTES' },
    { what: 'The NATS account', used: account.storage, limit: account.limits.max_storage, raise: 'its limit' },
  ]
  const near = limits.find(({ used, limit }) => limit > 0 && used >= limit * fullShare)
  return near && `${near.what} uses ${near.used} of ${near.limit} bytes. Raise ${near.raise}, then resume.`
}

/** NATS tells no client its own limit, so that shows only in a refused write. A reserve then makes room for the pause. */
async function refusesWrites(log: EventLog): Promise<string | undefined> {
  const reserve = await log.bucket('reserve')
  const { size, streamInfo } = await log.retryJetStream(() => reserve.status())
  try {
    if (size < reserveBytes) await log.retryJetStream(() => reserve.put('bytes', new Uint8Array(reserveBytes)))
    // The write that crosses the limit is still taken. It is the next one that is refused.
    for (const bytes of [maxEventBytes, 0]) await log.retryJetStream(() => reserve.put('trial', new Uint8Array(bytes)))
    return undefined
  } catch (error) {
    if (!(error instanceof StoreFull)) throw error
    await log.retryJetStream(() => log.manager.streams.purge(streamInfo.config.name))
    return "The NATS server's store is full. Give it more disk, or raise its max_file_store, then resume."
  }
}

/** Why no more work should start, if JetStream is running out of room. There is then still room to record that. */
export async function capacityProblem(log: EventLog): Promise<string | undefined> {
  return (await nearItsLimit(log)) ?? (await refusesWrites(log))
}
