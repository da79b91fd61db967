import type { Windows } from '@stumper/shared'
import { type AegisTuning, type SandboxSettings, type StageSeconds, stageSeconds } from '../settings.ts'
import type { SystemModel } from '../simulator/index.ts'
import type { SpanStore } from '../span-store.ts'
import { PointStore } from './catalog.ts'
import { Failures } from './failures.ts'
import { Journal } from './journal.ts'
import { NamespacePool } from './pool.ts'
import type { StoredInjection, StoredTrace } from './traces.ts'

export interface HostedSystem {
  model: SystemModel
  catalog: PointStore
  pool: NamespacePool
  /** Submits that are being handled now. */
  submitting: number
}

export interface SandboxPlatformOptions {
  models: SystemModel[]
  seed: string | number
  stateDir: string
  settings: SandboxSettings
  tuning: AegisTuning
  /** The API key's, and every user's password. */
  secret: string
  store: SpanStore
  /** Telemetry up to here may exist already, from another sandbox on the same server. */
  usedUntilMs: number
}

/** Long ago, so that nobody takes a simulated window for a real one. */
const timelineStartMs = Date.UTC(2020, 0, 1)
/** Spans are partitioned by day. With few puzzles in each, a window costs the same however long the campaign. */
const stretchMs = 4 * 3_600_000
export const windowMs = 60_000

/** The state of the stand-in aegis. */
export class SandboxPlatform {
  readonly options: SandboxPlatformOptions
  readonly journal: Journal
  readonly failures: Failures
  readonly seconds: StageSeconds
  readonly systems: ReadonlyMap<string, HostedSystem>
  /** Submits that came while another for the same system was being handled. */
  overlappingSubmits = 0
  readonly #lastIds = { injections: 0, executions: 0 }

  constructor(options: SandboxPlatformOptions) {
    this.options = options
    this.journal = new Journal(options.stateDir)
    this.failures = new Failures(options.seed)
    for (const [name, share] of options.settings.STUMPER_SANDBOX_FAILURES.flatMap(({ rates }) => rates))
      this.failures.rate(name, share)
    this.seconds = stageSeconds(options.settings, options.tuning)
    const host = (model: SystemModel): HostedSystem => ({
      model,
      catalog: new PointStore(model),
      pool: new NamespacePool(model.system, this.seconds.lockMinute * 1000),
      submitting: 0,
    })
    this.systems = new Map(options.models.map((model) => [model.system, host(model)]))
    for (const trace of this.traces) {
      if (trace.namespace) this.systems.get(trace.system)?.pool.install(trace.namespace)
      this.#lastIds.injections += trace.injections.length
      this.#lastIds.executions += trace.executions.length
    }
  }

  /** Oldest first. */
  get traces(): StoredTrace[] {
    return [...this.journal.traces.values()]
  }

  nextId(table: 'injections' | 'executions'): number {
    return ++this.#lastIds[table]
  }

  findInjection(matches: (row: StoredInjection) => boolean): { trace: StoredTrace; row: StoredInjection } | undefined {
    for (const trace of this.journal.traces.values()) {
      const row = trace.injections.find(matches)
      if (row) return { trace, row }
    }
    return undefined
  }

  /** Taken for good before anything is written, so spans from before a crash can never double a later puzzle's. */
  takeWindows(namespace: string, faultStartMs: number): Windows {
    const liveMs = 1000 * (this.options.tuning.liveWindowS ?? 0)
    if (liveMs > 0)
      return {
        normal: { start_ms: faultStartMs - liveMs, end_ms: faultStartMs },
        abnormal: { start_ms: faultStartMs, end_ms: faultStartMs + liveMs },
      }
    const unusedMs = Math.max(timelineStartMs, Math.ceil(this.options.usedUntilMs / stretchMs) * stretchMs)
    const start_ms = this.journal.timeline.get(namespace) ?? unusedMs
    this.journal.advance(namespace, start_ms + stretchMs)
    return {
      normal: { start_ms, end_ms: start_ms + windowMs },
      abnormal: { start_ms: start_ms + windowMs, end_ms: start_ms + 2 * windowMs },
    }
  }
}
