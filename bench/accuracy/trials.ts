import { catalogOfModel } from '@stumper/sandbox'
import { insertsOf, type LeafTruth, type SystemModel, simulateWindow } from '@stumper/sandbox/simulator'
import {
  chaosTypes,
  type Family,
  familyOf,
  type Leaf,
  type Point,
  type Profiles,
  profileVersion,
  type Random,
  seededRandom,
} from '@stumper/shared'
import { buildProfile, collectorTables, collectorTelemetry, openEmbedded } from '@stumper/telemetry'

export interface Trial {
  system: string
  leaves: Leaf[]
  truth: LeafTruth[]
  profiles: Profiles
}

/** What aegisctl's resolver offers, less its extremes. Other parameters take their whole range. */
const usualRanges: Readonly<Record<string, readonly [number, number]>> = {
  latency: [20, 2000],
  jitter: [0, 10],
  delay_duration: [50, 5000],
  latency_duration: [50, 5000],
  cpu_worker: [1, 3],
  cpu_count: [1, 8],
  time_offset: [-600, 600],
  rate: [1, 1000],
  limit: [1000, 100_000],
  buffer: [1000, 100_000],
}

export function pick<Item>(items: readonly Item[], random: Random): Item {
  const item = items[Math.floor(random() * items.length)]
  if (item === undefined) throw new Error('There is nothing to pick from.')
  return item
}

function leafAt({ chaos_type, app, target }: Point, random: Random): Leaf {
  const params = Object.entries(chaosTypes[chaos_type].params).map(([name, param]) => {
    if (param.kind === 'choice') return [name, pick(param.choices, random)] as const
    const [min, max] = usualRanges[name] ?? [param.min, param.max]
    return [name, min + Math.floor(random() * (max - min + 1))] as const
  })
  return { chaos_type, app, target, params: Object.fromEntries(params) }
}

/** One fault in three is moved to another service, where its target is mostly cold: that supplies the no-ops. */
const movedShare = 1 / 3

/** A type at random, then a point of it at random, hot or cold. Nothing is spared but the entrance's own outage. */
export function drawLeaves(model: SystemModel, family: Family, count: number, seed: number): Leaf[] {
  const random = seededRandom(seed, model.system, family)
  const points = catalogOfModel(model).filter((point) => familyOf(point) === family)
  const types = [...new Set(points.map((point) => point.chaos_type))]
  const apps = model.workloads.map((workload) => workload.app).filter((app) => app !== model.loadGenerator)
  return Array.from({ length: types.length > 0 ? count : 0 }, () => {
    const type = pick(types, random)
    const point = pick(
      points.filter((one) => one.chaos_type === type),
      random,
    )
    return leafAt(random() < movedShare ? { ...point, app: pick(apps, random) } : point, random)
  })
}

const firstStartMs = Date.UTC(2026, 0, 1)
/** Timed-out requests leave spans after their window. */
const strideMs = 300_000
const trialsPerBaseline = 5

/** Simulates each batch of leaves, and profiles it with the live path's SQL. */
export async function* runTrials(
  model: SystemModel,
  batches: readonly Leaf[][],
  seed: number,
  spansPerWindow?: number,
  windowMs = 60_000,
): AsyncGenerator<Trial> {
  const database = 'trials'
  const telemetry = collectorTelemetry(await openEmbedded(), database)
  const namespace = `${model.system}0`
  let start_ms = firstStartMs
  async function observe(leaves: Leaf[]) {
    start_ms += strideMs
    const window = { start_ms, end_ms: start_ms + windowMs }
    const simulated = simulateWindow({ model, namespace, window, seed, leaves, spansPerWindow })
    // The collector's columns without its indexes and parts, which cost more than the profile of so small a window.
    for (const table of ['otel_traces', 'otel_logs', 'otel_metrics_gauge'])
      await telemetry.query(
        `CREATE OR REPLACE TABLE ${database}.${table} ENGINE = Memory EMPTY AS SELECT * FROM layout.${table}`,
      )
    for (const { query, data } of insertsOf([simulated], database)) await telemetry.query(`${query}\n${data}`)
    return { truth: simulated.truth, profile: await buildProfile(telemetry, { namespace, window }) }
  }
  try {
    for (const statement of [...collectorTables('layout'), `CREATE DATABASE IF NOT EXISTS ${database}`])
      await telemetry.query(statement)
    for (let first = 0; first < batches.length; first += trialsPerBaseline) {
      const { profile: normal } = await observe([])
      for (const leaves of batches.slice(first, first + trialsPerBaseline)) {
        const { truth, profile: abnormal } = await observe(leaves)
        yield {
          system: model.system,
          leaves,
          truth,
          profiles: { version: profileVersion, namespace, normal, abnormal },
        }
      }
    }
  } finally {
    await telemetry.close()
  }
}
