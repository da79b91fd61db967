import { randomBytes } from 'node:crypto'
import { hostname } from 'node:os'
import type { KV } from '@nats-io/kv'
import { type EventLog, isConflict } from '@stumper/runtime'
import { emptySlotTable, type SlotTable, slotTableSchema } from './slots.ts'

const tableKey = 'table'
const newsSubject = 'stumper-news.slots'
/** Only tidies away the heartbeats of replicas that died. */
const heartbeatTtlMs = 3_600_000

/** The slot table and the replicas' heartbeats in KV. Both can be lost: the log says what is in flight. */
export class SlotStore {
  readonly replica = `${hostname().replace(/[^\w-]/g, '-')}-${randomBytes(4).toString('hex')}`
  readonly #log: EventLog
  readonly #tables: KV
  readonly #heartbeats: KV
  readonly #lastHeard = new Map<string, { revision: number; atMs: number }>()
  #lastLookMs = 0
  #queue: Promise<unknown> = Promise.resolve()

  private constructor(log: EventLog, tables: KV, heartbeats: KV) {
    this.#log = log
    this.#tables = tables
    this.#heartbeats = heartbeats
  }

  static async open(log: EventLog): Promise<SlotStore> {
    return new SlotStore(log, await log.bucket('slots'), await log.bucket('heartbeats', heartbeatTtlMs))
  }

  /** Calls back whenever any replica has changed the table. It is a hint, and may be lost. */
  onNews(listener: () => void): () => void {
    const subscription = this.#log.connection.subscribe(newsSubject, { callback: listener })
    return () => subscription.unsubscribe()
  }

  /** Applies `change` to the newest table, again if another replica came first, and gives the table that resulted. */
  change(change: (table: SlotTable) => SlotTable): Promise<SlotTable> {
    const result = this.#queue.then(() => this.#log.retryJetStream(() => this.#compareAndSet(change)))
    this.#queue = Promise.allSettled([result])
    return result
  }

  async #compareAndSet(change: (table: SlotTable) => SlotTable): Promise<SlotTable> {
    for (;;) {
      const stored = await this.#tables.get(tableKey)
      const before = stored?.length ? slotTableSchema.parse(stored.json()) : emptySlotTable
      const after = change(before)
      if (JSON.stringify(after) === JSON.stringify(before)) return before
      try {
        await this.#tables.put(tableKey, JSON.stringify(after), { previousSeq: stored?.revision ?? 0 })
        this.#log.connection.publish(newsSubject)
        return after
      } catch (error) {
        if (!isConflict(error)) throw error
      }
    }
  }

  /**
   * Beats once, and gives those of `others` that have been silent for the whole lease. Silence is timed on this
   * replica's own clock, and only while it could itself reach NATS, so neither clock skew nor an outage kills anyone.
   */
  async heartbeat(others: readonly string[], leaseMs: number): Promise<string[]> {
    await this.#heartbeats.put(this.replica, '')
    const revisions = await Promise.all(others.map(async (id) => (await this.#heartbeats.get(id))?.revision ?? 0))
    const nowMs = performance.now()
    if (nowMs - this.#lastLookMs > leaseMs) this.#lastHeard.clear()
    this.#lastLookMs = nowMs
    for (const id of this.#lastHeard.keys()) if (!others.includes(id)) this.#lastHeard.delete(id)
    return others.filter((id, index) => {
      const revision = revisions[index] ?? 0
      const heard = this.#lastHeard.get(id)
      if (heard?.revision === revision) return nowMs - heard.atMs > leaseMs
      this.#lastHeard.set(id, { revision, atMs: nowMs })
      return false
    })
  }
}
