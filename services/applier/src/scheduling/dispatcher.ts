import {
  backoffMs,
  pause,
  poll,
  puzzleLogger,
  puzzleSubject,
  type ServiceContext,
  settingsOfSystem,
  Wakeup,
  waitMs,
} from '@stumper/runtime'
import { messageOf, type PuzzleRef, Unreachable } from '@stumper/shared'
import type { ApplierSettings } from '../settings.ts'
import { leftMs, Slot, TakenOver } from './slot.ts'
import type { SlotStore } from './slot-store.ts'
import { type SlotClaim, type SlotTable, withClaims } from './slots.ts'

export type RunPuzzle = (ref: PuzzleRef, slot: Slot, signal: AbortSignal) => Promise<void>

/** After an error that is no outage, a puzzle rests this long, so that it cannot keep a slot from the others. */
const restMs = 30_000
const beatsPerLease = 4

/** Claims puzzles for this replica and keeps one task running for each claim that it holds. */
export class Dispatcher {
  readonly #context: ServiceContext<ApplierSettings>
  readonly #store: SlotStore
  readonly #runPuzzle: RunPuzzle
  readonly #news = new Wakeup()
  readonly #tasks = new Map<string, { stop: AbortController; done: Promise<void> }>()
  readonly #restUntil = new Map<string, number>()
  #others: string[] = []
  #dead: string[] = []

  constructor(context: ServiceContext<ApplierSettings>, store: SlotStore, runPuzzle: RunPuzzle) {
    this.#context = context
    this.#store = store
    this.#runPuzzle = runPuzzle
  }

  get inFlight(): number {
    return this.#tasks.size
  }

  async run(): Promise<void> {
    const { signal, systems, logger } = this.#context
    const listeners = [systems.view.onEvent(this.#news.call), this.#store.onNews(this.#news.call)]
    const beating = new AbortController()
    const heartbeat = this.#beat(beating.signal)
    while (!signal.aborted) {
      const idleForMs = await this.#claim().catch((error) => {
        logger.warn(`cannot claim puzzles: ${messageOf(error)}`)
        return this.#beatMs
      })
      await this.#news.wait(idleForMs, signal)
    }
    for (const stopListening of listeners) stopListening()
    for (const task of this.#tasks.values()) task.stop.abort(signal.reason)
    await Promise.all([...this.#tasks.values()].map((task) => task.done))
    beating.abort()
    await heartbeat
    // Leaving the table hands our puzzles over at once, where a crash would cost a whole lease.
    await this.#store
      .change((table) => ({ ...table, replicas: table.replicas.filter(({ id }) => id !== this.#store.replica) }))
      .catch((error) => logger.warn(`the others will take over when our lease ends: ${messageOf(error)}`))
  }

  get #beatMs(): number {
    return waitMs(this.#context.settings, 'lease') / beatsPerLease
  }

  async #beat(signal: AbortSignal): Promise<void> {
    await poll({ everyMs: this.#beatMs, signal }, async () => {
      this.#dead = await this.#store.heartbeat(this.#others, this.#beatMs * beatsPerLease).catch(() => [])
      if (this.#dead.length > 0) this.#news.call()
    })
  }

  /** Gives the time until there may be more to claim without any news. */
  async #claim(): Promise<number> {
    const { settings, systems, logger, signal } = this.#context
    const { replica } = this.#store
    for (const [key, untilMs] of this.#restUntil) if (untilMs < performance.now()) this.#restUntil.delete(key)
    const table = await this.#store.change((before) =>
      withClaims(before, {
        systems: systems.all(),
        replica,
        slots: settings.STUMPER_SLOTS,
        dead: this.#dead,
        maxInFlight: settings.STUMPER_MAX_IN_FLIGHT || Number.POSITIVE_INFINITY,
        poolSize: (system) => settingsOfSystem(settings, system).pool_size,
        shuns: (ref) => this.#restUntil.has(puzzleSubject(ref)),
        leftMs,
      }),
    )
    for (const id of this.#dead.splice(0))
      logger.warn(`the applier ${id} has gone silent, and its puzzles are taken over`)
    this.#others = table.replicas.map(({ id }) => id).filter((id) => id !== replica)
    if (!signal.aborted) this.#matchTasks(table)
    const waits = table.waits.map((wait) => leftMs(wait) + 1).filter((ms) => ms > 0)
    return Math.min(this.#beatMs, ...waits)
  }

  #matchTasks(table: SlotTable): void {
    const mine = new Map(
      table.claims
        .filter((claim) => claim.replica === this.#store.replica)
        .map((claim) => [puzzleSubject(claim), claim]),
    )
    for (const [key, task] of this.#tasks) if (!mine.has(key)) task.stop.abort(new TakenOver('the claim is gone'))
    for (const [key, claim] of mine) {
      if (this.#tasks.has(key)) continue
      const stop = new AbortController()
      const done = this.#work(claim, stop.signal).finally(() => {
        this.#tasks.delete(key)
        this.#news.call()
      })
      this.#tasks.set(key, { stop, done })
    }
  }

  async #work({ system, campaign, puzzle, sending }: SlotClaim, signal: AbortSignal): Promise<void> {
    const ref = { system, campaign, puzzle }
    const logger = puzzleLogger(this.#context.logger, ref)
    const slot = new Slot(this.#store, ref)
    try {
      // An outage of NATS kept the last task from giving its turn back, and the whole system waits for it.
      if (sending) await slot.endTurn()
      await this.#runPuzzle(ref, slot, signal).catch((error) => {
        if (signal.aborted || error instanceof TakenOver || error instanceof Unreachable) throw error
        logger.error({ err: error }, `set aside for ${restMs / 1000} s: ${messageOf(error)}`)
        this.#restUntil.set(puzzleSubject(ref), performance.now() + restMs)
      })
      // Otherwise the puzzle would still look open here, and be claimed again.
      await this.#context.systems.view.caughtUp()
      await slot.release()
    } catch (error) {
      if (signal.aborted || error instanceof TakenOver) return
      logger.warn(`will go on when it can: ${messageOf(error)}`)
      await pause(backoffMs(0, this.#beatMs, this.#beatMs), signal)
    }
  }
}
