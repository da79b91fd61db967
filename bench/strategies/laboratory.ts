import { hittablePoints } from '@stumper/aegis'
import { gradePuzzle, verify } from '@stumper/analysis'
import { type Catalog, catalogWithin } from '@stumper/planning'
import { catalogOfModel } from '@stumper/sandbox'
import {
  collectorTables,
  insertsOf,
  loadSystem,
  type SystemModel,
  type SystemSource,
  simulateWindow,
} from '@stumper/sandbox/simulator'
import { type Grade, type Leaf, type Profile, profileVersion } from '@stumper/shared'
import { buildProfiles, collectorTelemetry, openEmbedded, type Telemetry } from '@stumper/telemetry'

/** One window to simulate. `draw` seeds its traffic, and no leaves make it a normal one. */
export interface Specimen {
  draw: string
  leaves: readonly Leaf[]
}

const windowMs = 60_000
const firstWindowMs = Date.UTC(2026, 0, 1)

/** The simulator, the profile SQL and the analysis in one process, with no platform between them. */
export class Laboratory {
  readonly model: SystemModel
  /** As the planner would read it from aegis. */
  readonly catalog: Catalog
  readonly #telemetry: Telemetry

  private constructor(model: SystemModel, telemetry: Telemetry) {
    const points = catalogOfModel(model)
    this.model = model
    this.catalog = catalogWithin(points, hittablePoints(points))
    this.#telemetry = telemetry
  }

  static async open(source: SystemSource): Promise<Laboratory> {
    const model = await loadSystem(source)
    const telemetry = collectorTelemetry(await openEmbedded(), source.system.replaceAll('-', '_'))
    // The tables hold two windows at a time, so they need neither indexes nor a disk.
    for (const table of collectorTables(telemetry.database))
      await telemetry.query(
        table.replace(/,\s*INDEX [\s\S]*GRANULARITY 1/, '').replace(/ENGINE = MergeTree[\s\S]*/, 'ENGINE = Memory'),
      )
    return new Laboratory(model, telemetry)
  }

  close(): Promise<void> {
    return this.#telemetry.close()
  }

  /** The profile query takes two windows at once, so they are profiled in pairs. */
  async profiles(specimens: readonly Specimen[]): Promise<Profile[]> {
    const telemetry = this.#telemetry
    const namespace = `${this.model.system}0`
    const windowAt = (place: number) => ({
      start_ms: firstWindowMs + 5 * windowMs * place,
      end_ms: firstWindowMs + 5 * windowMs * place + windowMs,
    })
    const profiles: Profile[] = []
    while (profiles.length < specimens.length) {
      const pair = specimens.slice(profiles.length, profiles.length + 2)
      const windows = pair.map(({ draw, leaves }, place) =>
        simulateWindow({ model: this.model, namespace, window: windowAt(place), seed: draw, leaves: [...leaves] }),
      )
      for (const { query, data } of insertsOf(windows, telemetry.database)) await telemetry.query(`${query}\n${data}`)
      const { normal, abnormal } = await buildProfiles(telemetry, {
        namespace,
        windows: { normal: windowAt(0), abnormal: windowAt(1) },
      })
      for (const table of [telemetry.spanTable, telemetry.gaugeTable]) await telemetry.query(`TRUNCATE TABLE ${table}`)
      profiles.push(...[normal, abnormal].slice(0, pair.length))
    }
    return profiles
  }

  normalWindows(seed: number, count: number): Promise<Profile[]> {
    return this.profiles(Array.from({ length: count }, (_, index) => ({ draw: `${seed} normal ${index}`, leaves: [] })))
  }

  grade(leaves: readonly Leaf[], normal: Profile, abnormal: Profile): Grade {
    const { system } = this.model
    const input = {
      system,
      leaves,
      profiles: { version: profileVersion, namespace: `${system}0`, normal, abnormal } as const,
    }
    return gradePuzzle({ ...input, verification: verify(input) })
  }
}
