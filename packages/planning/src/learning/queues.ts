import { getOrInsert } from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import { type Impact, impactOf } from '../picking/impact.ts'
import { type Exposure, exposureOf } from '../system/exposure.ts'
import type { Traffic } from '../system/traffic.ts'

/** The chance that a service has a pool small enough to fill, before any result, and how many results that is worth. */
const prior = { chance: 0.08, weight: 0.7 }
/** Requests in flight at which a small pool is as likely to be full as not. */
const fillingInFlight = 1.5

const fills = ({ inFlight }: Impact): number => inFlight ** 2 / (inFlight ** 2 + fillingInFlight ** 2)

/** No span shows a pool. Gives the chance that a leaf fills one on its way, by the services that have queued before. */
export function queueChances(
  puzzles: readonly PastPuzzle[],
  traffic: Traffic,
): (exposure: Exposure, impact: Impact) => number {
  const records = new Map<string, { tries: number; queued: number }>()
  for (const { leaves, ran = leaves, result, excluded } of puzzles)
    for (const [index, leaf] of ran.entries()) {
      if (excluded || result?.roles?.[index] !== 'cause') continue
      const exposure = exposureOf(traffic, leaf)
      const tries = fills(impactOf(leaf, exposure, traffic.windowMs))
      for (const service of exposure.path) {
        const record = getOrInsert(records, service, () => ({ tries: 0, queued: 0 }))
        record.tries += tries
        if (result.victims?.includes(service)) record.queued += tries
      }
    }
  return ({ path }, impact) => {
    const chances = path.slice(1).map((service) => {
      const { tries = 0, queued = 0 } = records.get(service) ?? {}
      return (queued + prior.chance * prior.weight) / (tries + prior.weight)
    })
    return fills(impact) * Math.max(0, ...chances)
  }
}
