import { pointOfTarget } from '@stumper/aegis'
import { insertsOf, loadSystem, simulateWindow } from '@stumper/sandbox/simulator'
import { chaosTypes, type Leaf, type Point, type Profiles, seededRandom, type Windows } from '@stumper/shared'
import { buildProfiles, collectorTables, collectorTelemetry, openEmbedded } from '@stumper/telemetry'

export interface SimulatedPuzzle {
  leaves: Leaf[]
  windows: Windows
  profiles: Profiles
}

const windowMs = 60_000
const namespace = 'shop0'

/** Strong enough that most faults on a busy point are felt. */
function leafAt(point: Point): Leaf {
  const params = Object.entries(chaosTypes[point.chaos_type].params).filter(([, param]) => param.required)
  const setOne = ([name, param]: (typeof params)[number]) =>
    [
      name,
      param.kind === 'choice' ? (param.choices[0] ?? '') : Math.min(param.max, param.unit === '%' ? 60 : 800),
    ] as const
  return { ...point, params: Object.fromEntries(params.map(setOne)) }
}

/** Random faults on `shop`, each simulated and profiled as the sandbox and the verifier would. Every fifth is a batch. */
export async function simulatedPuzzles(count: number, spansPerWindow?: number): Promise<SimulatedPuzzle[]> {
  const model = await loadSystem({ system: 'shop' })
  const points = model.points
    .flatMap((row) => pointOfTarget(row.capability, row.target) ?? [])
    .filter(({ chaos_type }) => !chaosTypes[chaos_type].refusal)
  const random = seededRandom('simulated puzzles')
  const pick = (): Point[] => points.splice(Math.floor(random() * points.length), 1)
  const engine = await openEmbedded()
  const database = `puzzles_${process.hrtime.bigint()}`
  try {
    for (const statement of collectorTables(database)) await engine.query(statement)
    const puzzles: SimulatedPuzzle[] = []
    for (let index = 0; index < count; index++) {
      const leaves = [...pick(), ...(index % 5 === 4 ? pick() : [])].map(leafAt)
      const start_ms = Date.UTC(2020, 0, 1) + index * 3 * windowMs
      const windows = {
        normal: { start_ms, end_ms: start_ms + windowMs },
        abnormal: { start_ms: start_ms + windowMs, end_ms: start_ms + 2 * windowMs },
      }
      const run = { model, namespace, seed: 1, spansPerWindow }
      const simulated = [
        simulateWindow({ ...run, window: windows.normal }),
        simulateWindow({ ...run, window: windows.abnormal, leaves }),
      ]
      for (const { query, data } of insertsOf(simulated, database)) await engine.query(`${query}\n${data}`)
      puzzles.push({
        leaves,
        windows,
        profiles: await buildProfiles(collectorTelemetry(engine, database), { namespace, windows }),
      })
    }
    return puzzles
  } finally {
    await engine.close()
  }
}
