import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Aegis, aegisSettings, downloadDatapack } from '@stumper/aegis'
import { BadInput, type Ending, namespaceOf, type Profiles, type Puzzle, type Windows } from '@stumper/shared'
import { z } from 'zod'
import { clickHouseSettings, connectClickHouse } from './clickhouse.ts'
import { openDatapack } from './datapack/datapack.ts'
import { filesRead } from './datapack/files.ts'
import { type Embedded, openEmbedded } from './embedded.ts'
import { withExamples } from './examples.ts'
import { hasArrived } from './freshness.ts'
import { buildProfiles } from './profiles.ts'
import type { Telemetry } from './sql-source.ts'

export const sourceSettings = z.object({ ...clickHouseSettings.shape, ...aegisSettings.shape })
export type SourceSettings = z.infer<typeof sourceSettings>

export type SourceName = 'clickhouse' | 'datapack'

/** One puzzle's telemetry, wherever it is kept. */
export interface PuzzleTelemetry {
  telemetry: Telemetry
  namespace: string
  windows: Windows
  close(): Promise<void>
}

const onlyAegisKeeps =
  'Only aegis keeps datapacks. For other puzzles use --source clickhouse, or run stumper grade on the datapacks of an export.'

/** ClickHouse and aegis, as far as they are set up. Neither is contacted until it is asked for something. */
export class TelemetrySources {
  readonly clickHouse: Telemetry | undefined
  readonly aegis: Aegis | undefined
  #engine: Promise<Embedded> | undefined

  constructor(settings: SourceSettings, warn?: (message: string) => void) {
    this.aegis = settings.AEGIS_SERVER ? new Aegis(settings, warn) : undefined
    this.clickHouse = settings.CLICKHOUSE_URL ? connectClickHouse(settings) : undefined
  }

  require(source?: SourceName): void {
    if (source === 'clickhouse' && !this.clickHouse) throw new BadInput('CLICKHOUSE_URL is not set.')
    if (source === 'datapack' && !this.aegis) throw new BadInput(`AEGIS_SERVER is not set. ${onlyAegisKeeps}`)
    if (!this.clickHouse && !this.aegis)
      throw new BadInput("There is no telemetry to read. Set CLICKHOUSE_URL, or AEGIS_SERVER for aegis's datapacks.")
  }

  /** Without `source`: ClickHouse while it still has the puzzle's spans, and then the datapack. */
  async open(puzzle: Puzzle, source: SourceName | undefined, signal?: AbortSignal): Promise<PuzzleTelemetry> {
    this.require(source)
    const { windows, datapack } = puzzle.ending ?? {}
    const namespace = namespaceOf(puzzle)
    const telemetry = this.clickHouse
    if (!telemetry || source === 'datapack') return this.#download(datapack, signal)
    if (!namespace || !windows) throw new BadInput('The puzzle has no namespace or no windows on record.')
    if (source === 'clickhouse' || (await hasArrived(telemetry, { namespace, window: windows.normal }, signal)))
      return { telemetry, namespace, windows, close: async () => {} }
    if (this.aegis && datapack?.built) return this.#download(datapack, signal)
    throw new BadInput("ClickHouse has no spans from the puzzle's windows, and no datapack of it is at hand.")
  }

  async profiles(puzzle: Puzzle, source: SourceName | undefined, signal?: AbortSignal): Promise<Profiles> {
    const opened = await this.open(puzzle, source, signal)
    return buildProfiles(opened.telemetry, opened, signal)
      .then((profiles) => withExamples(opened.telemetry, profiles, signal))
      .finally(() => opened.close())
  }

  async #download(datapack: Ending['datapack'] | undefined, signal?: AbortSignal): Promise<PuzzleTelemetry> {
    if (!this.aegis || !datapack?.built)
      throw new BadInput(`aegis built no datapack for the puzzle.${this.clickHouse ? ` ${onlyAegisKeeps}` : ''}`)
    const folder = await mkdtemp(join(tmpdir(), 'stumper-download-'))
    const remove = (): Promise<void> => rm(folder, { recursive: true, force: true })
    try {
      await downloadDatapack(this.aegis, datapack.id, folder, { signal, only: (path) => filesRead.includes(path) })
      this.#engine ??= openEmbedded()
      const pack = await openDatapack(folder, await this.#engine)
      // An opponent may run next, on this machine, and this file names the fault.
      await rm(join(folder, 'injection.json'), { force: true })
      return { ...pack, close: () => pack.close().finally(remove) }
    } catch (error) {
      await remove()
      throw error
    }
  }

  async close(): Promise<void> {
    const [engine] = await Promise.allSettled([this.#engine])
    await Promise.all([
      this.clickHouse?.close(),
      this.aegis?.close(),
      engine.status === 'fulfilled' && engine.value?.close(),
    ])
  }
}
