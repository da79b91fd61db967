import { BadInput, messageOf, type Profile, type Profiles, type Window } from '@stumper/shared'
import { type Embedded, openEmbedded } from '../embedded.ts'
import { buildProfiles } from '../profiles.ts'
import type { SqlSource, Telemetry } from '../sql-source.ts'
import { type Claim, readClaim } from './claim.ts'
import { gatherFiles, type PackFiles } from './files.ts'
import { tablesOf } from './tables.ts'

export interface Datapack extends Claim {
  telemetry: Telemetry
  /** Removes what was unpacked. The engine stays open. */
  close(): Promise<void>
}

async function telemetryOf(engine: SqlSource, files: PackFiles): Promise<Telemetry> {
  const query: SqlSource['query'] = (sql, params, signal) =>
    engine.query(sql, params, signal).catch((error: unknown) => {
      signal?.throwIfAborted()
      const whole = error instanceof Error ? messageOf(error.cause) : ''
      const name = /\w+\.parquet(?=\))/.exec(whole)?.[0] ?? 'Its telemetry'
      throw new BadInput(`${name} cannot be read: ${messageOf(error).replaceAll(`${files.folder}/`, '')}.`, {
        cause: error,
      })
    })
  return { ...(await tablesOf(engine, files)), query, close: files.remove }
}

/** Opens a folder or a zip. A failure is a BadInput that names the file within the pack, and the cause. */
export async function openDatapack(path: string, engine: SqlSource): Promise<Datapack> {
  const files = await gatherFiles(path)
  try {
    return { ...(await readClaim(files)), telemetry: await telemetryOf(engine, files), close: files.remove }
  } catch (error) {
    await files.remove()
    throw error
  }
}

/** aegis builds a pack once spans reach this close to the window's end, which after a kill is before the end. */
const earlyBuildMs = 30_000
const leastCutMs = 5000

/** The part of the window that the pack holds, if it was built early. A longer silence is left for the verdict to name. */
export function collectedWindow(window: Window, end_ms: number): Window | undefined {
  const cutMs = window.end_ms - end_ms
  const isEarly = cutMs >= leastCutMs && cutMs <= earlyBuildMs && end_ms - window.start_ms >= earlyBuildMs
  return isEarly ? { ...window, end_ms } : undefined
}

function endOfSpans({ window, bucket_ms, services }: Profile): number {
  const buckets = Math.max(0, ...services.map(({ spans }) => spans.findLastIndex((count) => count > 0) + 1))
  return window.start_ms + buckets * bucket_ms
}

const profilesKept = 16

/** Profiles datapacks on one embedded ClickHouse. Packs that link to the same telemetry are read once. */
export class DatapackReader {
  #engine: Promise<Embedded> | undefined
  readonly #recent = new Map<string, Profiles>()

  async read(path: string, signal?: AbortSignal): Promise<Claim & { profiles: Profiles }> {
    const files = await gatherFiles(path)
    try {
      const claim = await readClaim(files)
      const parquet = [...files.identities].filter(([name]) => name.endsWith('.parquet'))
      const key = JSON.stringify([claim.namespace, claim.windows, parquet])
      const profiles = this.#recent.get(key) ?? (await this.#profile(files, claim, signal))
      this.#recent.set(key, profiles)
      for (const old of [...this.#recent.keys()].slice(0, -profilesKept)) this.#recent.delete(old)
      return { ...claim, profiles }
    } finally {
      await files.remove()
    }
  }

  async #profile(files: PackFiles, claim: Claim, signal?: AbortSignal): Promise<Profiles> {
    this.#engine ??= openEmbedded()
    const telemetry = await telemetryOf(await this.#engine, files)
    const profiles = await buildProfiles(telemetry, claim, signal)
    const abnormal = collectedWindow(profiles.abnormal.window, endOfSpans(profiles.abnormal))
    return abnormal ? buildProfiles(telemetry, { ...claim, windows: { ...claim.windows, abnormal } }, signal) : profiles
  }

  async close(): Promise<void> {
    const [opened] = await Promise.allSettled([this.#engine])
    if (opened.status === 'fulfilled') await opened.value?.close()
  }
}
