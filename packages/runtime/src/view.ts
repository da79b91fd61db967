import { gunzipSync, gzipSync } from 'node:zlib'
import type { KV } from '@nats-io/kv'
import { messageOf, type RecordedEvent, schemaVersion, Unreachable } from '@stumper/shared'
import type { EventLog } from './event-log.ts'
import { decodeEntry, type LogEntry, systemOfEntry } from './log-entry.ts'
import type { Logger } from './logger.ts'
import { Wakeup } from './waiting.ts'

/** A fold over each system's events. The state is plain JSON, and must stay under 1 MB compressed to be snapshotted. */
export interface Projection<State> {
  name: string
  /** Raise it whenever `evolve` or the state's shape changes: snapshots of other versions are ignored. */
  version: number
  initial(system: string): State
  /** May change `state` in place and return it. */
  evolve(state: State, event: RecordedEvent): State
  /** For a message that this release cannot read. */
  passOver?(state: State, entry: LogEntry): State
}

interface Snapshot<State> {
  seq: number
  states: [string, State][]
}

/** A restart replays at most this many events, however long the log is. */
const snapshotEvery = 500
const catchUpStallMs = 30_000

/** A projection that is kept up to date until `close()`, starting from its last snapshot. */
export class View<State> {
  /** The last sequence folded in. */
  seq = 0
  readonly #log: EventLog
  readonly #projection: Projection<State>
  readonly #logger: Logger | undefined
  readonly #listeners = new Set<(event: RecordedEvent | undefined) => void>()
  readonly #stop = new AbortController()
  #states = new Map<string, State>()
  #savedSeq = 0
  #following: Promise<void> = Promise.resolve()

  private constructor(log: EventLog, projection: Projection<State>, logger?: Logger) {
    this.#log = log
    this.#projection = projection
    this.#logger = logger
  }

  /** Resolves once the view has caught up with the log. */
  static async open<State>(log: EventLog, projection: Projection<State>, logger?: Logger): Promise<View<State>> {
    const view = new View(log, projection, logger)
    const snapshots = await log.bucket('snapshots')
    await view.#restore(snapshots)
    view.#following = view.#follow(snapshots).catch((error) => logger?.debug(`a view ended: ${messageOf(error)}`))
    await view.caughtUp().catch(async (error) => {
      await view.close()
      throw error
    })
    return view
  }

  get(system: string): State {
    return this.#states.get(system) ?? this.#projection.initial(system)
  }

  systems(): string[] {
    return [...this.#states.keys()]
  }

  /** Calls back after each message is folded in, with no event if it was unreadable. Returns the way to stop. */
  onEvent(listener: (event: RecordedEvent | undefined) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  /** Resolves once `holds()` is true, checked after each event. Rejects when the signal aborts. */
  async until(holds: () => boolean, signal: AbortSignal = this.#stop.signal): Promise<void> {
    const news = new Wakeup()
    const stop = this.onEvent(news.call)
    try {
      while (!holds()) {
        signal.throwIfAborted()
        await news.wait(catchUpStallMs, signal)
      }
    } finally {
      stop()
    }
  }

  /** Resolves once everything up to `seq`, by default the log's present end, is folded in. */
  async caughtUp(seq?: number): Promise<void> {
    const target = seq ?? (await this.#log.lastSeq())
    const news = new Wakeup()
    const stop = this.onEvent(news.call)
    try {
      while (this.seq < target) {
        const before = this.seq
        await news.wait(catchUpStallMs, this.#stop.signal)
        if (this.seq === before) throw new Unreachable('The event log has stopped delivering events.')
      }
    } finally {
      stop()
    }
  }

  async close(): Promise<void> {
    this.#stop.abort()
    await this.#following
  }

  get #key(): string {
    return `${this.#projection.name}-${this.#projection.version}-${schemaVersion}`
  }

  async #restore(snapshots: KV): Promise<void> {
    const stored = await this.#log.retryJetStream(() => snapshots.get(this.#key))
    if (!stored?.length) return
    const lastSeq = await this.#log.lastSeq()
    try {
      const snapshot: Snapshot<State> = JSON.parse(gunzipSync(stored.value).toString())
      if (snapshot.seq > lastSeq) return
      this.#states = new Map(snapshot.states)
      this.seq = this.#savedSeq = snapshot.seq
    } catch (error) {
      this.#logger?.warn(`replaying the log, as the snapshot ${this.#key} is damaged: ${messageOf(error)}`)
    }
  }

  async #follow(snapshots: KV): Promise<void> {
    for await (const entry of this.#log.entries({ afterSeq: this.seq, follow: true, signal: this.#stop.signal })) {
      const event = this.#fold(entry)
      for (const listener of this.#listeners) listener(event)
      if (this.seq - this.#savedSeq < snapshotEvery) continue
      this.#savedSeq = this.seq
      const snapshot: Snapshot<State> = { seq: this.seq, states: [...this.#states] }
      snapshots
        .put(this.#key, gzipSync(JSON.stringify(snapshot), { level: 1 }))
        .catch((error) => this.#logger?.warn(`the snapshot ${this.#key} was not saved: ${messageOf(error)}`))
    }
  }

  #fold(entry: LogEntry): RecordedEvent | undefined {
    const system = systemOfEntry(entry)
    const { event } = decodeEntry(entry)
    const { evolve, passOver } = this.#projection
    this.seq = entry.seq
    try {
      if (event) this.#states.set(system, evolve(this.get(system), event))
      else if (passOver) this.#states.set(system, passOver(this.get(system), entry))
    } catch (error) {
      this.#logger?.error({ system, err: error }, `${this.#projection.name} could not fold event ${entry.seq}`)
    }
    return event
  }
}
