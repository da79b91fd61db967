import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { decodeText } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import type { z } from 'zod'
import { rowsOfJson } from '../answers/answer-file.ts'
import { type Fields, keyOf, parseLenientJson, textOf } from '../files/lenient-json.ts'
import { readTable } from '../files/spreadsheet.ts'
import { type Format, formats } from './manifest.ts'

/** Each side is a folder, so the questions can be handed out alone. */
export const sides = ['questions', 'answers'] as const
export type ExportSide = (typeof sides)[number]

export const tableOf = (side: ExportSide, format: Format): string => `${side}/${side}.${format}`
/** Within a side. */
export const datapackOf = (id: string): string => `datapacks/${id}`
export const packOf = (folder: string, side: ExportSide, id: string): string => join(folder, side, datapackOf(id))

/** `folder` is an export, or its `questions` folder. */
export function findTable(folder: string, side: ExportSide): string | undefined {
  const candidates = formats.flatMap((format) => [
    tableOf(side, format),
    `${side}.${format}`,
    `../${tableOf(side, format)}`,
  ])
  const inside = candidates.filter((path) => (side === 'questions' ? !path.startsWith('..') : path.includes('/')))
  return inside.map((path) => join(folder, path)).find((path) => existsSync(path))
}

export function isBenchmark(folder: string): boolean {
  return findTable(folder, 'questions') !== undefined
}

export async function readRows(path: string | undefined): Promise<Fields[]> {
  try {
    const text = path ? decodeText(await readFile(path)) : ''
    if (!text.trim()) return []
    const rows = path?.endsWith('.csv')
      ? readTable(text, (keys) => keys.length > 1 && keys.includes('id'))?.rows
      : rowsOfJson(text)
    if (!rows) throw new BadInput('It has no column named id.')
    return rows.map(({ fields }) => fields)
  } catch (error) {
    throw new BadInput(`${path}: ${messageOf(error)}`, { cause: error })
  }
}

/** A CSV cell holds its list or object as JSON. */
export function cellOf<Value>(fields: Fields, column: string, schema: z.ZodType<Value>, expected: string): Value {
  const [cell, id] = [fields.get(keyOf(column)), textOf(fields.get('id'))]
  const what = `The ${column} of ${id}`
  const parsed = schema.safeParse(typeof cell === 'string' && cell ? parseLenientJson(cell, what) : cell || undefined)
  if (!parsed.success) throw new BadInput(`${what} must be ${expected}.`)
  return parsed.data
}
