import { copyFile, mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { getOrInsert } from '@stumper/shared'
import { z } from 'zod'
import type { SqlSource } from '../sql-source.ts'
import { writeChecksums } from './checksums.ts'
import {
  attributesOf,
  type Column,
  cellOf,
  isAttributes,
  isTime,
  scopeOfPack,
  shifted,
  tablesIn,
  withTable,
} from './rewriting.ts'
import { envText } from './write.ts'

const resourcesSchema = z.array(z.object({ service: z.string(), key: z.string(), value: z.string() }))

/** The values of each service's resource attributes. */
async function resourcesIn(engine: SqlSource, pack: string): Promise<Map<string, Set<string>>> {
  const found = new Map<string, Set<string>>()
  for (const name of (await tablesIn(pack)).filter((table) => /^normal_(traces|logs|metrics)\./.test(table)))
    await withTable(engine, join(pack, name), async ({ columns, select }) => {
      const resource = columns.find((column) => column.name === 'ResourceAttributes' && isAttributes(column))
      if (!resource) return
      const rows = await select(
        `DISTINCT ifNull(toString(ServiceName), '') AS service, (arrayJoin(${attributesOf(resource)}) AS pair).1 AS key, pair.2 AS value`,
        'ORDER BY value LIMIT 20000',
      )
      for (const { service, key, value } of resourcesSchema.parse(rows))
        getOrInsert(found, `${service}\n${key}`, () => new Set()).add(value)
    })
  return found
}

/** The second run's namespace and pods under the first one's names. Otherwise every pod would seem to be replaced. */
async function renamings(engine: SqlSource, first: string, second: string): Promise<Map<string, string>> {
  const [before, after] = [await resourcesIn(engine, first), await resourcesIn(engine, second)]
  const names = new Map<string, string>()
  for (const [attribute, values] of after) {
    const earlier = before.get(attribute) ?? new Set<string>()
    const gone = [...earlier].filter((value) => !values.has(value))
    for (const [place, value] of [...values].filter((one) => !earlier.has(one)).entries())
      names.set(value, gone[place] ?? value)
  }
  return names
}

/** Writes a datapack with no fault: the normal window of `first`, followed by that of `second`. */
export async function writeControlDatapack(
  engine: SqlSource,
  first: string,
  second: string,
  folder: string,
): Promise<void> {
  const [one, other] = [await scopeOfPack(first), await scopeOfPack(second)]
  const names = (await renamings(engine, first, second)).set(other.namespace, one.namespace)
  const shift_ms = one.windows.normal.end_ms - other.windows.normal.start_ms
  const abnormal = { start_ms: one.windows.normal.end_ms, end_ms: other.windows.normal.end_ms + shift_ms }
  const params = { shift_ms, old: JSON.stringify([...names.keys()]), new: JSON.stringify([...names.values()]) }
  const list = (name: string): string => `JSONExtract({${name}:String}, 'Array(String)')`
  const moved = (column: Column): string => {
    if (isTime(column)) return shifted(column)
    if (column.name !== 'ResourceAttributes' || !isAttributes(column)) return cellOf(column)
    return `toJSONString(mapApply((key, value) -> (key, transform(value, ${list('old')}, ${list('new')}, value)), ${attributesOf(column)}))`
  }
  await mkdir(folder, { recursive: true })
  await writeFile(join(folder, 'env.json'), envText({ ...one, windows: { normal: one.windows.normal, abnormal } }))
  const inSecond = await tablesIn(second)
  for (const name of (await tablesIn(first)).filter(
    (table) => table.startsWith('normal') && inSecond.includes(table),
  )) {
    await copyFile(join(first, name), join(folder, name))
    await withTable(engine, join(second, name), ({ copyTo }) => copyTo(join(folder, `ab${name}`), moved, '1', params))
  }
  await writeChecksums(folder, ['env.json', ...(await tablesIn(folder))])
}
