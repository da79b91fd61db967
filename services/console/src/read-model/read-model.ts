import {
  decodeEntry,
  type EventLog,
  type LogEntry,
  type Logger,
  pause,
  requireLogOfFolder,
  systemOfEntry,
  systemSubject,
  Wakeup,
  witnessFile,
  witnessText,
} from '@stumper/runtime'
import { campaignOf, messageOf, type RecordedEvent, Unreachable } from '@stumper/shared'
import pLimit from 'p-limit'
import { StateFiles } from '../state-directory/state-files.ts'
import { IndexLost, StateFolder } from '../state-directory/state-folder.ts'
import { type Checkpoint, loadCheckpoint, requireCheckpoint, saveCheckpoint } from './checkpoint.ts'
import { roundInId } from './puzzle-row.ts'
import { RoundIndex } from './round-index.ts'
import { evolveRound, indexEntryOf, initialRound, loadRound, type RoundState } from './round-state.ts'
import { applyEvent, applyOutcome, applyPuzzle, type SystemSummary } from './system-summary.ts'

/** Rounds held in memory. An event for an older one reads its round from the log again. */
const roundsKept = 32
/** A restart replays at most about this many events. */
const checkpointEvery = 250
/** Events that come within this time share one write. */
const gatherMs = 100
const catchUpStallMs = 30_000

/** Follows the log for one system, and keeps its summary, its index and its files up to date. */
export class ReadModel {
  readonly system: string
  readonly summary: SystemSummary
  readonly index: RoundIndex
  readonly files: StateFiles
  readonly #log: EventLog
  readonly #logger: Logger | undefined
  readonly #rounds = new Map<number, RoundState>()
  readonly #changed = new Set<RoundState>()
  readonly #inTurn = pLimit(1)
  readonly #waiting = new Set<Wakeup>()
  #seq: number
  #savedSeq: number
  /** The newest event that the files are about to show. */
  #unwitnessed: LogEntry | undefined

  private constructor(log: EventLog, folder: StateFolder, checkpoint: Checkpoint, logger?: Logger) {
    this.system = checkpoint.summary.system.system
    this.summary = checkpoint.summary
    this.index = new RoundIndex(folder)
    this.files = new StateFiles({ log, folder, logger, summary: this.summary, index: this.index }, checkpoint)
    this.#log = log
    this.#logger = logger
    this.#seq = this.#savedSeq = checkpoint.seq
  }

  static async open(log: EventLog, system: string, path: string, logger?: Logger): Promise<ReadModel> {
    await requireLogOfFolder(log, path, system)
    const folder = await StateFolder.open(path)
    return new ReadModel(log, folder, await loadCheckpoint(log, folder, system), logger)
  }

  get seq(): number {
    return this.#seq
  }

  /** Reads the log to its present end, takes in what people changed in the folder, and writes the files. */
  async sync(signal?: AbortSignal): Promise<void> {
    // What is already in hand goes to disk even if NATS has gone.
    await this.#write()
    for (let appended = true; appended; ) {
      for await (const entry of this.#log.entries({ afterSeq: this.#seq, signal })) await this.#take(entry)
      await this.#write()
      appended = !signal?.aborted && (await this.files.review(0))
    }
    await this.#checkpoint()
  }

  /** Does the same for each new event, and looks at the folder every `watchMs`, until the signal aborts. */
  async follow(watchMs: number, signal: AbortSignal): Promise<void> {
    const news = new Wakeup()
    const reading = async (): Promise<void> => {
      for await (const entry of this.#log.entries({ afterSeq: this.#seq, follow: true, signal })) {
        await this.#inTurn(() => this.#take(entry))
        for (const waiter of [news, ...this.#waiting]) waiter.call()
      }
    }
    const writing = async (): Promise<void> => {
      for (let reviewedAt = -watchMs; !signal.aborted; await news.wait(watchMs, signal)) {
        await this.#inTurn(() => this.#write())
        if (performance.now() - reviewedAt >= watchMs && (await this.#log.lastSeq()) <= this.#seq) {
          reviewedAt = performance.now()
          await this.#inTurn(() => this.files.review(watchMs / 2))
        }
        await pause(gatherMs, signal)
      }
    }
    await Promise.all([reading(), writing()])
  }

  /** While following: resolves once every event so far is in the summary, the index and the files. */
  async flush(): Promise<void> {
    const end = await this.#log.lastSeq()
    const news = new Wakeup()
    this.#waiting.add(news)
    try {
      while (this.#seq < end) {
        const before = this.#seq
        await news.wait(catchUpStallMs)
        if (this.#seq === before) throw new Unreachable('The event log has stopped delivering events.')
      }
    } finally {
      this.#waiting.delete(news)
    }
    await this.#inTurn(() => this.#write())
  }

  /** While following: takes in what people changed in the folder, without waiting for the next look. */
  async review(): Promise<void> {
    do await this.flush()
    while (await this.#inTurn(() => this.files.review(0)))
  }

  /** Resolves once no step of an ended `follow` is still under way. */
  idle(): Promise<void> {
    return this.#inTurn(() => undefined)
  }

  /** The round that a puzzle belongs to, which its id usually tells. */
  async #roundOf(event: RecordedEvent): Promise<number | undefined> {
    if (event.puzzle === undefined) return event.type === 'round.extended' ? event.data.round : undefined
    const open = this.summary.system.open.find((one) => one.puzzle === event.puzzle && one.campaign === event.campaign)
    return open?.round ?? roundInId(event.puzzle) ?? (await this.#log.loadPuzzle(event))?.proposal.round
  }

  async #stateOf(event: RecordedEvent): Promise<RoundState | undefined> {
    if (event.type === 'round.planned')
      return initialRound(event, campaignOf(this.summary.system, event.data.campaign)?.config.simulated ?? false)
    const round = await this.#roundOf(event)
    if (round === undefined) return undefined
    const held = this.#rounds.get(round)
    const indexed = held ? undefined : await this.index.get(round)
    return held ?? (indexed && loadRound(this.#log, indexed, this.#seq))
  }

  /** Whatever can fail comes before the first change, so that a failed step can be repeated. */
  async #take(entry: LogEntry): Promise<void> {
    if (entry.seq <= this.#seq) return
    if (this.#changed.size >= roundsKept) await this.#write()
    const event = systemOfEntry(entry) === this.system ? decodeEntry(entry).event : undefined
    const state = event && (await this.#stateOf(event))
    this.#seq = entry.seq
    if (entry.subject === systemSubject(this.system)) this.summary.system.seq = entry.seq
    if (!event) return
    this.#unwitnessed = entry
    try {
      applyEvent(this.summary, event)
      if (state) this.#applyToRound(state, event)
      this.files.note(event)
    } catch (error) {
      this.#logger?.error({ system: this.system }, `event ${entry.seq} is left out of the files: ${messageOf(error)}`)
    }
  }

  #applyToRound(state: RoundState, event: RecordedEvent): void {
    const before = state.puzzles.get(event.puzzle ?? '')
    if (event.type !== 'round.planned') evolveRound(state, event)
    const after = state.puzzles.get(event.puzzle ?? '')
    if (after) applyPuzzle(this.summary, before, after, event.at)
    if (after?.stage === 'graded' && before?.stage !== 'graded')
      applyOutcome(this.summary, after, [...state.puzzles.values()], event.at)
    this.#changed.add(state)
    this.#rounds.delete(state.round.round)
    this.#rounds.set(state.round.round, state)
  }

  async #write(): Promise<void> {
    await requireCheckpoint(this.files.folder)
    if (this.#unwitnessed) await this.files.folder.write(witnessFile, witnessText(this.#unwitnessed))
    this.#unwitnessed = undefined
    for (const state of this.#changed) await this.index.put(indexEntryOf(state))
    await this.index.save()
    await this.files.write([...this.#changed])
    this.#changed.clear()
    for (const round of [...this.#rounds.keys()].slice(0, -roundsKept)) this.#rounds.delete(round)
    if (this.#seq - this.#savedSeq >= checkpointEvery) await this.#checkpoint()
  }

  async #checkpoint(): Promise<void> {
    await saveCheckpoint(this.#log, this.files.folder, {
      seq: this.#seq,
      summary: this.summary,
      ...this.files.progress(),
    })
    this.#savedSeq = this.#seq
  }
}

/** Brings a system's folder up to date with the log, once. No console may be writing that folder meanwhile. */
export async function syncStateFolder(log: EventLog, system: string, folder: string): Promise<void> {
  const sync = async (): Promise<void> => (await ReadModel.open(log, system, folder)).sync()
  await sync().catch((error) => (error instanceof IndexLost ? sync() : Promise.reject(error)))
}
