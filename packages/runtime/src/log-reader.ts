import { AckPolicy, DeliverPolicy, type JetStreamClient, type JetStreamManager } from '@nats-io/jetstream'
import { type NatsConnection, nanos } from '@nats-io/transport-node'
import { type LogEntry, logEntryOf, streamName } from './log-entry.ts'
import { pullOnce } from './pull.ts'
import { backoffMs, pause } from './waiting.ts'

export interface ReadOptions {
  afterSeq?: number
  /** Keep waiting for new events until `signal` aborts, through any outage. Otherwise end at the log's present end. */
  follow?: boolean
  signal?: AbortSignal
}

interface Stream {
  connection: NatsConnection
  js: JetStreamClient
  manager: JetStreamManager
}

const batchSize = 256
/** A pull that a restart or an election swallowed is noticed after this long. */
const pullMs = 2000
const triesWithoutFollow = 10

/**
 * Pulls one batch at a time, so a slow reader holds little memory. A gap in the deliveries or any error
 * starts a new consumer from the last entry given, so nothing is skipped or repeated.
 */
export async function* readEntries(stream: Stream, options: ReadOptions, untilSeq: number): AsyncGenerator<LogEntry> {
  const { signal } = options
  let seq = options.afterSeq ?? 0
  let failures = 0
  const wanted = (): boolean => seq < untilSeq && !signal?.aborted
  while (wanted()) {
    let name: string | undefined
    try {
      const info = await stream.manager.consumers.add(streamName, {
        ack_policy: AckPolicy.None,
        deliver_policy: DeliverPolicy.StartSequence,
        opt_start_seq: seq + 1,
        inactive_threshold: nanos(30_000),
        mem_storage: true,
        num_replicas: 1,
      })
      name = info.name
      const consumer = stream.js.consumers.getConsumerFromInfo(info)
      let delivered = 0
      while (wanted()) {
        const before = delivered
        for await (const message of pullOnce(consumer, Math.min(batchSize, untilSeq - seq), pullMs, signal)) {
          if (message.info.deliverySequence !== ++delivered) throw new Error('a delivery was lost')
          if (message.seq > untilSeq) return
          if (message.seq <= seq) continue
          seq = message.seq
          failures = 0
          yield logEntryOf(message, message.headers)
        }
        if (delivered > before || !wanted()) continue
        const state = await consumer.info()
        if (state.delivered.consumer_seq !== delivered) throw new Error('a delivery was lost')
        if (options.follow || state.num_pending > 0) continue
        // The rest was deleted, or this reader's node is still catching up. Only the leader can tell which.
        const following = { seq: seq + 1, next_by_subj: '>' }
        const next = await stream.manager.streams.getMessage(streamName, following)
        if (!next || next.seq > untilSeq) return
        throw new Error('a copy of the log is behind')
      }
    } catch (error) {
      if (signal?.aborted) return
      if (stream.connection.isClosed() || (++failures > triesWithoutFollow && !options.follow)) throw error
      await pause(backoffMs(failures, 100, 2000), signal)
    } finally {
      // If this fails, the server drops the consumer by itself once it has been idle.
      if (name) stream.manager.consumers.delete(streamName, name).catch(() => false)
    }
  }
}
