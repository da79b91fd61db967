import { type Family, families, familyOf, type Point, type Random } from '@stumper/shared'
import { trapFilterOf } from '../rules/refusals.ts'
import { type CatalogEntry, entriesOf, needsTraffic } from '../system/catalog.ts'
import { exposureOf } from '../system/exposure.ts'
import { cpuBudgetOf, knownEntranceOf, type SystemFacts } from '../system/system-facts.ts'
import { chanceOfUse, expectedAxesOf, scoreOf } from './axes.ts'
import { type Candidate, candidateOf, prospectOf } from './candidate.ts'
import { faultPriors } from './fault-priors.ts'

/** Every service and type keeps this many points, so that whatever is learned about either finds a point to act on. */
const pointsPerGroup = 3

function bestOf(entries: readonly CatalogEntry[], merit: (entry: CatalogEntry) => number): Point[] {
  const best: { point: Point; merit: number }[] = []
  for (const entry of entries) {
    const value = merit(entry)
    if (value <= (best[pointsPerGroup - 1]?.merit ?? 0)) continue
    const place = best.findIndex((other) => other.merit < value)
    best.splice(place < 0 ? best.length : place, 0, { point: entry.point, merit: value })
  }
  return best.slice(0, pointsPerGroup).map(({ point }) => point)
}

/**
 * Sifts the whole catalog through the traps, keeps the most promising points of each service and type, and sizes
 * them. `standing` scales a point's promise by what has happened there; chance lets the others have their turn.
 */
export function shortlistOf(
  facts: SystemFacts,
  random: Random,
  standing: (point: Point) => number = () => 1,
): Candidate[] {
  const { catalog, traffic, steering } = facts
  const filter = trapFilterOf(facts)
  const entrance = knownEntranceOf(facts)
  const merit = (entry: CatalogEntry): number => {
    const { point } = entry
    if (!traffic && needsTraffic(point)) return 0
    const exposure = traffic && exposureOf(traffic, point)
    if (exposure?.sighting === 'cold' || !filter.passesPoint({ point, entry, exposure })) return 0
    const promise = scoreOf(expectedAxesOf(point, exposure, entrance)) * chanceOfUse(point, exposure)
    const preferred = steering?.prefer.some((line) => line.matches(point)) ? 100 : 1
    return promise * preferred * standing(point) * (0.25 + random())
  }
  const candidates: Candidate[] = []
  for (const types of catalog.apps.values())
    for (const point of [...types.values()].flatMap((entries) => bestOf(entries, merit))) {
      const prospect = prospectOf(point, facts)
      const sizes = faultPriors[point.chaos_type].sizes({
        exposure: prospect.exposure,
        cpu: cpuBudgetOf(facts, point.app),
        timeoutMs: prospect.findings?.guards.timeout?.timeoutMs,
      })
      const sized = sizes.map((params) => candidateOf({ ...point, params }, facts, prospect))
      for (const [index, candidate] of sized.entries())
        if (sized.findIndex(({ key }) => key === candidate.key) === index && filter.passesLeaf(candidate.leaf))
          candidates.push(candidate)
    }
  return candidates
}

/** The families that only wait for the pool's first traffic. */
export function familiesAwaitingTraffic(facts: SystemFacts): Family[] {
  if (facts.traffic) return []
  const filter = trapFilterOf(facts)
  const waiting = entriesOf(facts.catalog).filter(
    (entry) => needsTraffic(entry.point) && filter.passesPoint({ point: entry.point, entry, exposure: undefined }),
  )
  return families.filter((family) => waiting.some(({ point }) => familyOf(point) === family))
}

/** The families that have a candidate which passes every rule, now or once there is traffic. */
export function availableFamilies(facts: SystemFacts): Family[] {
  const found = new Set([...shortlistOf(facts, () => 0).map(({ family }) => family), ...familiesAwaitingTraffic(facts)])
  return families.filter((family) => found.has(family))
}
