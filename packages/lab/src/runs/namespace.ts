import { pause } from '@stumper/runtime'
import { durationMs, type Window } from '@stumper/shared'
import pLimit from 'p-limit'
import { Copy, type CopyOptions } from '../copy.ts'
import type { Receiver } from '../otlp/receiver.ts'
import type { Loss } from '../otlp/row-writer.ts'
import type { Remote } from '../rpc.ts'
import { type Health, healthOf, illness, stallIn } from './judge-window.ts'
import { Sampler } from './sampler.ts'
import type { StallWatch } from './stall-watch.ts'

export interface NamespaceContext extends Omit<CopyOptions, 'namespace'> {
  receiver: Remote<Receiver>
  stallWatch: StallWatch
  say(text: string): void
}

const pollMs = 100
/** The SDKs' default batch takes five seconds, and some applications keep it whatever the lab asks for. */
const longestExportMs = 6000
/** A copy has this many windows, and this long besides, to recover by itself. */
const [patienceWindows, patienceMs] = [3, 10_000]

/** A place for puzzles: one copy, which is brought back to health between them, or else replaced. */
export class Namespace {
  readonly name: string
  copy: Copy
  sampler: Sampler
  /** When faults that take a core or much memory ran here, the newest last. */
  heavySpells: Window[] = []
  readonly #around: NamespaceContext
  readonly #inTurn = pLimit(1)
  #usual: Health | undefined
  #quietFromMs = 0

  static async create(name: string, around: NamespaceContext): Promise<Namespace> {
    return new Namespace(await Copy.create({ ...around, namespace: name }), around)
  }

  private constructor(copy: Copy, around: NamespaceContext) {
    this.name = copy.namespace
    this.copy = copy
    this.sampler = new Sampler(copy)
    this.#around = around
  }

  /** No normal window begins before this time. */
  restUntil(atMs: number): void {
    this.#quietFromMs = Math.max(this.#quietFromMs, atMs)
  }

  /**
   * Waits for a whole window, ending now, in which the copy was warm and healthy and the machine did not stall. On a
   * machine that keeps stalling it gives up, and gives a window that has a stall. Throws if a new copy is no better.
   */
  normalWindow(signal: AbortSignal): Promise<Window> {
    return this.#inTurn(() => this.#takeWindow(signal))
  }

  async #takeWindow(signal: AbortSignal): Promise<Window> {
    const first = await this.#awaitHealth(signal)
    if (!first.trouble) return first.window
    this.#around.say(`${this.name} is started anew, as ${first.trouble}.`)
    await this.copy.stop()
    this.copy = await Copy.create({ ...this.#around, namespace: this.name })
    this.sampler = new Sampler(this.copy)
    this.#usual = undefined
    await this.copy.start()
    const { window, trouble } = await this.#awaitHealth(signal)
    if (trouble) throw new Error(`${this.name} was started anew, and ${trouble}.`)
    return window
  }

  /** Waits until the requests of the window have ended, and each service has exported its spans up to then. */
  async awaitExports(window: Window, signal: AbortSignal): Promise<void> {
    await Promise.all(this.copy.load.within(window).map(({ ended }) => ended))
    const untilMs = Date.now()
    for (; Date.now() < untilMs + longestExportMs && !signal.aborted; await pause(pollMs, signal)) {
      const sources = Object.values(await this.#around.receiver.sources(this.name))
      if (sources.every(({ newestSpanMs }) => newestSpanMs < window.start_ms || newestSpanMs >= untilMs)) return
    }
  }

  /** Resolves once the window's telemetry is in ClickHouse. Gives the last loss of any. */
  async store(window: Window, signal: AbortSignal): Promise<Loss | undefined> {
    await this.awaitExports(window, signal)
    return this.#around.receiver.flush()
  }

  #troubleIn(window: Window): string | undefined {
    const warmupMs = durationMs(this.copy.system.warmup)
    const cold = [...this.copy.pods.values()].find(
      (pod) => !pod.isReady || pod.readySinceMs + warmupMs > window.start_ms,
    )
    if (cold) return `${cold.name} does not stay up`
    const healthIn = (part: Window): Health => healthOf(this.copy.load.within(part), window.end_ms)
    const whole = healthIn(window)
    if (whole.failed > whole.requests / 2) return `${whole.failed} of its ${whole.requests} requests fail`
    this.#usual ??= whole
    // What a fault leaves behind is at the window's start, where the whole would hide it.
    const opening = { ...window, end_ms: window.start_ms + (window.end_ms - window.start_ms) / 4 }
    return illness(whole, this.#usual) ?? illness(healthIn(opening), this.#usual)
  }

  async #awaitHealth(signal: AbortSignal): Promise<{ window: Window; trouble?: string }> {
    const { window: length, warmup, startTimeout } = this.copy.system
    const windowMs = durationMs(length)
    const allowedMs = durationMs(warmup) + patienceWindows * windowMs + patienceMs
    const [startedMs, restMs] = [performance.now(), Math.max(0, this.#quietFromMs - Date.now())]
    for (; ; await pause(pollMs, signal)) {
      signal.throwIfAborted()
      const window = { start_ms: Date.now() - windowMs, end_ms: Date.now() }
      const trouble = window.start_ms < this.#quietFromMs ? 'it has not rested' : this.#troubleIn(window)
      const stall = stallIn(window, this.#around.stallWatch.stalls)
      if (!trouble && !stall) return { window }
      const lastReadyMs = Math.max(
        ...[...this.copy.pods.values()].map((pod) => (pod.isReady ? pod.readySinceMs : Date.now())),
      )
      const waitedMs = performance.now() - startedMs - restMs
      const stillStarting = Date.now() - lastReadyMs < allowedMs && waitedMs < allowedMs + durationMs(startTimeout)
      if (waitedMs > allowedMs && !stillStarting) return { window, trouble }
    }
  }
}
