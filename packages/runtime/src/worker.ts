import { AckPolicy, type Consumer, JetStreamApiError, type JsMsg } from '@nats-io/jetstream'
import { nanos } from '@nats-io/transport-node'
import { messageOf, type PuzzleEvent, type RecordedPuzzleEvent, schemaVersion, Unreachable } from '@stumper/shared'
import { deadStreamName, ensureDeadStream, postDeadLetter, retrySubject } from './dead-letters.ts'
import { type EventLog, NewerSchema } from './event-log.ts'
import { decodeEntry, type LogEntry, logEntryOf, streamName } from './log-entry.ts'
import { type Logger, puzzleLogger } from './logger.ts'
import { pullOne } from './pull.ts'
import { waitMs } from './time-scale.ts'
import { backoffMs, pause, retry } from './waiting.ts'

/** A handler's answer when it is too early: the event comes again after this long, to any replica. */
export interface Later {
  againInMs: number
}

export interface Worker {
  /** Replicas with one name share the work. A new name starts at the beginning of the log. */
  name: string
  types: readonly PuzzleEvent['type'][]
  /** Events handled at once in this replica. */
  concurrency?: number
  /**
   * Must change nothing when run twice. `Unreachable` brings the event back later, for as long as it takes,
   * so the handler keeps its own deadline. Any other error makes a dead letter after three tries.
   */
  handle(event: RecordedPuzzleEvent, logger: Logger): Promise<Later | undefined>
}

interface Context {
  log: EventLog
  logger: Logger
  signal: AbortSignal
}

/** Also the longest that a stop waits for an idle worker. */
const pullMs = 1000
/** A reconnect or an election costs a pull or two. */
const failuresBeforeWarning = 5
const consumerNotFound = 10014

async function durable(log: EventLog, stream: string, name: string, subject?: string): Promise<Consumer> {
  const ack_wait = nanos(waitMs(log.settings, 'ack'))
  const config = {
    durable_name: name,
    ack_policy: AckPolicy.Explicit,
    filter_subject: subject,
    max_ack_pending: 20_000,
  }
  const info = await log.retryJetStream(async () => {
    const found = await log.manager.consumers.info(stream, name).catch((error) => {
      if (!(error instanceof JetStreamApiError) || error.code !== consumerNotFound) throw error
      return log.manager.consumers.add(stream, { ...config, ack_wait })
    })
    return found.config.ack_wait === ack_wait ? found : log.manager.consumers.update(stream, name, { ack_wait })
  })
  return log.js.consumers.getConsumerFromInfo(info)
}

async function handleEntry(context: Context, worker: Worker, entry: LogEntry): Promise<Later | undefined> {
  const bury = async (reason: string, logger: Logger): Promise<undefined> => {
    logger.error(`event ${entry.seq} on ${entry.subject} is a dead letter: ${reason}`)
    await postDeadLetter(context.log, worker.name, entry, reason)
  }
  const { event, problem } = decodeEntry(entry)
  if (!event)
    return bury(entry.version > schemaVersion ? `${problem}; retry it after an upgrade` : problem, context.logger)
  if (event.puzzle === undefined || !worker.types.includes(event.type)) return undefined
  const logger = puzzleLogger(context.logger, event)
  const mustComeBack = (error: unknown): boolean => error instanceof Unreachable || context.signal.aborted
  const when = (error: unknown): boolean => !mustComeBack(error) && !(error instanceof NewerSchema)
  return retry({ retries: 2, firstMs: 200, ceilingMs: 1000, when }, () => worker.handle(event, logger)).catch(
    (error) => {
      if (mustComeBack(error)) throw error
      return bury(messageOf(error), logger)
    },
  )
}

async function settle(context: Context, message: JsMsg, work: () => Promise<Later | undefined>): Promise<void> {
  const { log, logger, signal } = context
  const keepAlive = setInterval(() => log.connection.isClosed() || message.working(), waitMs(log.settings, 'ack') / 3)
  try {
    const later = await work()
    if (later) message.nak(Math.max(1, Math.ceil(later.againInMs)))
    else message.ack()
  } catch (error) {
    if (!signal.aborted) logger.warn(`${message.subject} will be tried again: ${messageOf(error)}`)
    message.nak(signal.aborted ? 1 : Math.ceil(backoffMs(message.info.deliveryCount, 250, 15_000)))
  } finally {
    clearInterval(keepAlive)
  }
}

/** Takes one message at a time, so a busy replica holds nothing that an idle one could do. */
async function pull(
  context: Context,
  open: () => Promise<Consumer>,
  work: (message: JsMsg) => Promise<Later | undefined>,
): Promise<void> {
  let consumer: Consumer | undefined
  let failures = 0
  while (!context.signal.aborted) {
    try {
      consumer ??= await open()
      const message = await pullOne(consumer, pullMs)
      failures = 0
      if (message && context.signal.aborted) message.nak()
      else if (message) await settle(context, message, () => work(message))
    } catch (error) {
      if (++failures === failuresBeforeWarning) context.logger.warn(`cannot take events: ${messageOf(error)}`)
      consumer = undefined
      await pause(backoffMs(1, 250, 500), context.signal)
    }
  }
}

/** Handles puzzle events, shared among replicas, until the signal aborts. */
export async function runWorker(context: Context, worker: Worker): Promise<void> {
  const { log } = context
  const fresh = (): Promise<void> =>
    pull(
      context,
      () => durable(log, streamName, worker.name),
      (message) => handleEntry(context, worker, logEntryOf(message, message.headers)),
    )
  await ensureDeadStream(log)
  const retries = pull(
    context,
    () => durable(log, deadStreamName, worker.name, retrySubject(worker.name)),
    async (message) => {
      const entry = await log.entryAt(Number(message.string()))
      return entry && handleEntry(context, worker, entry)
    },
  )
  await Promise.all([retries, ...Array.from({ length: worker.concurrency ?? 1 }, fresh)])
}
