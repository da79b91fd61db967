import {
  collectionOf,
  type FaultStatus,
  isRefusal,
  type LeaseState,
  NamespaceLease,
  type Resource,
  unlessRefused,
} from '@stumper/cluster'
import { pause, waitMs } from '@stumper/runtime'
import { type Ending, endingSchema, type ResourceSighting, type Window } from '@stumper/shared'
import type { Progress } from '../port.ts'
import {
  type EngineSite,
  pollUntil,
  type ResourceRef,
  readStatuses,
  removalDeadline,
  removeResources,
  stuckReason,
} from './engines.ts'
import { neverInjectedGap, quarantineGap } from './gaps.ts'

/** Once one leaf is in, the others get this share of a window to follow. The first one's time is running. */
const stragglerShare = 0.25
/** A fault that ends before this share of its window leaves too little to judge. */
const leastShare = 0.5

class LeaseLost extends Error {}

/** One puzzle's resources, from the normal window to their removal. All that a takeover needs is in the Lease. */
export class DirectInjection {
  readonly #site: EngineSite
  readonly #run: string
  readonly #resources: readonly Resource[]
  readonly #refs: ResourceRef[]
  readonly #lease: NamespaceLease
  readonly #windowMs: number
  /** The last that was seen of each resource, which outlasts the resource. */
  readonly #seen: (FaultStatus | undefined)[] = []

  constructor(site: EngineSite, run: string, resources: readonly Resource[]) {
    this.#site = site
    this.#run = run
    this.#resources = resources
    this.#refs = resources.map(({ kind, metadata }) => ({ kind, name: metadata.name }))
    this.#lease = new NamespaceLease(site.kubernetes, site.namespace)
    this.#windowMs = site.settings.STUMPER_WINDOW_S * 1000
  }

  async follow(progress: Progress): Promise<Ending> {
    let ending: Ending
    try {
      const state = await this.#record({})
      ending = state.ending ?? (await this.#runFault(state, progress))
      await this.#record({ ending })
    } catch (error) {
      if (!(error instanceof LeaseLost || isRefusal(error))) throw error
      const cause = error instanceof LeaseLost ? 'trace-lost' : 'injection-failed'
      ending = this.#ending({ failure: { cause, detail: error.message } })
    }
    for (const sighting of ending.resources)
      if (!sighting.injected) progress.gapNoticed(neverInjectedGap(this.#site.backend, sighting))
    const closed = await this.#close(ending)
    // The fault outlasts its window, and a probe that looks for recovery must not run while it is in.
    progress.faultEnded()
    if (closed.failure?.cause === 'removal-failed')
      progress.gapNoticed(quarantineGap(this.#site.namespace, closed.failure.detail))
    return closed
  }

  /** Ends it now, with as much of the fault window as has passed. */
  async cancel(): Promise<Ending> {
    const state = await this.#lease.read(this.#site.signal)
    const { normal, abnormal, ending }: Partial<LeaseState> = state?.run === this.#run ? state : {}
    await this.#look()
    const windows = normal &&
      abnormal && {
        normal,
        abnormal: { ...abnormal, end_ms: Math.min(abnormal.end_ms, this.#site.kubernetes.nowMs()) },
      }
    return this.#close(ending ?? this.#ending({ windows, cancelled: true }))
  }

  async #record(step: Partial<LeaseState>): Promise<LeaseState> {
    const changes = Object.keys(step).length > 0
    const state = await this.#lease.change(
      (now) => (changes && now?.run === this.#run ? { ...now, ...step } : undefined),
      this.#site.signal,
    )
    if (state?.run === this.#run && (state.released_ms === undefined || state.ending)) return state
    throw new LeaseLost(`The puzzle no longer holds the Lease of ${this.#site.namespace}.`)
  }

  async #look(): Promise<(FaultStatus | undefined)[]> {
    const statuses = await readStatuses(this.#site, this.#refs)
    for (const [index, status] of statuses.entries()) this.#seen[index] = status ?? this.#seen[index]
    return statuses
  }

  #ending(known: Partial<Ending>): Ending {
    const resources = this.#refs.flatMap((ref, leaf): ResourceSighting[] => {
      const seen = this.#seen[leaf]
      return seen ? [{ leaf, ...ref, injected: seen.injected, recovered: false, detail: seen.detail }] : []
    })
    return endingSchema.parse({ namespace: this.#site.namespace, resources, rate_unit: 'kB/s', ...known })
  }

  async #runFault(state: LeaseState, progress: Progress): Promise<Ending> {
    const normal = await this.#keepNormalWindow(state)
    const planned = state.abnormal ?? (await this.#inject(normal))
    if (!planned) {
      const detail = this.#seen.map((status) => status?.detail ?? 'its resource was deleted').join('; ')
      return this.#ending({ failure: { cause: 'injection-failed', detail: `No fault went in: ${detail}.` } })
    }
    progress.faultStarted(this.#site.namespace)
    const abnormal = await this.#hold(planned)
    // Litmus ends the fault itself, a little after the window, and only then writes its verdict.
    if (this.#site.backend === 'litmus')
      await pollUntil(this.#site, removalDeadline(this.#site), async () =>
        (await this.#look()).every((status) => !status?.injected || status.over),
      )
    const lastedMs = abnormal.end_ms - abnormal.start_ms
    const cutShort = lastedMs < (planned.end_ms - planned.start_ms) * leastShare
    const disturbance = cutShort ? `The fault was ended from outside after ${Math.round(lastedMs / 1000)} s.` : null
    return this.#ending({ windows: { normal, abnormal: cutShort ? planned : abnormal }, disturbance })
  }

  /** It ends as the resources are created, so it is taken anew if an applier died between the two. */
  async #keepNormalWindow({ normal, abnormal, quiet_from_ms }: LeaseState): Promise<Window> {
    if (normal && (abnormal || (await this.#look()).some(Boolean))) return normal
    const { signal, settings } = this.#site
    await pause(Math.max(0, quiet_from_ms + this.#windowMs - this.#site.kubernetes.nowMs()), signal)
    signal.throwIfAborted()
    const end_ms = this.#site.kubernetes.nowMs()
    const window = { start_ms: end_ms - this.#windowMs, end_ms }
    await this.#record({ normal: window, expires_ms: end_ms + longestFaultMs(settings) })
    return window
  }

  /** Creates the resources and waits for them to go in. Undefined when the engine has given up on all of them. */
  async #inject(normal: Window): Promise<Window | undefined> {
    const { kubernetes, namespace, settings, signal } = this.#site
    for (const resource of this.#resources)
      await unlessRefused(kubernetes.create(collectionOf(resource.kind, namespace), resource, { signal }), 409)
    let firstInMs = Number.POSITIVE_INFINITY
    let statuses: (FaultStatus | undefined)[] = []
    await pollUntil(this.#site, normal.end_ms + waitMs(settings, 'injectDeadline'), async () => {
      statuses = await this.#look()
      if (statuses.some((status) => status?.injected)) firstInMs = Math.min(firstInMs, this.#site.kubernetes.nowMs())
      const settled = statuses.every((status) => !status || status.injected || status.over)
      return settled || this.#site.kubernetes.nowMs() > firstInMs + this.#windowMs * stragglerShare
    })
    if (statuses.every((status) => !status || (status.over && !status.injected))) return undefined
    // A kill is over by the time that we see it, and a fault that never went in has had its window since its creation.
    const fromCreation = { start_ms: normal.end_ms, end_ms: normal.end_ms + this.#windowMs }
    const lasting = statuses.some((status) => status?.injected && !status.oneShot)
    const start_ms =
      lasting && !statuses.some((status) => status?.oneShot) ? this.#site.kubernetes.nowMs() : fromCreation.start_ms
    const abnormal = lasting ? { start_ms, end_ms: this.#site.kubernetes.nowMs() + this.#windowMs } : fromCreation
    await this.#record({ abnormal })
    return abnormal
  }

  /** Waits the window out. It ends early where every fault was paused, deleted or over before that. */
  async #hold(planned: Window): Promise<Window> {
    let lastLiveMs = planned.start_ms
    const endedEarly = await pollUntil(this.#site, planned.end_ms, async () => {
      const statuses = await this.#look()
      const ended = statuses.every((status) => !status || (status.injected && !status.live && !status.oneShot))
      const endedInTime = this.#site.kubernetes.nowMs() >= planned.end_ms && statuses.some(Boolean)
      if (!ended) lastLiveMs = this.#site.kubernetes.nowMs()
      return ended && !endedInTime
    })
    return endedEarly ? { ...planned, end_ms: Math.min(lastLiveMs, planned.end_ms) } : planned
  }

  async #close(ending: Ending): Promise<Ending> {
    const stuck = await removeResources(this.#site, this.#refs)
    const quarantine = stuck.length > 0 ? stuckReason(stuck) : undefined
    const resources = ending.resources.map((sighting) => ({
      ...sighting,
      recovered: sighting.injected && !stuck.some(({ name }) => name === sighting.name),
    }))
    // Chaos Mesh keeps a network or HTTP fault that it could not apply, and would apply it once it can. The puzzle never had it.
    const neverIn = stuck.every(({ name }) => resources.some((one) => one.name === name && !one.injected))
    const failure = quarantine && !neverIn ? { cause: 'removal-failed' as const, detail: quarantine } : ending.failure
    const closed = { ...ending, resources, failure }
    await this.#lease.change(
      (now) =>
        now?.run === this.#run
          ? {
              ...now,
              ending: closed,
              released_ms: this.#site.kubernetes.nowMs(),
              quarantine: now.quarantine ?? quarantine,
            }
          : undefined,
      this.#site.signal,
    )
    return closed
  }
}

/** From the creation of the resources until they must be gone. Litmus waits for its end, its stop and its deletion. */
export function longestFaultMs(settings: EngineSite['settings']): number {
  return waitMs(settings, 'injectDeadline') + settings.STUMPER_WINDOW_S * 1000 + 3 * waitMs(settings, 'removeDeadline')
}
