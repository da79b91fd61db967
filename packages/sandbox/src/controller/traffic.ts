import { readFile } from 'node:fs/promises'
import { replaceFile } from '@stumper/runtime'
import { codeOf, type Leaf } from '@stumper/shared'
import { z } from 'zod'
import { type SimulatedWindow, type SystemModel, simulateWindow } from '../simulator/index.ts'

export interface TrafficOptions {
  seed: string | number
  windowMs: number
  spansPerWindow: number
  insert(windows: SimulatedWindow[]): Promise<void>
  /** Where it keeps how far each namespace's traffic has been written. */
  file: string
  failed(error: unknown): void
}

export interface LiveFault {
  leaf: Leaf
  sinceMs: number
}

/** A fault that nobody ends is simulated for this many windows at most. */
const longestStretch = 8

/** Namespaces are simulated on demand and in arrears, on the wall clock, and no stretch is written twice. */
export class TrafficGenerator {
  readonly #options: TrafficOptions
  readonly #writtenUntilMs: Map<string, number>
  #writing: Promise<void> = Promise.resolve()

  private constructor(options: TrafficOptions, writtenUntilMs: Map<string, number>) {
    this.#options = options
    this.#writtenUntilMs = writtenUntilMs
  }

  static async open(options: TrafficOptions): Promise<TrafficGenerator> {
    const saved = await readFile(options.file, 'utf8').catch((error: unknown) => {
      if (codeOf(error) === 'ENOENT') return '[]'
      throw error
    })
    return new TrafficGenerator(options, new Map(z.array(z.tuple([z.string(), z.number()])).parse(JSON.parse(saved))))
  }

  /** Healthy traffic from a window before `createdMs`, and a margin for that time's whole seconds, until `untilMs`. */
  addBaseline(model: SystemModel, namespace: string, createdMs: number, untilMs: number): void {
    const { windowMs } = this.#options
    this.#queue(() => this.#write(model, namespace, createdMs - windowMs - Math.max(1000, windowMs / 4), untilMs, []))
  }

  /** Goes on from the last stretch, under these faults. */
  addFaulted(model: SystemModel, namespace: string, untilMs: number, faults: readonly LiveFault[]): void {
    this.#queue(() => this.#write(model, namespace, this.#writtenUntilMs.get(namespace) ?? untilMs, untilMs, faults))
  }

  written(): Promise<void> {
    return this.#writing
  }

  /** Spans arrive a little late, as a collector's do, and no status waits for them. */
  #queue(write: () => Promise<void>): void {
    this.#writing = this.#writing.then(write).catch(this.#options.failed)
  }

  async #write(
    model: SystemModel,
    namespace: string,
    earliestMs: number,
    untilMs: number,
    faults: readonly LiveFault[],
  ): Promise<void> {
    const fromMs = Math.max(earliestMs, this.#writtenUntilMs.get(namespace) ?? 0)
    if (untilMs <= fromMs) return
    const { seed, windowMs, spansPerWindow, insert, file } = this.#options
    const window = { start_ms: fromMs, end_ms: Math.min(untilMs, fromMs + longestStretch * windowMs) }
    const simulated = simulateWindow({
      model,
      namespace,
      window,
      seed,
      leaves: faults.map(({ leaf, sinceMs }) => ({ ...leaf, during: { start_ms: sinceMs, end_ms: untilMs } })),
      spansPerWindow: (spansPerWindow * (window.end_ms - fromMs)) / windowMs,
    })
    // A request that a fault held up could otherwise reach into the next puzzle's normal window.
    const spans = faults.length > 0 ? simulated.spans.filter(({ startMs }) => startMs < untilMs) : simulated.spans
    await insert([{ ...simulated, spans }])
    this.#writtenUntilMs.set(namespace, untilMs)
    await replaceFile(file, JSON.stringify([...this.#writtenUntilMs]))
  }
}
