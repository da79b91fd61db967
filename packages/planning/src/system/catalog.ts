import {
  type ChaosType,
  chaosTypes,
  groupBy,
  isLoadGenerator,
  type Leaf,
  type Point,
  pointKey,
  targetFields,
} from '@stumper/shared'

export interface CatalogEntry {
  point: Point
  /** aegis injects this very point when a spec names it, and not another one of its service. */
  reachable: boolean
}

/** A system's points by app and type, which is also how aegis looks them up. */
export interface Catalog {
  size: number
  /** The entrance, as far as the pairs of the network points tell. */
  entrance: string | undefined
  apps: ReadonlyMap<string, ReadonlyMap<ChaosType, readonly CatalogEntry[]>>
}

/** Of the apps that no other calls, the one from which the most can be reached. */
function entranceAmong(apps: Catalog['apps']): string | undefined {
  const callees = new Map<string, Set<string>>()
  for (const [app, types] of apps) {
    const pairs = [...types].flatMap(([type, entries]) => (chaosTypes[type].shape === 'net' ? entries : []))
    if (!isLoadGenerator(app))
      callees.set(app, new Set(pairs.flatMap(({ point }) => point.target.target_service ?? [])))
  }
  const called = new Set([...callees.values()].flatMap((names) => [...names]))
  const reach = (app: string): number => {
    const reached = new Set([app])
    for (const caller of reached) for (const callee of callees.get(caller) ?? []) reached.add(callee)
    return reached.size
  }
  const roots = [...callees.keys()].filter((app) => !called.has(app)).map((app) => ({ app, reach: reach(app) }))
  return roots.sort((a, b) => b.reach - a.reach).find((root) => root.reach > 1)?.app
}

export function catalogOf(entries: readonly CatalogEntry[]): Catalog {
  const byApp = groupBy(entries, ({ point }) => point.app)
  const apps = new Map([...byApp].map(([app, own]) => [app, groupBy(own, ({ point }) => point.chaos_type)]))
  return { size: entries.length, entrance: entranceAmong(apps), apps }
}

export function entriesLike(catalog: Catalog, point: Point): readonly CatalogEntry[] {
  return catalog.apps.get(point.app)?.get(point.chaos_type) ?? []
}

/** The catalog's entry for a point, a reachable one first. A target field that the point leaves out matches any. */
export function entryOf(catalog: Catalog, point: Point): CatalogEntry | undefined {
  const named = targetFields[chaosTypes[point.chaos_type].shape].filter((field) => point.target[field] !== undefined)
  const matches = entriesLike(catalog, point).filter((entry) =>
    named.every((field) => entry.point.target[field] === point.target[field]),
  )
  return matches.find((entry) => entry.reachable) ?? matches[0]
}

/** A leaf with the fields that it leaves out filled in from its point in the catalog. */
export function completed(leaf: Leaf, catalog: Catalog | undefined): Leaf {
  return { ...leaf, ...(catalog && entryOf(catalog, leaf)?.point) }
}

/** A pair must have been seen in the traffic, and a table must be known to be hot. */
export function needsTraffic(point: Point): boolean {
  const { shape } = chaosTypes[point.chaos_type]
  return shape === 'net' || shape === 'db'
}

export function entriesOf(catalog: Catalog): CatalogEntry[] {
  return [...catalog.apps.values()].flatMap((types) => [...types.values()].flat())
}

/** The place alone. Faults of different types at one site meet the same traffic. */
export function siteKey(point: Point): string {
  return pointKey(point).slice(point.chaos_type.length + 1)
}

/** An entry for each of `points`, of which aegis will really hit those in `hittable`. */
export function entriesWithin(points: readonly Point[], hittable: readonly Point[]): CatalogEntry[] {
  const reachable = new Set(hittable.map((point) => point.point_id))
  return points.map(({ chaos_type, app, target, point_id }) => ({
    point: { chaos_type, app, target, point_id },
    reachable: reachable.has(point_id),
  }))
}

export function catalogWithin(points: readonly Point[], hittable: readonly Point[]): Catalog {
  return catalogOf(entriesWithin(points, hittable))
}
