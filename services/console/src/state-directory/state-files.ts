import { steeringOf } from '@stumper/planning'
import type { EventLog, Logger } from '@stumper/runtime'
import {
  decideCampaign,
  isOwnRoundFile,
  liveCampaign,
  type RecordedEvent,
  roundFileName,
  roundFileOf,
} from '@stumper/shared'
import type { Checkpoint } from '../read-model/checkpoint.ts'
import type { RoundIndex } from '../read-model/round-index.ts'
import { loadRound, type RoundState } from '../read-model/round-state.ts'
import type { SystemSummary } from '../read-model/system-summary.ts'
import { AppendOnlyFile } from './append-only-file.ts'
import { gapLine, loopLogLine } from './event-lines.ts'
import { syncMemory } from './memory-file.ts'
import { jsonFile, writeMetadata } from './metadata-file.ts'
import { writePaused } from './paused-file.ts'
import type { StateFolder } from './state-folder.ts'

interface Sources {
  log: EventLog
  folder: StateFolder
  summary: SystemSummary
  index: RoundIndex
  logger: Logger | undefined
}

type Progress = Pick<Checkpoint, 'offsets' | 'foreignFiles'>

const isRoundFile = (name: string): boolean => /^round.*\.json$/i.test(name)

/** Writes the files that people read, and notices what others have done to them. */
export class StateFiles {
  readonly folder: StateFolder
  /** Why the text in `memory.md` has not been taken in. */
  memoryProblem: string | undefined
  /** The log's end has been reached once, so the summary no longer shows the past. */
  reviewed = false
  readonly #sources: Sources
  readonly #loopLog: AppendOnlyFile
  readonly #gaps: AppendOnlyFile
  #foreignFiles: string[]
  #warnings: string[] = []
  #systemChanged = false
  #roundsSeenAt = 0

  constructor(sources: Sources, { offsets, foreignFiles }: Progress) {
    this.folder = sources.folder
    this.#sources = sources
    this.#loopLog = new AppendOnlyFile(this.folder, 'loop.log', offsets.loopLog)
    this.#gaps = new AppendOnlyFile(this.folder, 'aegisctl_gaps.md', offsets.gaps)
    this.#foreignFiles = foreignFiles
  }

  progress(): Progress {
    return { offsets: { loopLog: this.#loopLog.offset, gaps: this.#gaps.offset }, foreignFiles: this.#foreignFiles }
  }

  note(event: RecordedEvent): void {
    this.#loopLog.add(loopLogLine(event))
    if (event.type === 'gap.noticed') this.#gaps.add(gapLine(event.data, event.at))
    this.#systemChanged ||= event.puzzle === undefined
  }

  async write(changed: readonly RoundState[]): Promise<void> {
    await Promise.all(changed.map((state) => this.#writeRound(state)))
    await this.#loopLog.write()
    await this.#gaps.write()
    if (this.#systemChanged) await this.#writeSystem()
  }

  /** For when the summary is at the log's end. True when the log has moved, and another look should follow. */
  async review(quietMs: number): Promise<boolean> {
    const { log, folder, summary, logger } = this.#sources
    this.reviewed = true
    await this.#loopLog.settle()
    await this.#gaps.settle()
    await this.#writeSystem()
    const { logMoved, problem } = await syncMemory(log, folder, summary, quietMs)
    // A misspelt `avoid:` line protects nothing, so whoever watches the run has to hear of it.
    const warnings = [problem ?? [], steeringOf(summary.system.memory).problems].flat()
    for (const warning of warnings)
      if (!this.#warnings.includes(warning)) logger?.warn({ system: summary.system.system }, warning)
    this.#warnings = warnings
    this.memoryProblem = problem
    return logMoved || this.#reviewRounds()
  }

  async #writeSystem(): Promise<void> {
    await writeMetadata(this.folder, this.#sources.summary)
    await writePaused(this.folder, this.#sources.summary)
    this.#systemChanged = false
  }

  async #writeRound(state: RoundState): Promise<void> {
    const name = `rounds/${roundFileName(state.round.round, state.at)}`
    const text = jsonFile(roundFileOf(state, [...state.puzzles.values()]))
    const found = (await this.folder.read(name))?.toString()
    if (found === text) return
    if (found && !isOwnRoundFile(found)) await this.folder.write(`${name}.before-stumper`, found)
    await this.folder.write(name, text)
  }

  /** Writes lost round files again, and pauses for a new one that is not ours. Mostly a count of the files settles it. */
  async #reviewRounds(): Promise<boolean> {
    const { log, folder, summary, index } = this.#sources
    const changedAt = (await folder.stat('rounds'))?.mtimeMs ?? -1
    // File times are coarse, so a second change just after the first may leave the time as it was.
    if (changedAt === this.#roundsSeenAt && Date.now() - changedAt > 60_000) return false
    const names = new Set((await folder.list('rounds')).filter(isRoundFile))
    if (names.size !== summary.rounds + this.#foreignFiles.length) {
      for await (const indexed of index.newestFirst()) {
        if (names.delete(roundFileName(indexed.round, indexed.at))) continue
        const state = await loadRound(log, indexed, Number.POSITIVE_INFINITY)
        if (state) await this.#writeRound(state)
      }
      const known = new Set(this.#foreignFiles)
      const foreignFile = await this.#firstNewForeignFile([...names].filter((name) => !known.has(name)))
      if (foreignFile && (await this.#pauseFor(foreignFile))) return true
      this.#foreignFiles = [...names]
    }
    this.#roundsSeenAt = changedAt
    return false
  }

  /**
   * A file from before the campaign started or resumed is history, which `import` takes in. Our mark in a file proves
   * nothing here: the old loop's agent models its file on the latest one.
   */
  async #firstNewForeignFile(names: readonly string[]): Promise<string | undefined> {
    const { folder, summary } = this.#sources
    const sinceMs = Math.max(...[summary.last_started_at, summary.last_resumed_at].map((at) => Date.parse(at ?? '0')))
    for (const name of names) {
      const stat = await folder.stat(`rounds/${name}`)
      if (!summary.importedFiles.has(name) && stat?.isFile() && stat.ctimeMs >= sinceMs) return name
    }
    return undefined
  }

  async #pauseFor(name: string): Promise<boolean> {
    const { log, summary } = this.#sources
    const reason = `rounds/${name} appeared, and stumper did not write it. The playbook's loop may still be running.`
    const command = { do: 'pause' as const, pause: { kind: 'state-directory' as const, reason, tried: [] } }
    const event = liveCampaign(summary.system) && decideCampaign(summary.system, command)
    if (event) await log.appendToSystem(summary.system.system, event, summary.system.seq)
    return event !== undefined
  }
}
