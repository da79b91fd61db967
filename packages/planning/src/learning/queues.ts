import { getOrInsert, type Leaf } from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import { exceeds, type Impact, impactOf } from '../picking/impact.ts'
import { type Exposure, exposureOf } from '../system/exposure.ts'
import type { Traffic } from '../system/traffic.ts'

/** The chance that a service has a pool small enough to fill, before any result, and how many results that is worth. */
const prior = { chance: 0.08, weight: 0.7 }
/** Requests in flight at which a small pool is as likely to be full as not. */
const fillingInFlight = 1.5

const fills = ({ inFlight }: Impact): number => exceeds(inFlight, fillingInFlight)

const siteOf = ({ chaos_type, app }: Leaf, { hangs }: Impact): string => `${chaos_type} ${app} ${hangs}`

/**
 * No span shows a pool. Gives the chance that a leaf fills one on its way, by the services that have queued before, or
 * in some other way, such as a costly fallback, by how often it has been a cause while any did.
 */
export function queueChances(
  puzzles: readonly PastPuzzle[],
  traffic: Traffic,
): (leaf: Leaf, exposure: Exposure, impact: Impact) => number {
  const records = new Map<string, { tries: number; queued: number }>()
  const sites = new Map<string, { tries: number; queued: number }>()
  for (const { leaves, ran = leaves, result, excluded } of puzzles)
    for (const [index, leaf] of ran.entries()) {
      if (excluded || result?.roles?.[index] !== 'cause') continue
      const exposure = exposureOf(traffic, leaf)
      const impact = impactOf(leaf, exposure, traffic.windowMs)
      const tries = fills(impact)
      const site = getOrInsert(sites, siteOf(leaf, impact), () => ({ tries: 0, queued: 0 }))
      site.tries++
      if (result.victims?.length) site.queued++
      for (const service of exposure.path) {
        const record = getOrInsert(records, service, () => ({ tries: 0, queued: 0 }))
        record.tries += tries
        if (result.victims?.includes(service)) record.queued += tries
      }
    }
  return (leaf, { path }, impact) => {
    const chances = path.slice(1).map((service) => {
      const { tries = 0, queued = 0 } = records.get(service) ?? {}
      return (queued + prior.chance * prior.weight) / (tries + prior.weight)
    })
    const site = sites.get(siteOf(leaf, impact))
    // Once may have been another leaf's doing.
    const ofSite = site ? (Math.max(0, site.queued - 1) / site.tries) ** 2 : 0
    return Math.max(ofSite, fills(impact) * Math.max(0, ...chances))
  }
}
