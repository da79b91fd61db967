import { isDeepStrictEqual } from 'node:util'
import { decodeText } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import {
  fieldsOf,
  isObject,
  keyOf,
  linesOf,
  parseLenientJson,
  pick,
  readSmallFile,
  requireFewRows,
  requireFewValues,
  withoutFences,
} from '../files/lenient-json.ts'
import { readTable, type TableRow } from '../files/spreadsheet.ts'
import { type AnswerDefaults, answerOfRow, columns, isAnswerHeader, type RankedAnswer } from './answer-row.ts'
import type { AnswerEntry } from './schemas.ts'

export const maxAnswersMiB = 20

function rowsOfDocument(document: unknown): TableRow[] {
  const listed = Array.isArray(document)
    ? document
    : pick(fieldsOf(document), 'answers', 'results', 'predictions', 'rows', 'data', 'items')
  const isRow = pick(fieldsOf(document), ...columns.puzzle) !== undefined
  if (isRow) return [{ place: 'entry 1', fields: fieldsOf(document) }]
  // What stands beside the list, such as the opponent's name, holds for all of it.
  const shared =
    typeof listed === 'object' ? [...fieldsOf(document)].filter(([, value]) => typeof value !== 'object') : []
  const byPuzzle = isObject(listed) ? listed : document
  requireFewRows(Array.isArray(listed) ? listed.length : Object.keys(isObject(byPuzzle) ? byPuzzle : {}).length)
  if (Array.isArray(listed))
    return listed.map((entry, index) => ({
      place: `entry ${index + 1}`,
      fields: new Map([...shared, ...fieldsOf(entry)]),
    }))
  return Object.entries(isObject(byPuzzle) ? byPuzzle : {}).map(([id, value]) => ({
    place: `entry ${JSON.stringify(id.slice(0, 64))}`,
    fields: new Map([...shared, ...(isObject(value) ? fieldsOf(value) : [['causes', value] as const]), ['id', id]]),
  }))
}

/** JSON Lines is told from JSON by its lines, not by the file's name. */
export function rowsOfJson(text: string): TableRow[] {
  requireFewValues(text, ',')
  const filled = linesOf(text).flatMap((line, index) =>
    /^(,?$|\/\/|#)/.test(line.trim()) ? [] : { text: line.trim().replace(/,$/, ''), number: index + 1 },
  )
  if (filled.length < 2 || !/^\{.*\}$/s.test(filled[0]?.text ?? '')) return rowsOfDocument(parseLenientJson(text))
  requireFewRows(filled.length)
  return filled.map(({ text: line, number }) => {
    try {
      return { place: `line ${number}`, fields: fieldsOf(parseLenientJson(line, `Line ${number}`)) }
    } catch (error) {
      throw error instanceof BadInput ? new BadInput(error.message.replace(/ on line 1\.$/, '.')) : error
    }
  })
}

function rowsOf(text: string): TableRow[] {
  if (text.includes('\0') || text.startsWith('PK\u0003'))
    throw new BadInput('It is not UTF-8 text. Save a workbook as CSV first.')
  if (!text.trim()) throw new BadInput('It is empty.')
  const start = text.split(/[\r\n]+/, 50).find((line) => line.trim() && !/^\s*(\/\/|#)/.test(line)) ?? ''
  if (/^\s*([[{]|\/\*)/.test(start)) return rowsOfJson(text)
  const table = readTable(text, isAnswerHeader)
  if (table) return table.rows
  throw new BadInput(
    'It has no header with a column for the puzzle (id) and one for the answer (causes), parted by commas, semicolons, tabs or bars.',
  )
}

/** Rows with a rank are one answer together. Without one, a second row for a puzzle must say the same. */
function joined([first, ...others]: [RankedAnswer, ...RankedAnswer[]]): AnswerEntry {
  const { rank: _rank, ...entry } = first
  const clash = others.find((other) =>
    first.rank === undefined ? !isDeepStrictEqual(other.answer, first.answer) : other.rank === undefined,
  )
  if (clash)
    throw new BadInput(
      `${first.place} and ${clash.place} both answer ${first.puzzle} for ${first.answer?.opponent}. Keep one, or order them in a column named rank.`,
    )
  if (first.rank === undefined || !first.answer) return entry
  const ranked = new Map<number | undefined, RankedAnswer>()
  for (const row of [first, ...others].sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0))) {
    const tied = ranked.get(row.rank) ?? row
    if (!isDeepStrictEqual(tied.answer?.causes, row.answer?.causes))
      throw new BadInput(`${tied.place} and ${row.place} both have rank ${row.rank} for ${row.puzzle}. Keep one.`)
    ranked.set(row.rank, tied)
  }
  const [best] = ranked.values()
  if (best?.rank && best.rank > 1 && best.answer?.causes.length === 1)
    throw new BadInput(
      `${best.place} has rank ${best.rank}, and no row has ${best.answer.opponent}'s first suspect for ${best.puzzle}.`,
    )
  const causes = [...ranked.values()].flatMap(({ answer }) => answer?.causes ?? [])
  return { ...entry, answer: { ...first.answer, causes: causes.slice(0, 100) } }
}

/** Reads CSV, JSON or JSON Lines. One row that cannot be understood refuses the whole file. */
export function readAnswers(text: string, defaults: AnswerDefaults): AnswerEntry[] {
  const rows = rowsOf(withoutFences(text))
  if (rows.length === 0) throw new BadInput('It holds no answers.')
  const groups = new Map<string, [RankedAnswer, ...RankedAnswer[]]>()
  // Two spellings of a name would make two opponents, each with a part of the answers.
  const spellings = new Map<string, string>()
  for (const row of rows) {
    const read = answerOfRow(row, defaults)
    if (read.answer) {
      const name = read.answer.opponent.toLowerCase()
      read.answer.opponent = spellings.get(name) ?? read.answer.opponent
      spellings.set(name, read.answer.opponent)
    }
    const key = JSON.stringify([
      read.system,
      keyOf(read.puzzle),
      read.answer?.opponent ?? row.place,
      read.answer?.version,
      read.answer?.run,
    ])
    if (!groups.get(key)?.push(read)) groups.set(key, [read])
  }
  return [...groups.values()].map(joined)
}

export async function readAnswersFile(path: string, defaults: AnswerDefaults): Promise<AnswerEntry[]> {
  return readAnswers(decodeText(await readSmallFile(path, maxAnswersMiB)), defaults)
}
