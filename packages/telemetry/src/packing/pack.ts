import { randomBytes } from 'node:crypto'
import { createReadStream, existsSync, readdirSync, statSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { withCleanups } from '@stumper/runtime'
import { BadInput, type Leaf, type Windows, windowsOverlap } from '@stumper/shared'
import type { ClickHouse } from '../clickhouse.ts'
import { writeDatapack } from '../datapack/write.ts'
import { type Embedded, openEmbedded } from '../embedded.ts'
import { collectorTables } from '../exporter-tables.ts'
import { collectorTelemetry } from '../sql-source.ts'
import { rawRows } from './raw-file.ts'
import { injectTimeMs, isRcaEvalCase } from './rcaeval.ts'
import { RowFiles } from './row-files.ts'

export { isRawTelemetry, rawRows } from './raw-file.ts'

export interface PackRequest {
  paths: readonly string[]
  /** An RCAEval case needs none. */
  windows: Windows | undefined
  leaves: readonly Leaf[]
  folder: string
  namespace?: string | undefined
  signal?: AbortSignal
}

export interface Packed {
  namespace: string
  windows: Windows
  spans: { normal: number; abnormal: number }
  logs: number
  gauges: number
}

/** How far an RCAEval case is read on each side of its fault. */
const caseWindowMs = 300_000

async function windowsOfCase([path = '', ...others]: readonly string[]): Promise<Windows> {
  if (others.length > 0 || !isRcaEvalCase(path))
    throw new BadInput('Give both windows, as in --normal 1700000000..1700000060 --abnormal 1700000060..1700000120.')
  const at = await injectTimeMs(path)
  return { normal: { start_ms: at - caseWindowMs, end_ms: at }, abnormal: { start_ms: at, end_ms: at + caseWindowMs } }
}

/** Sorting spills to the disk, rows pass in small blocks, and no file is mapped, so that memory hardly grows with the input. */
const streaming = `max_bytes_before_external_sort = ${32 * 2 ** 20}, max_bytes_ratio_before_external_sort = 0, max_threads = 1,
  max_block_size = 4096, output_format_parquet_row_group_size = 16384, output_format_parquet_parallel_encoding = 0,
  min_insert_block_size_rows = 4096, min_insert_block_size_bytes = ${4 * 2 ** 20}, max_insert_block_size = 4096,
  input_format_parallel_parsing = 0, storage_file_read_method = 'pread'`

async function loaded(engine: Embedded, database: string, files: RowFiles, scratch: string): Promise<ClickHouse> {
  // The tables are read once, so indexes and merges would only cost time and memory.
  for (const statement of collectorTables(database, 'StripeLog')) await engine.query(statement)
  for (const table of files.counts.keys())
    await engine.query(
      `INSERT INTO ${database}.${table} SETTINGS ${streaming} SELECT * FROM file({rows:String}, 'JSONEachRow')
        SETTINGS use_structure_from_insertion_table_in_table_functions = 1, ${streaming}`,
      { rows: files.pathOf(table) },
    )
  return {
    ...collectorTelemetry(engine, database),
    database,
    async *stream(sql, params, signal) {
      const target = join(scratch, 'table.parquet')
      const select = sql.replace(/FORMAT Parquet$/, `, ${streaming}, engine_file_truncate_on_insert = 1`)
      await engine.query(
        `INSERT INTO FUNCTION file({target:String}, 'Parquet') ${select}`,
        { ...params, target },
        signal,
      )
      yield* createReadStream(target)
    },
  }
}

function refuseEmpty({ spans, spanTimes }: RowFiles): void {
  if (spans.normal > 0 && spans.abnormal > 0) return
  if (spanTimes.end_ms === 0) throw new BadInput('The files hold no spans, or none of that namespace.')
  const time = (ms: number): string => `${new Date(ms).toISOString()} (${Math.floor(ms / 1000)})`
  throw new BadInput(
    `No span starts in the ${spans.normal > 0 ? 'abnormal' : 'normal'} window. The spans run from ${time(spanTimes.start_ms)} to ${time(spanTimes.end_ms)}.`,
  )
}

/** Makes a datapack, in a folder that is new or empty, from files of raw telemetry. */
export async function packTelemetry({ paths, leaves, folder, signal, ...request }: PackRequest): Promise<Packed> {
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0))
    throw new BadInput(`${folder} exists and is no empty folder. Choose another --out.`)
  const windows = request.windows ?? (await windowsOfCase(paths))
  if (windowsOverlap(windows.normal, windows.abnormal)) throw new BadInput('The two windows overlap.')
  return withCleanups(async (defer) => {
    const scratch = await mkdtemp(join(tmpdir(), 'stumper-packing-'))
    defer(() => rm(scratch, { recursive: true, force: true }))
    const files = new RowFiles(scratch, windows, request.namespace)
    for (const path of paths)
      for await (const rows of rawRows(path)) {
        signal?.throwIfAborted()
        await files.add(rows)
      }
    await files.flush()
    refuseEmpty(files)
    if (!request.windows) {
      windows.normal.start_ms = Math.max(windows.normal.start_ms, files.spanTimes.start_ms)
      windows.abnormal.end_ms = Math.min(windows.abnormal.end_ms, files.spanTimes.end_ms)
    }
    const engine = await openEmbedded()
    defer(() => engine.close())
    const database = `packing_${randomBytes(8).toString('hex')}`
    defer(() => engine.query(`DROP DATABASE IF EXISTS ${database} SYNC`))
    const { namespace, spans, counts } = files
    const subject = { system: namespace.replace(/\d+$/, ''), namespace, windows, leaves }
    await writeDatapack(await loaded(engine, database, files, scratch), subject, folder, signal)
    return {
      namespace,
      windows,
      spans,
      logs: counts.get('otel_logs') ?? 0,
      gauges: counts.get('otel_metrics_gauge') ?? 0,
    }
  })
}
