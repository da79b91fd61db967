import { copyFile, mkdtemp, readdir, readFile, rm, symlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Windows } from '@stumper/shared'
import { z } from 'zod'
import { quoted, type SqlParams, type SqlSource } from '../sql-source.ts'
import { envSchema, windowsOfEnv } from './claim.ts'
import { parseJsonFile } from './json-file.ts'

/** Any other file stays on the answers' side: aegis's own results, resources and labels can all name the fault. */
const telemetryFile = /^(ab)?normal_(traces|trace_id_ts|logs|metrics(_sum|_histogram)?)\.parquet$/

const columnsSchema = z.array(z.object({ name: z.string(), type: z.string() }))
export type Column = z.infer<typeof columnsSchema>[number]

export const cellOf = ({ name }: Column): string => `rows.${quoted(name, '`')}`
export const isTime = ({ type }: Column): boolean => /^(Nullable\()?DateTime/.test(type)
export const isAttributes = ({ name, type }: Column): boolean =>
  name.endsWith('Attributes') && /^(Nullable\()?String/.test(type)
export const attributesOf = (column: Column): string =>
  `JSONExtract(ifNull(${cellOf(column)}, '{}'), 'Map(String, String)')`

/** A time, later by the parameter `shift_ms`. */
export const shifted = (column: Column): string =>
  `CAST(addMilliseconds(toDateTime64(${cellOf(column)}, 9), {shift_ms:Int64}), ${quoted(column.type, "'")})`

/** One Parquet file of a datapack. In SQL its rows go by the name `rows`. */
export interface PackTable {
  columns: Column[]
  select(what: string, rest?: string, params?: SqlParams): Promise<unknown[]>
  /** Writes a copy that has `value` for each column, and the rows that meet `where`. */
  copyTo(path: string, value: (column: Column) => string, where: string, params: SqlParams): Promise<void>
}

export async function withTable<Result>(
  engine: SqlSource,
  path: string,
  work: (table: PackTable) => Promise<Result>,
): Promise<Result> {
  // ClickHouse would read `*` or `{` in a user's path as a pattern.
  const folder = await mkdtemp(join(tmpdir(), 'stumper-table-'))
  const files = { source: join(folder, 'in.parquet'), target: join(folder, 'out.parquet') }
  const source = "file({source:String}, 'Parquet')"
  try {
    await symlink(resolve(path), files.source)
    const columns = columnsSchema.parse(await engine.query(`DESCRIBE ${source}`, files))
    return await work({
      columns,
      select: (what, rest = '', params = {}) =>
        engine.query(`SELECT ${what} FROM ${source} AS rows ${rest}`, { ...params, ...files }),
      copyTo: async (to, value, where, params) => {
        const select = columns.map((column) => `${value(column)} AS ${quoted(column.name, '`')}`).join(', ')
        await engine.query(
          `INSERT INTO FUNCTION file({target:String}, 'Parquet') SELECT ${select} FROM ${source} AS rows WHERE ${where}
            SETTINGS prefer_column_name_to_alias = 1, output_format_json_escape_forward_slashes = 0, max_threads = 1`,
          { ...params, ...files },
        )
        await copyFile(files.target, to)
      },
    })
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

export async function tablesIn(pack: string): Promise<string[]> {
  return (await readdir(pack)).filter((name) => telemetryFile.test(name)).sort()
}

export async function scopeOfPack(pack: string): Promise<{ namespace: string; windows: Windows; simulated: boolean }> {
  const env = envSchema.parse(parseJsonFile(await readFile(join(pack, 'env.json'), 'utf8'), 'env.json'))
  return { namespace: env.NAMESPACE, windows: windowsOfEnv(env), simulated: String(env.SIMULATED) === 'true' }
}
