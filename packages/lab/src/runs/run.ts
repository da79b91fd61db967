import { pause } from '@stumper/runtime'
import {
  describeLeaf,
  durationMs,
  type Ending,
  endingSchema,
  type Leaf,
  messageOf,
  type Window,
  type Windows,
  windowsOverlap,
} from '@stumper/shared'
import { labMechanismOf } from '../faults/table.ts'
import type { Remove } from '../hook/messages.ts'
import type { RunState } from '../wire.ts'
import { stallIn, starvation } from './judge-window.ts'
import type { Namespace } from './namespace.ts'
import type { RunRecord } from './run-store.ts'
import type { StallWatch } from './stall-watch.ts'

export interface RunContext {
  namespace: Namespace
  leaves: readonly Leaf[]
  /** All of the lab's, this one included. */
  namespaces: readonly Namespace[]
  stallWatch: StallWatch
  save(record: RunRecord): Promise<void>
}

/** A hook cannot answer while its process's thread is blocked. After this long, the process is replaced. */
const removalMs = 10_000

const isHeavy = (leaf: Leaf): boolean => {
  const mechanism = labMechanismOf(leaf)
  return 'inject' in mechanism && mechanism.heavy === true
}

/** One puzzle in one namespace: a normal window, the fault, its removal, and the wait for the telemetry. */
export class FaultRun {
  readonly namespace: Namespace
  phase: RunState['phase'] = 'normal'
  readonly done: Promise<void>
  readonly #context: RunContext
  readonly #cancel = new AbortController()
  #callsMet: number[] = []

  constructor(context: RunContext) {
    this.#context = context
    this.namespace = context.namespace
    this.done = this.#perform().then((ending) => this.#save(ending))
  }

  cancel(): Promise<void> {
    this.#cancel.abort()
    return this.done
  }

  #save(known: Partial<Ending>): Promise<void> {
    const { name } = this.namespace
    const ending = endingSchema.parse({ namespace: name, ...known })
    return this.#context.save({ namespace: name, ending, calls_met: this.#callsMet })
  }

  async #perform(): Promise<Partial<Ending>> {
    const { signal } = this.#cancel
    try {
      const normal = await this.namespace.normalWindow(signal)
      // A kill would take along the spans that its target has not exported yet.
      await this.namespace.awaitExports(normal, signal)
      signal.throwIfAborted()
      await this.#save({ failure: { cause: 'trace-lost', detail: 'The lab was stopped while the fault ran.' } })
      return await this.#afterNormalWindow(normal)
    } catch (error) {
      if (signal.aborted) return { cancelled: true }
      return {
        failure: { cause: this.phase === 'normal' ? 'restart-failed' : 'injection-failed', detail: messageOf(error) },
      }
    }
  }

  async #afterNormalWindow(normal: Window): Promise<Partial<Ending>> {
    const { signal } = this.#cancel
    const abnormal = await this.#holdFaults()
    const cancelled = signal.aborted
    const windows = { normal, abnormal }
    const loss = await this.namespace.store(abnormal, signal)
    const lost = loss && loss.atMs > normal.start_ms ? `Telemetry was lost: ${loss.reason}` : undefined
    const disturbance = lost ?? this.#disturbance(windows)
    return { windows, cancelled, disturbance: disturbance && `${disturbance}.` }
  }

  async #holdFaults(): Promise<Window> {
    const { namespace, leaves } = this.#context
    const { window, warmup } = namespace.copy.system
    const live: { leaf: Leaf; remove: Remove }[] = []
    const spell = { start_ms: Date.now(), end_ms: Number.POSITIVE_INFINITY }
    if (leaves.some(isHeavy)) namespace.heavySpells = [...namespace.heavySpells.slice(-3), spell]
    try {
      for (const leaf of leaves) live.push({ leaf, remove: await this.#inject(leaf) })
      this.phase = 'fault'
      await pause(durationMs(window), this.#cancel.signal)
      return { start_ms: spell.start_ms, end_ms: Date.now() }
    } finally {
      this.phase = 'recovery'
      this.#callsMet = await Promise.all(live.map(({ leaf, remove }) => this.#remove(leaf, remove)))
      spell.end_ms = Date.now()
      // Breakers close and queues drain where the users may not see it.
      namespace.restUntil(Date.now() + durationMs(warmup) / 2)
    }
  }

  async #inject(leaf: Leaf): Promise<Remove> {
    const mechanism = labMechanismOf(leaf)
    try {
      if (!('inject' in mechanism)) throw new Error(mechanism.reason)
      return await this.#unlessStuck(leaf, mechanism.inject(leaf, this.namespace.copy))
    } catch (error) {
      throw new Error(`${describeLeaf(leaf)} did not go in: ${messageOf(error)}.`)
    }
  }

  #remove(leaf: Leaf, remove: Remove): Promise<number> {
    return this.#unlessStuck(leaf, remove())
  }

  async #unlessStuck<Result>({ app }: Leaf, step: Result | Promise<Result>): Promise<Result> {
    const replace = setTimeout(() => this.namespace.copy.pod(app).holdDown('same pod')(), removalMs)
    try {
      return await step
    } finally {
      clearTimeout(replace)
    }
  }

  #disturbance({ normal, abnormal }: Windows): string | undefined {
    const { namespace, leaves, namespaces, stallWatch } = this.#context
    const struck = leaves.map(({ app }) => app)
    const waitsIn = (window: Window): number[] => namespace.sampler.waitsMs(window, struck)
    const heavy = namespaces.filter(({ heavySpells }) => heavySpells.some((spell) => windowsOverlap(spell, abnormal)))
    return (
      stallIn(abnormal, stallWatch.stalls) ??
      stallIn(normal, stallWatch.stalls) ??
      starvation({
        waitsMs: { normal: waitsIn(normal), abnormal: waitsIn(abnormal) },
        heavyIn: heavy.map(({ name }) => name),
      })
    )
  }
}
