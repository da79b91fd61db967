import {
  type ClusterSettings,
  type Collection,
  collectionOf,
  isRefusal,
  type KubeObject,
  kubernetesIsOn,
  observe,
  unlessRefused,
} from '@stumper/cluster'
import { waitMs } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import { sharedConnection } from '../kubernetes/connection.ts'
import { aegisSelector, resourceKindOf, sightingsOf, type WatchResources } from './resources.ts'

/** Records aegis's resources as they change, since the namespace's next restart deletes them. Undefined without Kubernetes. */
export function createResourceWatcher({ settings }: { settings: ClusterSettings }): WatchResources | undefined {
  if (!kubernetesIsOn(settings)) return undefined
  const connect = sharedConnection(settings)
  return (trace) => {
    const latest = new Map<string, KubeObject>()
    const seen = (resource: KubeObject): void => void latest.set(resource.metadata.name, resource)
    let problem: string | undefined
    const failed = (error: unknown): void => {
      const mend = isRefusal(error, 403) ? ` Grant list and watch on Chaos Mesh's resources in ${trace.namespace}.` : ''
      problem = messageOf(error) + mend
    }
    const collections = [...new Set(trace.leaves.map(resourceKindOf))].map((kind) =>
      collectionOf(kind, trace.namespace),
    )
    const inEach = (work: (at: Collection) => Promise<void>): Promise<unknown> =>
      Promise.all(collections.map((at) => work(at).catch(failed)))

    const stopping = new AbortController()
    const observer = {
      labelSelector: aegisSelector,
      quietMs: waitMs(settings, 'watchQuiet'),
      seen,
      // A dropped connection is made good by the next list.
      failed: (error: unknown): void => void (isRefusal(error) && failed(error)),
    }
    const watching = inEach(async (at) => observe(await connect(), at, observer, stopping.signal))

    return {
      async stop() {
        stopping.abort()
        await watching
        await inEach(async (at) => {
          const listing = (await connect()).list(at, { labelSelector: aegisSelector })
          for (const resource of (await unlessRefused(listing, 404)) ?? []) seen(resource)
        })
        const found = sightingsOf(trace, [...latest.values()], problem === undefined)
        return problem === undefined ? found : { ...found, problem }
      },
    }
  }
}
