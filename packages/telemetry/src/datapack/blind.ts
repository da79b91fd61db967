import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { exceptionClassPattern, type Windows } from '@stumper/shared'
import { z } from 'zod'
import type { SqlSource } from '../sql-source.ts'
import { namesToolingIn, suspectWordsIn, toolingParams } from '../tooling-sql.ts'
import { collectedWindow } from './datapack.ts'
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

/** The attributes by which the collector's receivers mark a Kubernetes event among the logs. */
const kubernetesEvent = '"k8s\\.event\\.|"event\\.domain": ?"k8s"'

const textOf = (column: Column): string => `ifNull(toString(${cellOf(column)}), '')`
const isText = ({ type }: Column): boolean => /String|JSON/.test(type)

/** A span keeps its row, since its failure is evidence, and loses only the words. */
function scrubbed(column: Column): string {
  if (isTime(column)) return shifted(column)
  if (column.name === 'StatusMessage') {
    const thrown = `extract(${textOf(column)}, {exception:String})`
    return `multiIf(NOT ${namesToolingIn(textOf(column))}, ${cellOf(column)}, ${namesToolingIn(thrown)}, '', ${thrown})`
  }
  if (!isAttributes(column)) return cellOf(column)
  // A pod failure swaps a container's image for a pause image.
  const hidden = `startsWith(key, 'container.image.') OR ${namesToolingIn("concat(key, ' ', value)")}`
  return `toJSONString(mapFilter((key, value) -> NOT (${hidden}), ${attributesOf(column)}))`
}

/** Any other row that names the tooling, such as a log line or a helper pod's metric, goes. So does a Kubernetes event. */
function dropsRow(column: Column): string[] {
  if (!isText(column) || column.name === 'StatusMessage') return []
  if (!isAttributes(column)) return [namesToolingIn(textOf(column))]
  const names = ['k8s.pod.name', 'k8s.container.name'].map((key) => `JSONExtractString(${textOf(column)}, '${key}')`)
  return [`match(${textOf(column)}, {event:String})`, namesToolingIn(`concat(${names.join(", ' ', ")})`)]
}

/** The words like the tooling's that the spans and logs of the normal window have. */
async function applicationWordsIn(engine: SqlSource, pack: string, tables: readonly string[]): Promise<string[]> {
  const words: string[] = []
  for (const name of tables.filter((table) => /^normal_(traces|logs)\./.test(table)))
    await withTable(engine, join(pack, name), async ({ columns, select }) => {
      const text = `concat('', '', ${columns.filter(isText).map(textOf).join(", ' ', ")})`
      const rest = `WHERE match(lower(${text}), {tooling:String}) AND NOT match(${text}, {event:String}) LIMIT 1000`
      const params = { ...toolingParams([]), event: kubernetesEvent }
      const rows = await select(`DISTINCT arrayJoin(${suspectWordsIn(text)}) AS found`, rest, params)
      words.push(
        ...z
          .array(z.object({ found: z.string() }))
          .parse(rows)
          .map(({ found }) => found),
      )
    })
  return words
}

/** A datapack's windows, as far as it holds them. */
export async function heldWindows(engine: SqlSource, pack: string): Promise<Windows> {
  const { windows } = await scopeOfPack(pack)
  const rows = await withTable(engine, join(pack, 'abnormal_traces.parquet'), ({ select }) =>
    select('toUnixTimestamp64Milli(toDateTime64(max(Timestamp), 3)) AS last_ms'),
  )
  const [row] = z.array(z.object({ last_ms: z.coerce.number() })).parse(rows)
  return { ...windows, abnormal: collectedWindow(windows.abnormal, row?.last_ms ?? 0) ?? windows.abnormal }
}

/**
 * Writes the questions' side of a datapack into a new folder. Each window is moved to where `shown` has it, and keeps
 * the part that is nearest to the fault's start. Every table is written anew, so that none stands out by its encoding.
 */
export async function writeBlindTables(engine: SqlSource, whole: string, blind: string, shown: Windows): Promise<void> {
  const scope = await scopeOfPack(whole)
  const tables = await tablesIn(whole)
  const words = toolingParams(await applicationWordsIn(engine, whole, tables))
  await mkdir(blind, { recursive: true })
  await writeFile(join(blind, 'env.json'), envText({ ...scope, windows: shown }))
  for (const name of tables) {
    const [side, edge] = name.startsWith('normal')
      ? (['normal', 'end_ms'] as const)
      : (['abnormal', 'start_ms'] as const)
    const shift_ms = shown[side][edge] - scope.windows[side][edge]
    const bounds = { from_ms: shown[side].start_ms - shift_ms, to_ms: shown[side].end_ms - shift_ms }
    const params = { ...words, ...bounds, shift_ms, event: kubernetesEvent, exception: exceptionClassPattern }
    await withTable(engine, join(whole, name), ({ columns, copyTo }) => {
      const outside = columns
        .filter(isTime)
        .slice(0, 1)
        .map(
          (time) =>
            `toUnixTimestamp64Milli(toDateTime64(${cellOf(time)}, 3)) NOT BETWEEN {from_ms:Int64} AND {to_ms:Int64} - 1`,
        )
      return copyTo(
        join(blind, name),
        scrubbed,
        `NOT (${['0', ...outside, ...columns.flatMap(dropsRow)].join(' OR ')})`,
        params,
      )
    })
  }
}
