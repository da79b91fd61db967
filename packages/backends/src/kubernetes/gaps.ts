import { type DirectBackendName, liftQuarantine } from '@stumper/cluster'
import type { Gap, ResourceSighting } from '@stumper/shared'

export function neverInjectedGap(backend: DirectBackendName, { kind, detail }: ResourceSighting): Gap {
  return {
    key: `${backend}-never-injected-${kind}`,
    wanted: `A ${kind} that goes in`,
    issue: `${backend} accepted it and never injected it: ${detail}.`,
    workaround: 'The leaf counts as a no-op. "stumper doctor" checks the install for the usual causes.',
    severity: 'medium',
  }
}

export function quarantineGap(namespace: string, reason: string): Gap {
  return {
    key: `quarantine-${namespace}`,
    wanted: `A clean namespace ${namespace} after each fault`,
    issue: `${reason}.`,
    workaround: `The namespace is in quarantine. Clear the resource, restart the workloads, then run: ${liftQuarantine(namespace)}`,
    severity: 'high',
  }
}
