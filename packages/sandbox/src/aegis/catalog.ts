import {
  type CatalogPoint,
  type CatalogRow,
  catalogPointsOf,
  pointIdOf,
  pointOfTarget,
  seedPointIdOf,
} from '@stumper/aegis'
import { chaosTypes, type Leaf } from '@stumper/shared'
import type { SystemModel } from '../simulator/index.ts'

export type ServedPoint = CatalogRow & { service_name: string }
export interface PointFilter {
  service?: string
  capability?: string
  status?: string
}

const firstImportMs = Date.UTC(2019, 11, 1)

/** A system's points as aegis's chaos service holds them. */
export class PointStore {
  /** Newest import first. Rows of one import tie, and keep the manifest's order. */
  readonly rows: ServedPoint[]
  readonly #system: string
  readonly #byId = new Map<string, ServedPoint>()
  readonly #newestImport = new Map<string, ServedPoint[]>()

  constructor({ system, points }: Pick<SystemModel, 'system' | 'points'>) {
    this.#system = system
    const imports = new Map<string, { id: number; rows: ServedPoint[] }>()
    for (const point of points) {
      const key = `${point.service}/${point.instance}/${point.chart_version}`
      const imported = imports.get(key) ?? { id: imports.size + 1, rows: [] }
      if (!imports.has(key)) this.#newestImport.set(point.service, imported.rows)
      imports.set(key, imported)
      const row: ServedPoint = {
        id: pointIdOf({ system, ...point }),
        system_name: system,
        service_id: imported.id,
        service_name: point.service,
        capability_name: point.capability,
        target: point.target,
        status: 'active',
        created_at: firstImportMs + imported.id * 1000,
      }
      if (this.#byId.has(row.id)) continue
      this.#byId.set(row.id, row)
      imported.rows.push(row)
    }
    this.rows = [...imports.values()].reverse().flatMap(({ rows }) => rows)
  }

  list({ service, capability, status }: PointFilter): ServedPoint[] {
    const rows = service ? (this.#newestImport.get(service) ?? []) : this.rows
    return rows.filter(
      (row) => (!capability || row.capability_name === capability) && (!status || row.status === status),
    )
  }

  /** The first row for the service and capability, whatever the leaf names; without one, an exact seed point. */
  dispatched(leaf: Leaf): Leaf | null {
    const [first] = this.list({ service: leaf.app, capability: chaosTypes[leaf.chaos_type].capability })
    const row = first ?? this.#byId.get(seedPointIdOf(this.#system, leaf))
    const point = row && pointOfTarget(row.capability_name, row.target)
    return point ? { ...point, point_id: row.id, params: leaf.params } : null
  }
}

/** What `readCatalog` would read from a sandbox on this system. */
export function catalogOfModel(model: SystemModel): CatalogPoint[] {
  return catalogPointsOf(new PointStore(model).rows)
}
