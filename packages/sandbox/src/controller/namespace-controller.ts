import { createdMs, type KubeObject, type Kubernetes, leafOfResource } from '@stumper/cluster'
import type { Leaf } from '@stumper/shared'
import { z } from 'zod'
import type { Quirk } from '../settings.ts'
import type { SystemModel } from '../simulator/index.ts'
import { engineOf, type Phase, patchResource } from './engines.ts'
import type { LiveFault, TrafficGenerator } from './traffic.ts'

export interface ControllerContext {
  kubernetes: Kubernetes
  model: SystemModel
  namespace: string
  traffic: TrafficGenerator
  quirks: ReadonlyMap<string, Quirk>
  failed(error: unknown): void
}

interface Tracked {
  resource: KubeObject
  quirk: Quirk | undefined
  injected: boolean
  /** What it does to the simulated system while it is in. */
  fault: LiveFault | undefined
  timer?: NodeJS.Timeout
  done: boolean
}

/** Lets a restarted sandbox go on with a fault that is in. */
const injectedAt = 'sandbox.stumper.io/injected-ms'
const stopAsked = z.object({ engineState: z.literal('stop') })

/** The simulator has no disks, kernels, nodes or hosts, and its callers ignore headers. */
function simulated(leaf: Leaf): Leaf | undefined {
  if (leaf.variant !== 'DNSSpoof') return leaf.variant ? undefined : leaf
  return { ...leaf, target: { domain: String(leaf.params.spoof).split('=')[0] } }
}

/** Chaos Mesh does not let go of a network or HTTP fault that its daemon has yet to apply. */
function isStuck({ quirk, resource }: Tracked): boolean {
  return (
    quirk === 'stuck-finalizer' ||
    (quirk === 'never-injects' && ['NetworkChaos', 'HTTPChaos'].includes(resource.kind ?? ''))
  )
}

/** Plays both engines for one namespace, one step at a time. */
export class NamespaceController {
  readonly #around: ControllerContext
  readonly #tracked = new Map<string, Tracked>()
  #steps: Promise<void> = Promise.resolve()
  #stopped = false

  constructor(around: ControllerContext) {
    this.#around = around
  }

  notice(resource: KubeObject, gone: boolean): void {
    this.#step(async () => {
      const uid = resource.metadata.uid ?? ''
      const tracked = this.#tracked.get(uid) ?? (gone ? undefined : await this.#admit(resource))
      if (!tracked) return
      this.#tracked.set(uid, tracked)
      const { deletionTimestamp, finalizers } = resource.metadata
      if (gone || deletionTimestamp || stopAsked.safeParse(resource.spec).success) await this.#end(tracked, 'stopped')
      if (gone) this.#tracked.delete(uid)
      else if (deletionTimestamp && finalizers.length > 0 && !isStuck(tracked))
        await patchResource(this.#around.kubernetes, resource, { metadata: { finalizers: null } })
    })
  }

  async stop(): Promise<void> {
    this.#stopped = true
    await this.#steps
    for (const { timer } of this.#tracked.values()) clearTimeout(timer)
  }

  #step(work: () => Promise<void>): void {
    if (!this.#stopped) this.#steps = this.#steps.then(work).catch(this.#around.failed)
  }

  #running(): Tracked[] {
    return [...this.#tracked.values()].filter(({ done }) => !done)
  }

  async #admit(resource: KubeObject): Promise<Tracked> {
    const { kubernetes, model, namespace, traffic, quirks } = this.#around
    const engine = engineOf(resource)
    const leaf = leafOfResource(resource)
    const quirk = quirks.get(leaf?.app ?? '') ?? quirks.get(namespace)
    const selected = leaf && (leaf.app === '' || model.services.has(leaf.app))
    const phase = !selected ? 'unselected' : quirk === 'never-injects' ? 'failing' : 'injected'
    const injected = phase === 'injected'
    const earlier = resource.metadata.annotations[injectedAt]
    const sinceMs = Number(earlier ?? Date.now())
    if (earlier === undefined) {
      const finalizers = resource.metadata.deletionTimestamp ? undefined : [engine.finalizer]
      await patchResource(kubernetes, resource, {
        metadata: { finalizers, annotations: { [injectedAt]: String(sinceMs) } },
      })
      await engine.report(kubernetes, resource, phase, injected)
      if (this.#running().length === 0) traffic.addBaseline(model, namespace, createdMs(resource), sinceMs)
    }
    const acting = leaf && injected && quirk !== 'no-effect' ? simulated(leaf) : undefined
    const tracked: Tracked = { resource, quirk, injected, fault: acting && { leaf: acting, sinceMs }, done: false }
    const leftMs = engine.endMs(resource, earlier ? sinceMs : Date.now()) - Date.now()
    if (injected && Number.isFinite(leftMs))
      tracked.timer = setTimeout(() => this.#step(() => this.#end(tracked, 'finished')), leftMs)
    return tracked
  }

  async #end(tracked: Tracked, phase: Phase): Promise<void> {
    if (tracked.done) return
    const { kubernetes, model, namespace, traffic } = this.#around
    clearTimeout(tracked.timer)
    const faults = this.#running().flatMap(({ fault }) => fault ?? [])
    traffic.addFaulted(model, namespace, Date.now(), faults)
    tracked.done = true
    if (tracked.quirk === 'stuck-finalizer' && phase === 'stopped') return
    await engineOf(tracked.resource).report(kubernetes, tracked.resource, phase, tracked.injected)
  }
}
