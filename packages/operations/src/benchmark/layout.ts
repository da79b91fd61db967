import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import type { AnswerKey } from '@stumper/analysis'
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
  /** The endpoints that broke the SLO. */
  alerts: string[]
  /** Undefined without the answers' side. */
  answer: { key: AnswerKey; hard: boolean; fair: boolean } | undefined
}

/** A CSV cell holds its list or object as JSON. */
function cellOf<Value>(fields: Fields, column: string, schema: z.ZodType<Value>, expected: string): Value {
  const [cell, id] = [fields.get(column), textOf(fields.get('id'))]
  const what = `The ${column} of ${id}`
  const parsed = schema.safeParse(typeof cell === 'string' && cell ? parseLenientJson(cell, what) : cell || undefined)
  if (!parsed.success) throw new BadInput(`${what} must be ${expected}.`)
  return parsed.data
}

const servicesSchema = z.array(z.string())
const symptomSchema = z.object({ alerts: z.array(z.object({ endpoint: z.string() })) }).nullish()

function answerIn(fields: Fields): BenchmarkEntry['answer'] {
  const culprits = cellOf(fields, 'culprits', z.array(servicesSchema).optional(), 'a list of lists of services')
  const passed_over = cellOf(fields, 'passed_over', servicesSchema.default([]), 'a list of services')
  const hard = /^(true|1)$/i.test(String(fields.get('hard')))
  const fair = textOf(fields.get('outcome')) === 'valid' && ['', 'fair'].includes(textOf(fields.get('fairness')))
  return culprits && { key: { culprits, passed_over }, hard, fair }
}

export async function readBenchmark(folder: string): Promise<BenchmarkEntry[]> {
  const questions = findTable(folder, 'questions')
  if (!questions) throw new BadInput(`${folder} is no export: it has no questions.jsonl or questions.csv.`)
  const solutions = await readRows(findTable(folder, 'answers'))
  const answers = new Map(solutions.map((fields) => [textOf(fields.get('id')), answerIn(fields)]))
  return (await readRows(questions)).map((fields) => {
    const id = textOf(fields.get('id'))
    const datapack = textOf(fields.get('datapack'))
    const symptom = cellOf(fields, 'symptom', symptomSchema, 'an object with a list of alerts')
    return {
      id,
      system: textOf(fields.get('system')),
      datapack: datapack ? resolve(dirname(questions), datapack) : null,
      alerts: symptom?.alerts.map(({ endpoint }) => endpoint) ?? [],
      answer: answers.get(id),
    }
  })
}
