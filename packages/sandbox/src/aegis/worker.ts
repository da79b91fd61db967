import { setMaxListeners } from 'node:events'
import { diskRoom, freeBytes, pause } from '@stumper/runtime'
import { messageOf, seededRandom } from '@stumper/shared'
import { beginRestart, dispatch, finishFault, finishRestart, type StageContext } from './fault-stages.ts'
import { finishAlgorithms, finishBuild, finishDetector } from './job-stages.ts'
import type { SandboxPlatform } from './platform.ts'
import {
  addTask,
  finishTrace,
  hasEnded,
  isOpen,
  newTrace,
  projects,
  removeFaults,
  type StoredTrace,
  type TraceStage,
} from './traces.ts'

/** What each stage waits for, and what happens then. */
const stages = {
  queued: { wait: null, end: beginRestart },
  restart: { wait: 'restart', end: finishRestart },
  dispatch: { wait: 'normal', end: dispatch },
  fault: { wait: 'fault', end: finishFault },
  build: { wait: 'build', end: finishBuild },
  detector: { wait: 'build', end: finishDetector },
  algorithms: { wait: 'build', end: finishAlgorithms },
} as const satisfies Record<
  Exclude<TraceStage, 'halted'>,
  { wait: string | null; end: (step: StageContext) => unknown }
>

/** Takes each trace through its stages on the wall clock. */
export class TraceWorker {
  readonly #platform: SandboxPlatform
  readonly #stopping = new AbortController()
  readonly #running = new Set<Promise<void>>()

  constructor(platform: SandboxPlatform) {
    this.#platform = platform
    setMaxListeners(0, this.#stopping.signal)
  }

  resume(): void {
    for (const trace of this.#platform.traces) this.#drive(trace)
  }

  /** Commits a new trace and sets it going. */
  enqueue(trace: StoredTrace): void {
    const { journal, options } = this.#platform
    const draw = seededRandom(options.seed, 'pace', journal.traces.size)()
    trace.pace = 1 + (options.tuning.spread ?? 0) * (2 * draw - 1)
    journal.save(trace)
    this.#drive(trace)
  }

  /** A trace of another project that takes the namespace at once, whoever holds it. */
  intrude(system: string, namespace: string, given: Partial<StoredTrace> = {}): StoredTrace {
    const hosted = this.#platform.systems.get(system)
    if (!hosted) throw new Error(`The sandbox has no system ${system}.`)
    const app = hosted.catalog.list({ capability: 'pod_kill' })[0]?.service_name ?? hosted.model.entrance
    const specs = [{ system, system_type: system, namespace, app, chaos_type: 'PodKill', duration: 1 }]
    const trace = newTrace({ type: 'FaultInjection', projectId: projects[1].id, system, namespace, specs, ...given })
    trace.faults = [
      { asked: { chaos_type: 'PodKill', app, target: {}, params: {} }, ran: null, truth: null, live: false },
    ]
    const inject_payload = { labels: [], guided_configs: specs, system }
    addTask(trace, 'RestartPedestal', 'Pending', { required_namespace: namespace, inject_payload })
    hosted.pool.lock(namespace, trace.id, 12)
    this.enqueue(trace)
    return trace
  }

  /** Dequeues what waits. A live fault runs on, and its end moves the trace out of Cancelled again. */
  cancel(trace: StoredTrace): string[] {
    if (hasEnded(trace)) return []
    const isRevived = trace.stage === 'restart' && trace.failedOnPurpose.includes('revived-after-cancel')
    const tasks = trace.tasks.filter(isOpen)
    for (const task of tasks) task.state = 'Cancelled'
    Object.assign(trace, { state: 'Cancelled', lastEvent: 'trace.cancelled' })
    if (trace.stage !== 'fault' && !isRevived) trace.stage = 'halted'
    this.#platform.journal.save(trace)
    return tasks.map(({ id }) => id)
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    await Promise.all(this.#running)
  }

  #drive(trace: StoredTrace): void {
    const hosted = this.#platform.systems.get(trace.system)
    if (!hosted || trace.stage === 'halted') return
    const run = this.#run({ platform: this.#platform, hosted, trace })
      .catch((error) => console.error(`The sandbox cannot save trace ${trace.id}: ${messageOf(error)}`))
      .finally(() => this.#running.delete(run))
    this.#running.add(run)
  }

  async #run(step: StageContext): Promise<void> {
    const { platform, trace } = step
    const { signal } = this.#stopping
    for (let stage = trace.stage; stage !== 'halted'; stage = trace.stage) {
      const { wait, end } = stages[stage]
      const isPutOff = trace.tasks.some(({ state }) => state === 'Rescheduled')
      // aegis counts a kill as done at its next look, 5 s into the 60.
      const isKill = stage === 'fault' && trace.faults.every(({ asked }) => asked.chaos_type.endsWith('Kill'))
      const share = isKill && platform.options.tuning.liveWindowS ? 1 / 12 : 1
      const usual = wait ? platform.seconds[wait] * trace.pace * share : 0
      const seconds = isPutOff ? platform.seconds.lockMinute + 0.05 : usual
      if (stage === 'restart' && trace.failedOnPurpose.includes('restarted-under') && !trace.restartedUnder)
        await this.#intrudeOn(trace, seconds / 2)
      else await pause(seconds * 1000, signal)
      if (signal.aborted || trace.stage !== stage) return
      try {
        await end(step)
      } catch (error) {
        // Spans that found no room are written again, in new windows. A failure would read as a refused fault.
        if (stage === 'fault' && (await freeBytes(platform.options.stateDir)) < diskRoom.pauseBytes) continue
        console.error(`The sandbox failed in stage ${stage} of trace ${trace.id}: ${messageOf(error)}`)
        removeFaults(trace)
        finishTrace(trace, 'Failed', stage === 'algorithms' ? 'algorithm.run.failed' : 'datapack.build.failed')
      }
      platform.journal.save(trace)
    }
  }

  async #intrudeOn(trace: StoredTrace, halfSeconds: number): Promise<void> {
    const { signal } = this.#stopping
    await pause(halfSeconds * 1000, signal)
    if (!signal.aborted && trace.stage === 'restart') this.intrude(trace.system, trace.namespace ?? '')
    await pause(halfSeconds * 1000, signal)
  }
}
