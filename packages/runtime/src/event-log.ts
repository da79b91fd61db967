import { randomUUID } from 'node:crypto'
import {
  DiscardPolicy,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstream,
  jetstreamManager,
  type StoredMsg,
} from '@nats-io/jetstream'
import { type KV, Kvm } from '@nats-io/kv'
import { headers, type NatsConnection, nanos } from '@nats-io/transport-node'
import {
  BadInput,
  foldPuzzle,
  maxEventBytes,
  messageOf,
  type NewPuzzleEvent,
  type NewSystemEvent,
  type Puzzle,
  type PuzzleRef,
  puzzleEventSchema,
  type RecordedEvent,
  type RecordedPuzzleEvent,
  type StumperEvent,
  schemaVersion,
  stageAfter,
  systemEventSchema,
  Unreachable,
} from '@stumper/shared'
import {
  decodeEntry,
  headerNames,
  type LogEntry,
  logEntryOf,
  puzzleSubject,
  streamName,
  systemOfEntry,
  systemSubject,
} from './log-entry.ts'
import { LogHealth } from './log-health.ts'
import { type ReadOptions, readEntries } from './log-reader.ts'
import { connectNats, isConflict, retryJetStream } from './nats-connection.ts'
import { ProfileStore } from './profile-store.ts'
import { type Redact, redactorOf } from './secrets.ts'
import { type Environment, loadSettings, type NatsSettings, natsSettings } from './settings.ts'

/** Acting on a puzzle without understanding its latest step could inject it twice. */
export class NewerSchema extends Error {}

/** The new event's sequence, or undefined when another writer came first. */
export type Appended = number | undefined

const streamNotFound = 10059
/**
 * A NATS 2.9 node that restarts applies some of its last messages again, one for each append that had lost a race,
 * and its copy of the log then parts from the others. It skips those whose id it remembers, so this must outlast
 * a quiet spell and the node's absence.
 */
const idsKeptMs = 7 * 86_400_000

export class EventLog {
  readonly connection: NatsConnection
  readonly js: JetStreamClient
  readonly manager: JetStreamManager
  readonly settings: NatsSettings
  /** Profiles, and anything else too large for an event. */
  readonly objects: ProfileStore
  readonly redact: Redact
  readonly health: LogHealth = new LogHealth(this)

  private constructor(connection: NatsConnection, manager: JetStreamManager, settings: NatsSettings, redact: Redact) {
    this.connection = connection
    this.js = jetstream(connection)
    this.manager = manager
    this.settings = settings
    this.objects = new ProfileStore(connection, this.js, settings.STUMPER_LOG_REPLICAS)
    this.redact = redact
  }

  /** Connects with the `NATS_*` settings in `env`, and creates the log if it is not there. */
  static async open(env: Environment, clientName = 'stumper'): Promise<EventLog> {
    const settings = loadSettings(natsSettings, env)
    const connection = await connectNats(settings, clientName)
    try {
      if (!connection.info?.jetstream) throw new Unreachable('This NATS server has no JetStream. Start it with -js.')
      const manager = await jetstreamManager(connection, { checkAPI: false })
      const log = new EventLog(connection, manager, settings, redactorOf(env))
      await log.ensureStream(streamName, ['stumper.>'], settings.STUMPER_LOG_MAX_BYTES)
      return log
    } catch (error) {
      await connection.close()
      throw error
    }
  }

  close(): Promise<void> {
    return this.connection.close()
  }

  /** Repeats a JetStream call through a reconnect or an election, and then throws `Unreachable`. */
  retryJetStream<Result>(call: () => Promise<Result>): Promise<Result> {
    return retryJetStream(this.connection, call)
  }

  async ensureStream(name: string, subjects: string[], maxBytes = 0): Promise<void> {
    const num_replicas = this.settings.STUMPER_LOG_REPLICAS
    const duplicate_window = num_replicas > 1 ? nanos(idsKeptMs) : undefined
    const config = { name, subjects, num_replicas, duplicate_window, max_bytes: maxBytes || -1 }
    const found = await this.retryJetStream(() =>
      this.manager.streams.info(name).catch((error) => {
        if (!(error instanceof JetStreamApiError) || error.code !== streamNotFound) throw error
        return this.manager.streams.add({ ...config, discard: DiscardPolicy.New })
      }),
    )
    // A limit is only ever raised: under a lower one, NATS would drop the oldest events.
    if (found.config.max_bytes > 0 && maxBytes > found.config.max_bytes)
      await this.retryJetStream(() => this.manager.streams.update(name, { max_bytes: maxBytes }))
  }

  /** A KV bucket for what can be rebuilt or may expire. Reads go to the leader, so they are never stale. */
  bucket(name: string, ttlMs = 0): Promise<KV> {
    const options = { history: 1, ttl: ttlMs, replicas: this.settings.STUMPER_LOG_REPLICAS, allow_direct: false }
    return this.retryJetStream(() => new Kvm(this.js).create(`stumper-${name}`, options))
  }

  async lastSeq(): Promise<number> {
    return (await this.retryJetStream(() => this.manager.streams.info(streamName))).state.last_seq
  }

  async appendToPuzzle(ref: PuzzleRef, event: NewPuzzleEvent, expectedSeq: number): Promise<Appended> {
    return this.#append(puzzleSubject(ref), puzzleEventSchema.parse(event), expectedSeq)
  }

  async appendToSystem(system: string, event: NewSystemEvent, expectedSeq: number): Promise<Appended> {
    return this.#append(systemSubject(system), systemEventSchema.parse(event), expectedSeq)
  }

  #append(subject: string, { type, data }: StumperEvent, expectedSeq: number): Promise<Appended> {
    const body = this.redact(JSON.stringify(data))
    const bytes = Buffer.byteLength(body)
    if (bytes > maxEventBytes) throw new BadInput(`A ${type} event may have ${maxEventBytes} bytes; this has ${bytes}.`)
    return this.appendEntry({ subject, type, version: schemaVersion, at: new Date().toISOString(), body }, expectedSeq)
  }

  /** Appends without reading the body, as restoring a saved log must. */
  appendEntry(entry: Omit<LogEntry, 'seq'>, expectedSeq: number): Promise<Appended> {
    const write = randomUUID()
    const values = { type: entry.type, version: entry.version, at: entry.at, previous: expectedSeq, write }
    let sends = 0
    return this.retryJetStream(async () => {
      const sent = headers()
      for (const key of ['type', 'version', 'at', 'previous', 'write'] as const)
        sent.set(headerNames[key], `${values[key]}`)
      try {
        sends++
        const expect = { lastSubjectSequence: expectedSeq }
        // Each send has its own id, since a cluster may call a send a duplicate of one that it never stored.
        const msgID = this.connection.info?.cluster ? `${write}-${sends}` : undefined
        return (await this.js.publish(entry.subject, entry.body, { headers: sent, expect, msgID })).seq
      } catch (error) {
        if (!isConflict(error)) throw error
        if (sends === 1) return undefined
        const since = await this.#messagesOf(entry.subject, expectedSeq)
        return since.find((message) => message.header?.get(headerNames.write) === write)?.seq
      }
    })
  }

  /** Oldest first. */
  async #messagesOf(subject: string, afterSeq: number): Promise<StoredMsg[]> {
    const get = (query: { seq: number } | { last_by_subj: string } | { seq: number; next_by_subj: string }) =>
      this.retryJetStream(() => this.manager.streams.getMessage(streamName, query))
    const messages: StoredMsg[] = []
    let message = await get({ last_by_subj: subject })
    while (message && message.seq > afterSeq) {
      messages.unshift(message)
      const link = message.header?.get(headerNames.previous)
      if (link === '0') break
      const previous = link && Number(link) < message.seq ? await get({ seq: Number(link) }) : null
      if (previous?.subject === subject) {
        message = previous
        continue
      }
      // Something else wrote this message, with no link to the one before: read forward up to it.
      const earlier: StoredMsg[] = []
      let next = await get({ seq: afterSeq + 1, next_by_subj: subject })
      while (next && next.seq < message.seq) {
        earlier.push(next)
        next = await get({ seq: next.seq + 1, next_by_subj: subject })
      }
      return [...earlier, ...messages]
    }
    return messages
  }

  async entryAt(seq: number): Promise<LogEntry | undefined> {
    const message = await this.retryJetStream(() => this.manager.streams.getMessage(streamName, { seq }))
    return message ? logEntryOf(message, message.header) : undefined
  }

  /** Oldest first. */
  async entriesOf(subject: string): Promise<LogEntry[]> {
    return (await this.#messagesOf(subject, 0)).map((message) => logEntryOf(message, message.header))
  }

  async #puzzleHistory(ref: PuzzleRef): Promise<{ puzzle: Puzzle | undefined; seq: number }> {
    const entries = await this.entriesOf(puzzleSubject(ref))
    const events = entries.flatMap((entry): RecordedPuzzleEvent[] => {
      const { event, problem } = decodeEntry(entry)
      const known = puzzleEventSchema.options
        .map((option) => option.shape.type.value)
        .find((type) => type === entry.type)
      const movesStage = known !== undefined && stageAfter('proposed', known) !== 'proposed'
      if (entry.version > schemaVersion && movesStage) throw new NewerSchema(problem)
      return event?.puzzle === undefined ? [] : [event]
    })
    const seq = entries.at(-1)?.seq ?? 0
    const puzzle = foldPuzzle(events)
    return { puzzle: puzzle && { ...puzzle, seq }, seq }
  }

  async loadPuzzle(ref: PuzzleRef): Promise<Puzzle | undefined> {
    return (await this.#puzzleHistory(ref)).puzzle
  }

  /** Loads, decides and appends, again whenever another writer came first. True when an event was appended. */
  async updatePuzzle(
    ref: PuzzleRef,
    decide: (puzzle: Puzzle | undefined) => NewPuzzleEvent | undefined | Promise<NewPuzzleEvent | undefined>,
  ): Promise<boolean> {
    for (;;) {
      const { puzzle, seq } = await this.#puzzleHistory(ref)
      const event = await decide(puzzle)
      if (!event) return false
      if ((await this.appendToPuzzle(ref, event, seq)) !== undefined) return true
    }
  }

  /** Stored messages in order, readable or not. */
  async *entries(options: ReadOptions & { system?: string } = {}): AsyncGenerator<LogEntry> {
    const untilSeq = options.follow ? Number.POSITIVE_INFINITY : await this.lastSeq()
    try {
      for await (const entry of readEntries(this, options, untilSeq))
        if (options.system === undefined || systemOfEntry(entry) === options.system) yield entry
    } catch (error) {
      throw new Unreachable(`Cannot read the event log (${messageOf(error)}).`, { cause: error })
    }
  }

  /** Events in order. What this release cannot read is passed over; the workers report it as a dead letter. */
  async *events(options: ReadOptions & { system?: string } = {}): AsyncGenerator<RecordedEvent> {
    for await (const entry of this.entries(options)) {
      const { event } = decodeEntry(entry)
      if (event) yield event
    }
  }
}
