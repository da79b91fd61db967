import {
  collectionOf,
  kindsOf,
  type LeaseState,
  NamespaceLease,
  optIns,
  oursSelector,
  runLabel,
  unlessRefused,
} from '@stumper/cluster'
import { type EngineSite, type ResourceRef, removeResources, stuckReason } from './engines.ts'

type Found = ResourceRef & { run: string }

/** Also the kinds whose opt-in has since been withdrawn, where we may still list them. */
async function listOurs({ kubernetes, backend, namespace, signal }: EngineSite): Promise<Found[]> {
  const found: Found[] = []
  for (const kind of kindsOf(backend, optIns)) {
    const listing = kubernetes.list(collectionOf(kind, namespace), { labelSelector: oursSelector, signal })
    for (const { metadata } of (await unlessRefused(listing, 403, 404)) ?? [])
      found.push({ kind, name: metadata.name, run: metadata.labels[runLabel] ?? '' })
  }
  return found
}

const isHeld = (state: LeaseState | undefined): state is LeaseState => state !== undefined && !state.released_ms

/**
 * Removes what nobody follows, and frees a Lease whose holder is dead. A run that we do not know may be another
 * installation's, so it is left alone until its Lease expires. Unless `thorough`, only an expired Lease starts a search.
 */
export async function sweepNamespace(
  site: EngineSite,
  runsInUse: () => Promise<ReadonlySet<string>>,
  thorough: boolean,
): Promise<{ removed: ResourceRef[]; quarantine?: string }> {
  const { backend, signal } = site
  const lease = new NamespaceLease(site.kubernetes, site.namespace)
  const expired = (state: LeaseState | undefined): state is LeaseState =>
    isHeld(state) && state.backend === backend && state.expires_ms < site.kubernetes.nowMs()
  const before = await lease.read(signal)
  if (before?.quarantine || !(thorough || expired(before))) return { removed: [] }

  // In this order: a run that starts meanwhile has its Lease before its resources.
  const found = await listOurs(site)
  const state = await lease.read(signal)
  const inUse = await runsInUse()
  const dead = expired(state) && !inUse.has(state.run) ? state.run : undefined
  const holder = isHeld(state) && dead === undefined ? state.run : undefined
  const orphans = found.filter(({ run }) => run !== holder && !inUse.has(run))
  if (orphans.length === 0 && dead === undefined) return { removed: [] }

  const stuck = await removeResources(site, orphans)
  const quarantine = stuck.length > 0 ? stuckReason(stuck) : undefined
  await lease.change((now) => {
    const last = now ?? { run: '', backend, quiet_from_ms: 0, expires_ms: 0 }
    const released_ms = isHeld(now) && now.run !== dead ? undefined : site.kubernetes.nowMs()
    return { ...last, released_ms, quarantine: last.quarantine ?? quarantine }
  }, signal)
  return { removed: orphans.filter((orphan) => !stuck.includes(orphan)), quarantine }
}
