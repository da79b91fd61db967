import { chaosTypes, groupBy, nullableList, type Point } from '@stumper/shared'
import pLimit from 'p-limit'
import { z } from 'zod'
import { type Aegis, type QueryParams, withQuery } from './client.ts'
import { pointOfTarget, seedPointIdOf } from './points.ts'
import { epochMs } from './wire.ts'

export interface CatalogPoint extends Point {
  point_id: string
  /** The same for the points of one service that were imported under one instance and chart version. */
  import_id: number
  created_ms: number
  active: boolean
  /** Its id is the one that aegis computes from a spec which names it. */
  seed_match: boolean
}
type Slot = Pick<Point, 'app' | 'chaos_type'>

const rowSchema = z.object({
  id: z.string(),
  system_name: z.string(),
  service_id: z.number().nullish(),
  capability_name: z.string(),
  target: z.record(z.string(), z.unknown()),
  status: z.string(),
  created_at: epochMs,
})
export const catalogPageSchema = z.object({ total: z.number().default(0), points: nullableList(rowSchema) })
type CatalogPage = z.infer<typeof catalogPageSchema>
export type CatalogRow = z.infer<typeof rowSchema>

export function catalogPointsOf(rows: readonly CatalogRow[]): CatalogPoint[] {
  return rows.flatMap((row) => {
    const point = pointOfTarget(row.capability_name, row.target)
    if (!point) return []
    return {
      ...point,
      point_id: row.id,
      import_id: row.service_id ?? 0,
      created_ms: row.created_at,
      active: row.status === 'active',
      seed_match: seedPointIdOf(row.system_name, point) === row.id,
    }
  })
}

function readPage(aegis: Aegis, system: string, query: QueryParams, signal?: AbortSignal): Promise<CatalogPage> {
  return aegis.get(withQuery(`/v1beta/systems/${encodeURIComponent(system)}/points`, query), catalogPageSchema, signal)
}

/** Every active point, newest first. Rows of one import tie in the sort, so pages may skip some, which other page sizes find. */
export async function readCatalog(aegis: Aegis, system: string, signal?: AbortSignal): Promise<CatalogPoint[]> {
  const rows = new Map<string, CatalogRow>()
  let total = 1
  for (const limit of [500, 383, 251]) {
    for (let offset = 0; offset < total && rows.size < total; ) {
      const page = await readPage(aegis, system, { status: 'active', limit, offset }, signal)
      total = page.total
      for (const row of page.points) if (!rows.has(row.id)) rows.set(row.id, row)
      if (page.points.length === 0) break
      offset += page.points.length
    }
  }
  return catalogPointsOf([...rows.values()])
}

const filterOf = ({ app, chaos_type }: Slot): QueryParams => ({
  service: app,
  capability: chaosTypes[chaos_type].capability,
})

/** The very query from which aegis takes the point to inject, whatever target the spec names. */
export async function firstRow(
  aegis: Aegis,
  system: string,
  slot: Slot,
  signal?: AbortSignal,
): Promise<CatalogPoint | undefined> {
  const { points } = await readPage(aegis, system, { ...filterOf(slot), limit: 50 }, signal)
  return catalogPointsOf(points.slice(0, 1))[0]
}

/** Undefined when dispatch will fail on a retired point. Without a first row, the leaf runs as named or not at all. */
export async function pointThatRuns(
  aegis: Aegis,
  system: string,
  leaf: Point,
  signal?: AbortSignal,
): Promise<Point | undefined> {
  const first = await firstRow(aegis, system, leaf, signal)
  if (first && !first.active) return undefined
  const { chaos_type, app, target, point_id } = first ?? { ...leaf, point_id: seedPointIdOf(system, leaf) }
  return { chaos_type, app, target, point_id }
}

function bySlot(catalog: readonly CatalogPoint[]): [CatalogPoint, ...CatalogPoint[]][] {
  return [...groupBy(catalog, (point) => `${point.chaos_type} ${point.app}`).values()]
}

function hittableInSlot(points: readonly CatalogPoint[], first: CatalogPoint | undefined): CatalogPoint[] {
  return (first ? [first] : points.filter((point) => point.seed_match)).filter((point) => point.active)
}

/** The points that run as named, predicted from a catalog in aegis's order. */
export function hittablePoints(catalog: readonly CatalogPoint[]): CatalogPoint[] {
  const newest = new Map<string, CatalogPoint>()
  for (const point of catalog)
    if (point.created_ms > (newest.get(point.app)?.created_ms ?? Number.NEGATIVE_INFINITY)) newest.set(point.app, point)
  const isListed = (point: CatalogPoint): boolean => point.import_id === newest.get(point.app)?.import_id
  return bySlot(catalog).flatMap((points) => hittableInSlot(points, points.find(isListed)))
}

/** The same from aegis's own answers, which also know of re-imports, retired rows and the order of ties. */
export async function confirmedHittablePoints(
  aegis: Aegis,
  system: string,
  catalog: readonly CatalogPoint[],
  signal?: AbortSignal,
): Promise<CatalogPoint[]> {
  // The edge proxy limits nothing, but aegis's Go gateway allows all callers together 200 requests a second.
  const limit = pLimit(4)
  const confirm = async (points: [CatalogPoint, ...CatalogPoint[]]): Promise<CatalogPoint[]> =>
    hittableInSlot(points, await firstRow(aegis, system, points[0], signal))
  try {
    return (await Promise.all(bySlot(catalog).map((points) => limit(confirm, points)))).flat()
  } finally {
    limit.clearQueue()
  }
}
