import { endingSchema, parseJson, windowSchema } from '@stumper/shared'
import { z } from 'zod'
import { type Kubernetes, unlessRefused } from './api/kubernetes.ts'
import type { Collection, KubeObject } from './api/objects.ts'
import { managedByLabel } from './resources/kinds.ts'

export const leaseName = 'stumper'
const annotation = 'stumper.io/state'

/** One injection's progress. Each step is written before it is acted on, so another applier can go on from it. */
const leaseStateSchema = z.object({
  run: z.string(),
  backend: z.enum(['chaos-mesh', 'litmus']),
  /** When the normal window may begin: the last fault here has been gone long enough by then. */
  quiet_from_ms: z.number(),
  /** After this, whoever holds the namespace is taken to be dead. */
  expires_ms: z.number(),
  normal: windowSchema.optional(),
  abnormal: windowSchema.optional(),
  ending: endingSchema.optional(),
  released_ms: z.number().optional(),
  /** Why nothing may be injected here until a person deletes the Lease. */
  quarantine: z.string().optional(),
})
export type LeaseState = z.infer<typeof leaseStateSchema>

function stateIn(lease: KubeObject | undefined): LeaseState | undefined {
  const text = lease?.metadata.annotations[annotation]
  if (text === undefined) return undefined
  const quarantine = 'the state in its Lease cannot be read, so a fault may still be in'
  const unreadable: LeaseState = { run: '', backend: 'chaos-mesh', quiet_from_ms: 0, expires_ms: 0, quarantine }
  return leaseStateSchema.safeParse(parseJson(text)).data ?? unreadable
}

export function isFree(state: LeaseState | undefined): boolean {
  return !state || (state.released_ms !== undefined && state.quarantine === undefined)
}

export function liftQuarantine(namespace: string): string {
  return `kubectl -n ${namespace} delete lease ${leaseName}`
}

/** The Lease through which appliers, also those of other installations, take turns in a namespace. */
export class NamespaceLease {
  readonly #kubernetes: Kubernetes
  readonly #at: Collection

  constructor(kubernetes: Kubernetes, namespace: string) {
    this.#kubernetes = kubernetes
    this.#at = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases', namespace }
  }

  async read(signal?: AbortSignal): Promise<LeaseState | undefined> {
    return stateIn(await this.#kubernetes.get(this.#at, leaseName, { signal }))
  }

  /** Compare and set. `decide` gives undefined to leave the state alone. Returns the state as it then is. */
  async change(
    decide: (state: LeaseState | undefined) => LeaseState | undefined,
    signal?: AbortSignal,
  ): Promise<LeaseState | undefined> {
    for (;;) {
      const lease = await this.#kubernetes.get(this.#at, leaseName, { signal })
      const next = decide(stateIn(lease))
      if (!next) return stateIn(lease)
      const metadata = {
        name: leaseName,
        resourceVersion: lease?.metadata.resourceVersion,
        labels: { [managedByLabel]: 'stumper' },
        annotations: { [annotation]: JSON.stringify(next) },
      }
      const body = { metadata, spec: { holderIdentity: next.released_ms === undefined ? next.run : '' } }
      const write = lease
        ? this.#kubernetes.patch(this.#at, leaseName, body, { signal })
        : this.#kubernetes.create(this.#at, body, { signal })
      if (await unlessRefused(write, 409)) return next
    }
  }
}
