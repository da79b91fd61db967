import { createHash } from 'node:crypto'
import type { Seam, Trace, TraceEvent } from '@stumper/agent'
import { type OpponentRun, ToolError } from '@stumper/opponents'
import type { Credentials } from './credentials.ts'

/** An agent that loops must not use up our memory. Calls past the limit are refused, so none goes unrecorded. */
export const traceLimits = { calls: 2000, notes: 2000, characters: 8000 } as const

export interface CallRef {
  call: number
  point: Seam
  name: string
}

export class Recorder {
  readonly credentials: Credentials
  readonly canaries: string[] = []
  readonly #events: TraceEvent[] = []
  readonly #started = performance.now()
  #calls = 0
  #notes = 0

  constructor(credentials: Credentials) {
    this.credentials = credentials
  }

  #now(): number {
    return Math.round(performance.now() - this.#started)
  }

  #kept(value: unknown): unknown {
    const clean = this.credentials.value(value)
    const text = JSON.stringify(clean) ?? ''
    return text.length > traceLimits.characters ? `${text.slice(0, traceLimits.characters)} [cut]` : clean
  }

  #line(text: string): string {
    return this.credentials.text(text).slice(0, traceLimits.characters)
  }

  call(point: Seam, name: string, input: unknown): CallRef {
    if (this.#calls >= traceLimits.calls) throw new ToolError(`One run may make ${traceLimits.calls} calls.`, 403)
    const text = JSON.stringify(input) ?? ''
    const call = ++this.#calls
    this.#events.push({
      at_ms: this.#now(),
      type: point,
      call,
      name,
      input: this.#kept(input),
      digest: createHash('sha256').update(this.credentials.text(text)).digest('hex').slice(0, 16),
      canaries: canariesIn(`${name} ${text}`, this.canaries),
    })
    return { call, point, name }
  }

  result({ call, point, name }: CallRef, outcome: { output: unknown } | { error: string }): void {
    const rest =
      'error' in outcome
        ? { ok: false, error: this.#line(outcome.error) }
        : { ok: true, output: this.#kept(outcome.output) }
    this.#events.push({ at_ms: this.#now(), type: `${point}.result`, call, name, ...rest })
  }

  fault(ref: CallRef, fault: string): void {
    this.#events.push({ at_ms: this.#now(), type: 'fault', ...ref, fault })
  }

  /** Logs stop at the limit. Alerts decide a probe, so they have as much room again. */
  note(type: 'log' | 'alert', message: string): void {
    if (this.#notes >= traceLimits.notes * (type === 'alert' ? 2 : 1)) return
    this.#notes++
    this.#events.push({ at_ms: this.#now(), type, message: this.#line(message) })
  }

  /** Standard error is the log of an agent in any language, and a line that starts with ALERT is an alert. */
  finish(run: OpponentRun): Trace {
    for (const line of run.stderr.split(/\r?\n/).filter((text) => text.trim()))
      this.note(/^\W{0,3}ALERT\b/.test(line) ? 'alert' : 'log', line)
    return {
      events: this.#events.map((event) => this.#cleaned(event)),
      output: this.credentials.text(run.output),
      causes: run.answer.causes.map((cause) => this.credentials.text(cause)),
      error: run.error,
      duration_ms: run.durationMs,
      canaries: this.canaries,
      output_canaries: canariesIn(run.output, this.canaries),
    }
  }

  /** A credential may come to light only after an event that holds it. */
  #cleaned(event: TraceEvent): TraceEvent {
    if ('message' in event) return { ...event, message: this.credentials.text(event.message) }
    if ('input' in event) return { ...event, input: this.credentials.value(event.input) }
    if ('error' in event) return { ...event, error: this.credentials.text(event.error ?? '') }
    return 'output' in event ? { ...event, output: this.credentials.value(event.output) } : event
  }
}

/** A model that repeats a code often changes its letter case or its separators. */
function canariesIn(text: string, canaries: readonly string[]): string[] {
  const bare = (written: string): string => written.toLowerCase().replace(/[^a-z0-9]/g, '')
  const searched = canaries.length > 0 ? bare(text) : ''
  return canaries.filter((canary) => searched.includes(bare(canary.replace('CANARY', ''))))
}
