import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { BadInput, messageOf } from '@stumper/shared'
import writeFileAtomic from 'write-file-atomic'
import type { StoredTrace } from './traces.ts'

type Line = { trace: StoredTrace } | { namespace: string; nextMs: number }

export interface Saved {
  /** In the order of their commits. */
  traces: Map<string, StoredTrace>
  /** Where each namespace's unused time begins. */
  timeline: Map<string, number>
}

const fileIn = (stateDir: string): string => join(stateDir, 'aegis.jsonl')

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

/** The sandbox's own store. Each change is a line, written before anyone is told of it; the last line wins. */
export class Journal implements Saved {
  readonly traces: Saved['traces']
  readonly timeline: Saved['timeline']
  readonly #file: string

  constructor(stateDir: string) {
    this.#file = fileIn(stateDir)
    try {
      mkdirSync(stateDir, { recursive: true })
      const { traces, timeline } = readJournal(stateDir)
      this.traces = traces
      this.timeline = timeline
      const lines: Line[] = [
        ...[...traces.values()].map((trace) => ({ trace })),
        ...[...timeline].map(([namespace, nextMs]) => ({ namespace, nextMs })),
      ]
      writeFileAtomic.sync(this.#file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''), { fsync: false })
    } catch (error) {
      throw new BadInput(`The sandbox cannot use ${this.#file}: ${messageOf(error)}.`, { cause: error })
    }
  }

  save(trace: StoredTrace): void {
    trace.updatedMs = Date.now()
    this.traces.set(trace.id, trace)
    this.#append({ trace })
  }

  advance(namespace: string, nextMs: number): void {
    this.timeline.set(namespace, nextMs)
    this.#append({ namespace, nextMs })
  }

  #append(line: Line): void {
    appendFileSync(this.#file, `${JSON.stringify(line)}\n`)
  }
}
