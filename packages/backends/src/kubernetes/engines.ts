import {
  type ClusterSettings,
  chaosMeshStatus,
  collectionOf,
  type DirectBackendName,
  type FaultStatus,
  type KubeObject,
  type Kubernetes,
  litmusStatus,
  resultNameOf,
  unlessRefused,
} from '@stumper/cluster'
import { poll, waitMs } from '@stumper/runtime'

export interface EngineSite {
  kubernetes: Kubernetes
  backend: DirectBackendName
  namespace: string
  settings: ClusterSettings
  signal: AbortSignal
}

export interface ResourceRef {
  kind: string
  name: string
}

function fetchResource(
  { kubernetes, namespace, signal }: EngineSite,
  { kind, name }: ResourceRef,
): Promise<KubeObject | undefined> {
  return kubernetes.get(collectionOf(kind, namespace), name, { signal })
}

async function statusOf(site: EngineSite, resource: KubeObject): Promise<FaultStatus> {
  if (site.backend === 'chaos-mesh') return chaosMeshStatus(resource)
  return litmusStatus(resource, await fetchResource(site, { kind: 'ChaosResult', name: resultNameOf(resource) }))
}

/** Undefined for a resource that does not exist. */
export function readStatuses(site: EngineSite, refs: readonly ResourceRef[]): Promise<(FaultStatus | undefined)[]> {
  return Promise.all(
    refs.map(async (ref) => {
      const resource = await fetchResource(site, ref)
      return resource && statusOf(site, resource)
    }),
  )
}

/** False when the time ran out first. It looks at least once. */
export async function pollUntil(
  { kubernetes, settings, signal }: EngineSite,
  deadlineMs: number,
  done: () => Promise<boolean>,
): Promise<boolean> {
  const everyMs = waitMs(settings, 'kubePoll')
  const found = await poll(
    { everyMs, withinMs: deadlineMs - kubernetes.nowMs(), signal },
    async () => (await done()) || undefined,
  )
  signal.throwIfAborted()
  return found ?? false
}

export function removalDeadline({ kubernetes, settings }: EngineSite): number {
  return kubernetes.nowMs() + waitMs(settings, 'removeDeadline')
}

/** Deleting a running engine kills its helper pod, and a helper that dies leaves its qdisc behind. So stop it first. */
async function stopEngine(site: EngineSite, engine: KubeObject): Promise<boolean> {
  const { kubernetes, namespace, signal } = site
  const { name } = engine.metadata
  if (!(await statusOf(site, engine)).over) {
    const stop = { spec: { engineState: 'stop' } }
    await unlessRefused(kubernetes.patch(collectionOf('ChaosEngine', namespace), name, stop, { signal }), 404)
  }
  return pollUntil(site, removalDeadline(site), async () => {
    const [status] = await readStatuses(site, [{ kind: 'ChaosEngine', name }])
    return !status?.live
  })
}

async function removeResource(site: EngineSite, ref: ResourceRef): Promise<boolean> {
  const { kubernetes, namespace, signal } = site
  const resource = await fetchResource(site, ref)
  if (!resource) return true
  const isEngine = ref.kind === 'ChaosEngine'
  const reverted = !isEngine || (await stopEngine(site, resource))
  await kubernetes.remove(collectionOf(ref.kind, namespace), ref.name, { signal })
  const gone = await pollUntil(site, removalDeadline(site), async () => !(await fetchResource(site, ref)))
  if (isEngine) await kubernetes.remove(collectionOf('ChaosResult', namespace), resultNameOf(resource), { signal })
  return reverted && gone
}

/** Returns those that would not go. A finalizer is never forced: that hides the fault and leaves it in. */
export async function removeResources(site: EngineSite, refs: readonly ResourceRef[]): Promise<ResourceRef[]> {
  const removed = await Promise.all(refs.map((ref) => removeResource(site, ref)))
  return refs.filter((_ref, index) => !removed[index])
}

export function stuckReason(stuck: readonly ResourceRef[]): string {
  return `${stuck.map(({ kind, name }) => `${kind} ${name}`).join(', ')} would not go, so its fault may still be in`
}
