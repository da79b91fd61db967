import {
  allowedNamespaces,
  appLabelOf,
  type ClusterSettings,
  collectionOf,
  type DirectBackendName,
  isFree,
  isRefusal,
  type Kubernetes,
  kubernetesIsOn,
  liftQuarantine,
  NamespaceLease,
  type Placement,
  type Resource,
  readPodAddresses,
  readWorkloads,
  renderResources,
  runNameOf,
} from '@stumper/cluster'
import { type Logger, waitMs } from '@stumper/runtime'
import { BadInput, type FailureCause, messageOf, type Submission, Unreachable } from '@stumper/shared'
import type { Attempt, Injector, SubmitResult } from '../port.ts'
import { sharedConnection } from './connection.ts'
import type { EngineSite } from './engines.ts'
import { DirectInjection, longestFaultMs } from './injection.ts'
import { setupProblem } from './permission.ts'
import { sweepNamespace } from './sweep.ts'

const turnedDown = (result: 'refused' | 'deferred', cause: FailureCause, detail: string): SubmitResult => ({
  result,
  failure: { cause, detail },
})

/** Drives Chaos Mesh or Litmus without aegis. A submit only takes the namespace's Lease; `follow` injects. */
class DirectInjector implements Injector {
  readonly #name: DirectBackendName
  readonly #settings: ClusterSettings
  readonly #logger: Logger
  readonly #connect: () => Promise<Kubernetes>
  #nextThoroughSweepMs = 0

  constructor(name: DirectBackendName, settings: ClusterSettings, logger: Logger) {
    this.#name = name
    this.#settings = settings
    this.#logger = logger
    this.#connect = sharedConnection(settings)
  }

  async #site(namespace: string, signal: AbortSignal): Promise<EngineSite> {
    return { kubernetes: await this.#connect(), backend: this.#name, namespace, settings: this.#settings, signal }
  }

  #render(
    { puzzle, label }: Attempt,
    namespace: string,
    found?: Pick<Placement, 'workloads' | 'podAddresses'>,
  ): Resource[] {
    const placement = { system: puzzle.system, namespace, run: runNameOf(label), settings: this.#settings, ...found }
    return renderResources(this.#name, puzzle.proposal.leaves, placement)
  }

  async #renderToCreate(attempt: Attempt, { kubernetes, namespace, signal }: EngineSite): Promise<Resource[]> {
    const appLabel = appLabelOf(this.#settings, attempt.puzzle.system)
    const podAddresses = new Map<string, string[]>()
    for (const {
      chaos_type,
      target: { target_service: peer },
    } of attempt.puzzle.proposal.leaves)
      if (this.#name === 'litmus' && chaos_type === 'NetworkPartition' && peer)
        podAddresses.set(peer, await readPodAddresses(kubernetes, namespace, `${appLabel}=${peer}`, signal))
    const workloads = await readWorkloads(kubernetes, appLabel, [namespace], signal)
    return this.#render(attempt, namespace, { workloads, podAddresses })
  }

  #problemWith({ puzzle }: Attempt, namespace: string): string | undefined {
    return setupProblem(this.#settings, { system: puzzle.system, leaves: puzzle.proposal.leaves, namespace })
  }

  async usableNamespaces(system: string, signal: AbortSignal): Promise<string[]> {
    const problem = setupProblem(this.#settings, { system })
    if (problem) throw new BadInput(problem)
    const kubernetes = await this.#connect()
    const usable: string[] = []
    for (const namespace of allowedNamespaces(this.#settings, system))
      if (isFree(await new NamespaceLease(kubernetes, namespace).read(signal))) usable.push(namespace)
    return usable
  }

  async submit(attempt: Attempt, signal: AbortSignal): Promise<SubmitResult> {
    const namespace = attempt.namespace ?? ''
    const problem = this.#problemWith(attempt, namespace)
    if (problem) return turnedDown('refused', 'submit-refused', problem)
    let leaseAskedFor = false
    try {
      const site = await this.#site(namespace, signal)
      for (const resource of await this.#renderToCreate(attempt, site))
        await site.kubernetes.create(collectionOf(resource.kind, namespace), resource, { dryRun: true, signal })
      leaseAskedFor = true
      return await this.#takeLease(site, runNameOf(attempt.label))
    } catch (error) {
      if (error instanceof BadInput || isRefusal(error)) return turnedDown('refused', 'submit-refused', error.message)
      if (!(error instanceof Unreachable)) throw error
      if (leaseAskedFor) return { result: 'unknown', detail: error.message }
      return turnedDown('deferred', 'platform-unreachable', error.message)
    }
  }

  async #takeLease(
    { kubernetes, namespace, settings, backend, signal }: EngineSite,
    run: string,
  ): Promise<SubmitResult> {
    const state = await new NamespaceLease(kubernetes, namespace).change((last) => {
      if (!isFree(last)) return undefined
      const quiet_from_ms = Math.max(kubernetes.nowMs(), (last?.released_ms ?? 0) + waitMs(settings, 'settle'))
      const expires_ms = quiet_from_ms + settings.STUMPER_WINDOW_S * 1000 + longestFaultMs(settings)
      return { run, backend, quiet_from_ms, expires_ms }
    }, signal)
    if (state?.run === run && !state.released_ms)
      return { result: 'accepted', submission: { trace_id: run, namespace, adopted: false } }
    return turnedDown(
      'deferred',
      'pool-exhausted',
      `${namespace} is ${state?.quarantine ? 'in quarantine' : 'in use'}.`,
    )
  }

  async find({ label, namespace }: Attempt, signal: AbortSignal): Promise<Submission | undefined> {
    if (namespace === null) return undefined
    const state = await new NamespaceLease(await this.#connect(), namespace).read(signal)
    return state?.run === runNameOf(label) ? { trace_id: state.run, namespace, adopted: true } : undefined
  }

  readonly follow: Injector['follow'] = async (attempt, submission, progress, signal) => {
    const site = await this.#site(submission.namespace ?? '', signal)
    const injection = new DirectInjection(site, submission.trace_id, await this.#renderToCreate(attempt, site))
    // The replica that takes over may have been started with a shorter allow-list.
    const detail = this.#problemWith(attempt, site.namespace)
    if (detail === undefined) return injection.follow(progress)
    const ending = await injection.cancel()
    return { ...ending, cancelled: false, failure: ending.failure ?? { cause: 'injection-failed', detail } }
  }

  readonly remove: Injector['remove'] = async (attempt, submission, signal) => {
    const site = await this.#site(submission.namespace ?? '', signal)
    const ending = await new DirectInjection(site, submission.trace_id, this.#render(attempt, site.namespace)).cancel()
    return { ...ending, ranItsCourse: !ending.cancelled }
  }

  async isBeforeFault({ namespace, trace_id }: Submission): Promise<boolean> {
    if (namespace === null) return true
    const lease = await new NamespaceLease(await this.#connect(), namespace).read()
    return lease?.run === trace_id && !lease.normal
  }

  async sweep(labelsInUse: () => Promise<ReadonlySet<string>>, signal: AbortSignal): Promise<void> {
    if (!kubernetesIsOn(this.#settings)) return
    const thorough = performance.now() >= this.#nextThoroughSweepMs
    if (thorough) this.#nextThoroughSweepMs = performance.now() + waitMs(this.#settings, 'orphanSweep')
    const runsInUse = async (): Promise<Set<string>> => new Set([...(await labelsInUse())].map(runNameOf))
    for (const namespace of new Set(this.#settings.STUMPER_ALLOWED_NAMESPACES.map(({ name }) => name))) {
      try {
        const { removed, quarantine } = await sweepNamespace(await this.#site(namespace, signal), runsInUse, thorough)
        for (const { kind, name } of removed) this.#logger.warn({ namespace }, `removed the orphan ${kind} ${name}`)
        if (quarantine)
          this.#logger.error({ namespace }, `${quarantine}. Clear it, then run: ${liftQuarantine(namespace)}`)
      } catch (error) {
        if (!isRefusal(error)) throw error
        if (thorough) this.#logger.warn({ namespace }, `not swept: ${messageOf(error)}`)
      }
    }
  }
}

export function createDirectInjector(
  name: DirectBackendName,
  { settings, logger }: { settings: ClusterSettings; logger: Logger },
): Injector {
  return new DirectInjector(name, settings, logger)
}
