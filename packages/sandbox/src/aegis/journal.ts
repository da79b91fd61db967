import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import type { StoredTrace } from './traces.ts'

type Line = { trace: StoredTrace } | { namespace: string; nextMs: number }

export interface Saved {
  /** In the order of their commits. */
  traces: Map<string, StoredTrace>
  /** Where each namespace's unused time begins. */
  timeline: Map<string, number>
}

const fileIn = (stateDir: string): string => join(stateDir, 'aegis.jsonl')
const textOf = (line: Line): string => `${JSON.stringify(line)}\n`

export function readJournal(stateDir: string): Saved {
  const saved: Saved = { traces: new Map(), timeline: new Map() }
  const file = fileIn(stateDir)
  // What follows the last newline was cut short by a kill.
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : []
  for (const text of lines) {
    const line: Line = JSON.parse(text)
    if ('trace' in line) saved.traces.set(line.trace.id, line.trace)
    else saved.timeline.set(line.namespace, line.nextMs)
  }
  return saved
}

/**
 * The sandbox's own store. Each change is a line, written before anyone is told of it; the last line wins.
 * On a full disk the traces go on in memory, and the first write that succeeds puts the whole file right.
 */
export class Journal implements Saved {
  readonly traces: Saved['traces']
  readonly timeline: Saved['timeline']
  readonly #file: string
  /** The file lacks a change, and may end in half a line. */
  #isBehind = false

  constructor(stateDir: string) {
    this.#file = fileIn(stateDir)
    try {
      mkdirSync(stateDir, { recursive: true })
      const { traces, timeline } = readJournal(stateDir)
      this.traces = traces
      this.timeline = timeline
      this.#rewrite()
    } catch (error) {
      throw new BadInput(`The sandbox cannot use ${this.#file}: ${messageOf(error)}.`, { cause: error })
    }
  }

  save(trace: StoredTrace): void {
    trace.updatedMs = Date.now()
    this.traces.set(trace.id, trace)
    try {
      this.#write({ trace })
    } catch (error) {
      if (codeOf(error) !== 'ENOSPC') throw error
    }
  }

  /** Fails on a full disk, since windows that a restart could give out again must get no spans. */
  advance(namespace: string, nextMs: number): void {
    this.timeline.set(namespace, nextMs)
    this.#write({ namespace, nextMs })
  }

  #write(line: Line): void {
    const wasBehind = this.#isBehind
    this.#isBehind = true
    if (wasBehind) this.#rewrite()
    else appendFileSync(this.#file, textOf(line))
    this.#isBehind = false
  }

  #rewrite(): void {
    const lines: Line[] = [
      ...[...this.traces.values()].map((trace) => ({ trace })),
      ...[...this.timeline].map(([namespace, nextMs]) => ({ namespace, nextMs })),
    ]
    writeFileSync(`${this.#file}.part`, lines.map(textOf).join(''))
    renameSync(`${this.#file}.part`, this.#file)
  }
}
