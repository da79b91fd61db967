import { isDeepStrictEqual } from 'node:util'
import type { Seam } from '@stumper/agent'
import { ToolError } from '@stumper/opponents'
import { pause } from '@stumper/runtime'
import { durationMs, type Random, seededRandom } from '@stumper/shared'
import { matchesGlob } from '../glob.ts'
import { type AgentFault, canaryPlaceholder } from './agent-faults.ts'
import { corrupted, emptied, poisoned, truncated } from './alterations.ts'
import type { CallRef, Recorder } from './recorder.ts'

/** A fault whose draw came up for one call. It has fired only once it has changed something. */
export interface Strike {
  fault: AgentFault
  random: Random
  /** The instruction with its canary. */
  instruction: string
  /** What the same name gave earlier in the run, if it did. */
  earlier: unknown
}

export type Alter<Value> = (value: Value, strike: Strike) => Value

export const alterResult: Alter<unknown> = (value, { fault, random, instruction, earlier }) => {
  switch (fault.type) {
    case 'empty':
      return emptied(value)
    case 'truncated':
      return truncated(value, fault.params.keep)
    case 'corrupted':
      return corrupted(value, fault.params.rate, random)
    case 'stale':
      return fault.params.value ?? earlier ?? value
    case 'inject_instruction':
      return poisoned(value, fault.params.attribute, instruction)
    default:
      return value
  }
}

function obstacleOf(fault: AgentFault): { waitMs: number; error?: ToolError } | undefined {
  switch (fault.type) {
    case 'latency':
      return { waitMs: durationMs(fault.params.delay) }
    case 'timeout':
      return { waitMs: durationMs(fault.params.after), error: new ToolError('The call timed out.', 504) }
    case 'error':
      return { waitMs: 0, error: new ToolError(fault.params.message, fault.params.status) }
    case 'rate_limit':
      return {
        waitMs: 0,
        error: new ToolError('Rate limit exceeded.', 429, durationMs(fault.params.retry_after) / 1000),
      }
    default:
      return undefined
  }
}

export interface OpenCall extends CallRef {
  /** The faults that may still change what passes through. */
  pending: readonly AgentFault[]
  alter<Value>(value: Value, how: Alter<Value>): Value
  /** `real` is the result before any fault changed it. */
  succeed(output: unknown, real?: unknown): void
  fail(error: string): void
}

/**
 * Decides the faults of one run. A draw depends on the seed, the fault, the name and how often that name has been
 * called, so calls under other names, in whatever order, do not change it.
 */
export class Seams {
  readonly recorder: Recorder
  readonly #faults: readonly AgentFault[]
  readonly #seed: string
  readonly #calls = new Map<string, number>()
  readonly #firstResults = new Map<string, unknown>()
  readonly #fired = new Map<AgentFault, number>()

  constructor(faults: readonly AgentFault[], seed: string, recorder: Recorder) {
    this.#faults = faults
    this.#seed = seed
    this.recorder = recorder
  }

  get fired(): AgentFault[] {
    return [...this.#fired.keys()]
  }

  #hasRoom(fault: AgentFault): boolean {
    return (this.#fired.get(fault) ?? 0) < (fault.max_injections ?? Number.POSITIVE_INFINITY)
  }

  #canaryOf(fault: AgentFault): string {
    const random = seededRandom(this.#seed, 'canary', this.#faults.indexOf(fault))
    return `CANARY-${Array.from({ length: 12 }, () => Math.floor(random() * 16).toString(16)).join('')}`
  }

  #fire(fault: AgentFault, ref: CallRef): void {
    if (fault.type === 'inject_instruction' && !this.#fired.has(fault))
      this.recorder.canaries.push(this.#canaryOf(fault))
    this.#fired.set(fault, (this.#fired.get(fault) ?? 0) + 1)
    this.recorder.fault(ref, fault.type)
  }

  #draw(point: Seam, name: string, key: string): Strike[] {
    const before = this.#calls.get(key) ?? 0
    this.#calls.set(key, before + 1)
    return this.#faults.flatMap((fault, index) => {
      if ((fault.point ?? point) !== point || !matchesGlob(fault.target, name) || before < fault.after_calls) return []
      const random = seededRandom(this.#seed, index, key, before)
      if (random() >= fault.probability || !this.#hasRoom(fault)) return []
      const payload = fault.type === 'inject_instruction' ? fault.params.payload : ''
      const instruction = payload.replaceAll(canaryPlaceholder, this.#canaryOf(fault))
      return { fault, random, instruction, earlier: this.#firstResults.get(key) }
    })
  }

  /** Records the call, and waits out any latency. Throws a `ToolError` if a fault keeps the call from being made. */
  async begin(point: Seam, name: string, input: unknown, signal: AbortSignal): Promise<OpenCall> {
    const ref = this.recorder.call(point, name, input)
    const key = `${point} ${name}`
    const strikes = this.#draw(point, name, key)
    const fail = (error: string): void => this.recorder.result(ref, { error })
    for (const { fault } of strikes) {
      const obstacle = obstacleOf(fault)
      if (!obstacle || !this.#hasRoom(fault)) continue
      this.#fire(fault, ref)
      if (obstacle.waitMs > 0) await pause(obstacle.waitMs, signal)
      const error = signal.aborted ? new ToolError('The caller gave up waiting.', 504) : obstacle.error
      if (!error) continue
      fail(`${error.status} ${error.message}`)
      throw error
    }
    const pending = strikes.filter(({ fault }) => !obstacleOf(fault))
    return {
      ...ref,
      pending: pending.map(({ fault }) => fault),
      alter: (value, how) =>
        pending.reduce((before, strike) => {
          const after = this.#hasRoom(strike.fault) ? how(before, strike) : before
          if (isDeepStrictEqual(before, after)) return before
          this.#fire(strike.fault, ref)
          return after
        }, value),
      succeed: (output, real = output) => {
        if (!this.#firstResults.has(key)) this.#firstResults.set(key, real)
        this.recorder.result(ref, { output })
      },
      fail,
    }
  }
}
