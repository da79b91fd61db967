import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import { gunzipSync, gzipSync } from 'node:zlib'
import { hittablePoints } from '@stumper/aegis'
import { grade, verify } from '@stumper/analysis'
import { type Catalog, catalogWithin } from '@stumper/planning'
import { catalogOfModel } from '@stumper/sandbox'
import {
  insertsOf,
  loadSystem,
  type SimulatedWindow,
  type SystemModel,
  type SystemSource,
  simulateWindow,
} from '@stumper/sandbox/simulator'
import { type Grade, type Leaf, type Profile, profileVersion } from '@stumper/shared'
import { buildProfiles, collectorTables, collectorTelemetry, openEmbedded, type Telemetry } from '@stumper/telemetry'

/** One window to simulate. `draw` seeds its traffic, and no leaves make it a normal one. */
export interface Specimen {
  draw: string
  leaves: readonly Leaf[]
}

/** Profiles by the digest of their telemetry, and that digest by the digest of each specimen. */
interface Shelf {
  has(digest: string): boolean
  get(digest: string): Buffer | undefined
  set(digest: string, content: Buffer): unknown
}

export function shelfIn(folder: string): Shelf {
  mkdirSync(folder, { recursive: true })
  return {
    has: (digest) => existsSync(join(folder, digest)),
    get: (digest) => gunzipSync(readFileSync(join(folder, digest))),
    set(digest, content) {
      const draft = join(folder, `draft-${process.pid}`)
      writeFileSync(draft, gzipSync(content, { level: 1 }))
      renameSync(draft, join(folder, digest))
    },
  }
}

const window = { start_ms: Date.UTC(2026, 0, 1), end_ms: Date.UTC(2026, 0, 1, 0, 1) }
const gapMs = 300_000

const digestOf = (texts: readonly string[]): string =>
  texts.reduce((hash, text) => hash.update(text), createHash('sha1')).digest('hex')

/** One of aegis's own systems, from the reference data beside the project. */
export function realSystem(system: string): SystemSource {
  const data = join(import.meta.dirname, '../../../shared/data/aegis')
  return { system, catalogDir: join(data, 'catalog', system), observedFile: join(data, 'observed', `${system}.json`) }
}

/** The simulator, the profile SQL and the analysis in one process, with no platform between them. */
export class Laboratory {
  readonly model: SystemModel
  /** As the planner would read it from aegis. */
  readonly catalog: Catalog
  readonly #telemetry: Telemetry
  readonly #profiled: Shelf

  private constructor(model: SystemModel, telemetry: Telemetry, shelf: Shelf) {
    this.#profiled = shelf
    const points = catalogOfModel(model)
    this.model = model
    this.catalog = catalogWithin(points, hittablePoints(points))
    this.#telemetry = telemetry
  }

  static async open(source: SystemSource, shelf: Shelf = new Map<string, Buffer>()): Promise<Laboratory> {
    const model = await loadSystem(source)
    const telemetry = collectorTelemetry(await openEmbedded(), source.system.replaceAll('-', '_'))
    // The tables hold two windows at a time, so they need neither indexes nor a disk.
    for (const table of collectorTables(telemetry.database, 'Memory')) await telemetry.query(table)
    return new Laboratory(model, telemetry, shelf)
  }

  close(): Promise<void> {
    return this.#telemetry.close()
  }

  /** The profile query takes two windows at once, so the second is moved to a later time. */
  async #profilePair(first: SimulatedWindow, second: SimulatedWindow | undefined): Promise<Profile[]> {
    const telemetry = this.#telemetry
    const later = second && {
      ...second,
      spans: second.spans.map((span) => ({ ...span, startMs: span.startMs + gapMs })),
      logs: second.logs.map((line) => ({ ...line, timeMs: line.timeMs + gapMs })),
      gauges: second.gauges.map((gauge) => ({ ...gauge, timeMs: gauge.timeMs + gapMs })),
    }
    for (const { query, data } of insertsOf(later ? [first, later] : [first], telemetry.database))
      await telemetry.query(`${query}\n${data}`)
    const abnormal = { start_ms: window.start_ms + gapMs, end_ms: window.end_ms + gapMs }
    const pair = await buildProfiles(telemetry, { namespace: first.namespace, windows: { normal: window, abnormal } })
    for (const table of [telemetry.spanTable, telemetry.logTable, telemetry.gaugeTable])
      await telemetry.query(`TRUNCATE TABLE ${table}`)
    return [pair.normal, pair.abnormal]
  }

  /** Faults that change nothing leave the very same telemetry, and that is profiled only once. */
  async profiles(specimens: readonly Specimen[]): Promise<Profile[]> {
    const { model } = this
    const unseen = new Map<string, SimulatedWindow>()
    const digests = specimens.map(({ draw, leaves }) => {
      const specimen = digestOf([model.system, draw, JSON.stringify(leaves)])
      const known = this.#profiled.has(specimen) && `${this.#profiled.get(specimen)}`
      if (known && this.#profiled.has(known)) return known
      const simulated = simulateWindow({
        model,
        namespace: `${model.system}0`,
        window,
        seed: draw,
        leaves: [...leaves],
      })
      const digest = digestOf(insertsOf([simulated]).map(({ data }) => data))
      this.#profiled.set(specimen, Buffer.from(digest))
      if (!this.#profiled.has(digest)) unseen.set(digest, simulated)
      return digest
    })
    const waiting = [...unseen]
    for (let [first, second] = waiting.splice(0, 2); first; [first, second] = waiting.splice(0, 2)) {
      const [one, other] = await this.#profilePair(first[1], second?.[1])
      this.#profiled.set(first[0], serialize(one))
      if (second) this.#profiled.set(second[0], serialize(other))
    }
    return digests.map((digest): Profile => deserialize(this.#profiled.get(digest) ?? Buffer.alloc(0)))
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
    return grade({ ...input, verification: verify(input) })
  }
}
