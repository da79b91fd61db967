import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { decodeText } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { z } from 'zod'
import { rowsOfJson } from '../answers/answer-file.ts'
import { type Fields, parseLenientJson, pick, textOf } from '../files/lenient-json.ts'
import { readTable } from '../files/spreadsheet.ts'

export const formats = ['jsonl', 'csv'] as const
export type Format = (typeof formats)[number]
/** Each side is a folder, so the questions can be handed out alone. */
export type ExportSide = 'questions' | 'answers'

export const manifestName = 'manifest.json'
export const tableOf = (side: ExportSide, format: Format): string => `${side}/${side}.${format}`
/** Within a side. */
export const datapackOf = (id: string): string => `datapacks/${id}`

function findTable(folder: string, side: ExportSide): string | undefined {
  const candidates = formats.flatMap((format) => [
    tableOf(side, format),
    `${side}.${format}`,
    `../${tableOf(side, format)}`,
  ])
  const inside = side === 'questions' ? candidates.filter((path) => !path.startsWith('..')) : candidates
  return inside.map((path) => join(folder, path)).find((path) => existsSync(path))
}

/** An export, or its `questions` folder. */
export function isBenchmark(folder: string): boolean {
  return findTable(folder, 'questions') !== undefined
}

async function readRows(path: string | undefined): Promise<Fields[]> {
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

/** The trace behind each puzzle of the export that the folder holds, if it holds one. */
export async function readTraceIds(folder: string): Promise<Map<string, string>> {
  const path = formats.map((format) => join(folder, tableOf('answers', format))).find((path) => existsSync(path))
  return new Map((await readRows(path)).map((fields) => [textOf(fields.get('id')), textOf(pick(fields, 'trace_id'))]))
}

export interface BenchmarkEntry {
  id: string
  system: string
  /** The folder of the datapack that an opponent may see. */
  datapack: string | null
  /** Undefined without the answers' side. */
  culprits: string[][] | undefined
}

export async function readBenchmark(folder: string): Promise<BenchmarkEntry[]> {
  const questions = findTable(folder, 'questions')
  if (!questions) throw new BadInput(`${folder} is no export: it has no questions.jsonl or questions.csv.`)
  const solutions = await readRows(findTable(folder, 'answers'))
  const culpritsById = new Map(solutions.map((fields) => [textOf(fields.get('id')), fields.get('culprits')]))
  return (await readRows(questions)).map((fields) => {
    const id = textOf(fields.get('id'))
    const datapack = textOf(fields.get('datapack'))
    const cell = culpritsById.get(id)
    const listed = typeof cell === 'string' ? parseLenientJson(cell, `The culprits of ${id}`) : cell
    const culprits = z.array(z.array(z.string())).optional().safeParse(listed)
    if (!culprits.success) throw new BadInput(`The culprits of ${id} must be a list of lists of services.`)
    const system = textOf(fields.get('system'))
    return { id, system, datapack: datapack ? resolve(dirname(questions), datapack) : null, culprits: culprits.data }
  })
}
