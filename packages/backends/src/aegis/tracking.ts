import { type AegisTrace, isActive, readTrace, traceNamespace } from '@stumper/aegis'
import { poll, puzzleLogger, waitMs } from '@stumper/runtime'
import { type Ending, endingSchema, type Failure, messageOf, type Submission } from '@stumper/shared'
import type { Attempt, Progress } from '../port.ts'
import type { AegisContext } from './context.ts'
import { differingLeaves, readEnding } from './ending.ts'
import type { OtherTraces } from './other-traces.ts'
import { endTrace } from './removal.ts'
import type { WatchResources } from './resources.ts'
import { faultPhase, isSettled, isWindowOpen, wasNeverEnqueued } from './trace-reading.ts'

/** Polls one trace to its end. aegis's event stream is no help, as several failures never end it. */
export class Tracker {
  readonly #context: AegisContext
  readonly #otherTraces: OtherTraces
  readonly #attempt: Attempt
  readonly #traceId: string
  readonly #startedMs = performance.now()
  #namespace: string | null
  #watch: ReturnType<WatchResources> | undefined
  #phase = { name: '', sinceMs: performance.now() }
  #settledTasks = 0

  constructor(context: AegisContext, otherTraces: OtherTraces, attempt: Attempt, submission: Submission) {
    this.#context = context
    this.#otherTraces = otherTraces
    this.#attempt = attempt
    this.#traceId = submission.trace_id
    this.#namespace = submission.namespace
  }

  async follow(progress: Progress, signal: AbortSignal): Promise<Ending> {
    const { settings, logger } = this.#context
    let [answeredMs, warned] = [performance.now(), false]
    const ending = await poll({ everyMs: waitMs(settings, 'poll'), signal }, async () => {
      try {
        const seen = await this.#look(progress, signal)
        answeredMs = performance.now()
        warned = false
        return seen && (await this.#withResources(seen))
      } catch (error) {
        signal.throwIfAborted()
        if (performance.now() - answeredMs > waitMs(settings, 'traceDeadline'))
          return this.#failed({ cause: 'platform-unreachable', detail: messageOf(error) })
        if (!warned) puzzleLogger(logger, this.#attempt.puzzle).warn(messageOf(error))
        warned = true
      }
    }).finally(() => this.#watch?.stop())
    if (!ending) throw signal.reason
    return ending
  }

  #failed(failure: Failure): Ending {
    return endingSchema.parse({ failure, namespace: this.#namespace })
  }

  async #look(progress: Progress, signal: AbortSignal): Promise<Ending | undefined> {
    const context = this.#context
    const { puzzle } = this.#attempt
    const trace = await readTrace(context.aegis, this.#traceId, signal)
    if (!trace)
      return this.#failed({ cause: 'trace-lost', detail: `aegis no longer knows the trace ${this.#traceId}.` })
    const namespace = this.#namespace ?? (await traceNamespace(context.aegis, trace, signal))
    this.#namespace = namespace
    const phase = (await isWindowOpen(context.aegis, trace, signal)) ? 'live' : faultPhase(trace)
    if (namespace) {
      this.#watch ??= context.watchResources?.({
        traceId: trace.id,
        namespace,
        leaves: puzzle.proposal.leaves,
        sinceMs: trace.created_ms,
      })
      if (phase === 'live') progress.faultStarted(namespace)
    }
    if (phase === 'after') progress.faultEnded()
    // The namespace stays ours until the window ends, even if the trace has.
    if (phase !== faultPhase(trace)) return undefined

    if (this.#hasSettled(trace)) {
      // Someone else's cancel leaves the fault running.
      if (trace.state === 'Cancelled') await endTrace(context, puzzle.system, trace.id, signal)
      return readEnding(context, this.#otherTraces, puzzle, trace, signal)
    }
    const overdue = this.#overdue(trace)
    if (!overdue) return undefined
    const ending = await this.#withResources(await readEnding(context, this.#otherTraces, puzzle, trace, signal))
    if (!isActive(trace)) return ending
    await endTrace(context, puzzle.system, trace.id, signal)
    context.noteGap(puzzle.system, 'stuck-trace')
    return { ...ending, failure: { cause: 'trace-stuck', detail: overdue } }
  }

  /** A batch must look the same twice, since its second build chain may be about to start. */
  #hasSettled(trace: AegisTrace): boolean {
    const before = this.#settledTasks
    this.#settledTasks = isSettled(trace) ? trace.tasks.length : 0
    return isSettled(trace) && (this.#attempt.puzzle.proposal.leaves.length === 1 || before === trace.tasks.length)
  }

  #overdue(trace: AegisTrace): string | undefined {
    const { settings } = this.#context
    const [faultS, traceS] = [waitMs(settings, 'faultDeadline') / 1000, waitMs(settings, 'traceDeadline') / 1000]
    const nowMs = performance.now()
    const name = wasNeverEnqueued(trace) ? 'unqueued' : faultPhase(trace)
    if (name !== this.#phase.name) this.#phase = { name, sinceMs: nowMs }
    const lingers = nowMs - this.#phase.sinceMs > faultS * 1000
    if (lingers && name === 'live') return `The fault had not ended after ${faultS} s.`
    if (lingers && name === 'unqueued') return `aegis had not begun the trace after ${faultS} s.`
    // After we were away ourselves, a trace gets some time to show that it moves.
    const watchedLongEnough = nowMs - this.#startedMs > Math.min(faultS, traceS) * 1000
    if (!watchedLongEnough || this.#context.aegis.nowMs() - trace.created_ms <= traceS * 1000) return undefined
    return `The trace had not ended after ${traceS} s; its last event was ${trace.last_event || 'none'}.`
  }

  async #withResources(ending: Ending): Promise<Ending> {
    const watch = this.#watch
    this.#watch = undefined
    const seen = await watch?.stop()
    if (seen?.problem) this.#context.logger.warn(seen.problem)
    if (!seen?.resources.length) return ending
    const { puzzle } = this.#attempt
    const ran = (ending.leaves ?? puzzle.proposal.leaves).map((leaf, index) =>
      seen.resources.some((resource) => resource.leaf === index) ? (seen.leaves[index] ?? leaf) : leaf,
    )
    return { ...ending, resources: seen.resources, leaves: differingLeaves(this.#context, puzzle, ran) }
  }
}
