import { stripVTControlCharacters } from 'node:util'
import { encodingProblem } from '@stumper/runtime'
import { type Answer, answerSchema, BadInput } from '@stumper/shared'
import { isExportId } from '../benchmark/identity.ts'
import {
  type Fields,
  fieldsOf,
  flagOf,
  isObject,
  keyOf,
  listOf,
  parseLenientJson,
  pick,
  textOf,
} from '../files/lenient-json.ts'
import { overflow, type TableRow } from '../files/spreadsheet.ts'
import type { AnswerEntry } from './schemas.ts'

/** The names under which each field is looked for. */
export const columns = {
  puzzle: ['puzzle', 'puzzle_id', 'question', 'question_id', 'id', 'case', 'case_id', 'datapack', 'trace_id'],
  opponent: ['opponent', 'opponent_name', 'agent', 'algorithm', 'model'],
  version: ['version', 'opponent_version'],
  causes: [
    'causes',
    'ranking',
    'suspects',
    'answer',
    'predictions',
    'prediction',
    'cause',
    'root_cause',
    'services',
    'service',
  ],
  details: ['details', 'reasoning', 'explanation', 'notes'],
}
/** One column for each place in the ranking: `cause_1`, `top 2`. */
const placeColumn = /^(?:(?:root)?cause|top|rank|suspect|answer|prediction|service)(\d{1,3})$/
const holdsCauses = (key: string): boolean =>
  placeColumn.test(key) || [...columns.causes, 'root_causes'].some((name) => keyOf(name) === key)

export function isAnswerHeader(keys: string[]): boolean {
  return columns.puzzle.some((name) => keys.includes(keyOf(name))) && keys.some(holdsCauses)
}

export interface AnswerDefaults {
  opponent?: string
  version?: string
}
export type RankedAnswer = AnswerEntry & { rank?: number }

const statuses: [RegExp, Answer['status']][] = [
  [/^(answered|ok|success|succeeded|done|completed?)$/, 'answered'],
  [/^(crash|crashed|error|failed|failure)$/, 'crashed'],
  [/^(timedout|timeout)$/, 'timed-out'],
]
const noAnswer = /^(-+|—|n\/?a|#n\/a|null|none|nan|\\n)$/i

const longestCell = 25_000

/** A list in JSON or Python, or names with any separator between them, less any markup. */
function servicesInCell(cell: string): string[] {
  if (cell.length > longestCell) throw new BadInput(`its causes take over ${longestCell} characters`)
  if (/^\[\s*[{[]/.test(cell)) return servicesOf(parseLenientJson(cell, 'its list of causes'))
  const names = stripVTControlCharacters(cell.normalize('NFKC'))
    .replace(/<\/?\w+ ?\/?>|&nbsp;|[*`]/g, '')
    .split(/[,;|>→\n\t]/)
    .map((name) => name.replace(/^[\s"'“”‘’[(]*(\d{1,3}[.)]\s+|-\s+)?/, '').replace(/[-.\s"'“”‘’\])]{1,20}$/, ''))
    .filter((name) => name && !noAnswer.test(name))
  // Prose or a score would match no service, and so pass for a wrong answer.
  const prose = names.find((name) => /[\s{}()="]|:\d*\.\d|^[\d.%]+$/.test(name))
  if (prose)
    throw new BadInput(`${JSON.stringify(prose.slice(0, 60))} is no service name. List names, with commas between them`)
  return names
}

function servicesOf(value: unknown): string[] {
  if (typeof value === 'string') return servicesInCell(value)
  const rankOf = (item: unknown): number => Number(pick(fieldsOf(item), 'rank') ?? 0)
  const items = listOf(value).toSorted((a, b) => rankOf(a) - rankOf(b))
  const names = items.map((item) =>
    textOf(isObject(item) ? pick(fieldsOf(item), 'service', 'result', 'name', 'cause') : listOf(item)[0]),
  )
  if (names.includes('')) throw new BadInput('a cause must be a name, or an object with a "service"')
  return names
}

/** Undefined where the row gives no answer at all, which an empty list is not. */
function causesOf(fields: Fields): string[] | undefined {
  const places = [...fields].flatMap(([key, value]) =>
    placeColumn.test(key) ? { place: Number(placeColumn.exec(key)?.[1]), value } : [],
  )
  const named = fields.has('causes') ? ['causes'] : columns.causes.filter((name) => fields.has(keyOf(name)))
  // Results often stand beside the truth, under names such as `answer` and `prediction`.
  const rivals = [...named, ...(fields.has('causes') ? [] : [...fields.keys()].filter((key) => placeColumn.test(key)))]
  if (named.length > 0 && rivals.length > 1)
    throw new BadInput(`both "${rivals[0]}" and "${rivals[1]}" could be the opponent's answer. Name its own "causes"`)
  const listed = pick(fields, ...named)
  const cells = named.length > 0 ? [listed] : places.sort((a, b) => a.place - b.place).map(({ value }) => value)
  const extra = listOf(fields.get(overflow))
  const lastColumn = [...fields.keys()].at(-2) ?? ''
  if (extra.length > 0 && !holdsCauses(lastColumn))
    throw new BadInput('it has more cells than the header. Put a list of causes in quotes')
  const causes = [...cells, ...extra].flatMap(servicesOf)
  return causes.length > 0 || Array.isArray(listed) || listed === '[]' ? causes : undefined
}

/** What `stumper solve` saves beside an answer. Another program's columns of these names are passed over. */
function ofRun(fields: Fields): Partial<Answer> {
  const { run, calls, usage } = answerSchema.shape
  const read = {
    run: run.safeParse(Number(pick(fields, 'run'))).data,
    calls: calls.safeParse(fields.get('calls')).data,
    usage: usage.safeParse(fields.get('usage')).data,
    unconfined: flagOf(fields.get('unconfined')) || undefined,
  }
  return Object.fromEntries(Object.entries(read).filter(([, value]) => value !== undefined))
}

function answerOf(fields: Fields, defaults: AnswerDefaults): Answer | null {
  if (![...fields.keys()].some((key) => holdsCauses(key) || key === 'status')) throw new BadInput('it has no "causes"')
  const opponent = textOf(pick(fields, ...columns.opponent)).normalize('NFKC') || defaults.opponent?.trim()
  if (!opponent) throw new BadInput('it names no opponent. Add that column, or give --opponent')
  const stated = textOf(pick(fields, 'status'))
  const status = statuses.find(([pattern]) => pattern.test(keyOf(stated) || 'ok'))?.[1]
  if (!status)
    throw new BadInput(`the status ${JSON.stringify(stated.slice(0, 40))} must be answered, crashed or timed-out`)
  const roots = servicesOf(pick(fields, 'root_causes'))
  const causes = causesOf(fields) ?? (roots.length > 0 ? roots : undefined)
  if (!causes && status === 'answered') return null
  const parsed = answerSchema.safeParse({
    opponent,
    version: textOf(pick(fields, ...columns.version)) || defaults.version,
    causes: causes?.slice(0, 100) ?? [],
    ...((roots.length > 0 || Array.isArray(pick(fields, 'root_causes'))) && { root_causes: roots }),
    status,
    source: 'import',
    details: textOf(pick(fields, ...columns.details)).slice(0, 2000),
    ...ofRun(fields),
  })
  // A letter lost from the details changes no score.
  const unreadable = encodingProblem([opponent, ...(causes ?? []), ...roots].join('\n'))
  if (unreadable) throw new BadInput(unreadable.slice(0, -1))
  if (parsed.success) return parsed.data
  throw new BadInput(`${parsed.error.issues[0]?.path[0]?.toString()}: ${parsed.error.issues[0]?.message}`)
}

export function answerOfRow({ place, fields }: TableRow, defaults: AnswerDefaults): RankedAnswer {
  try {
    // A datapack may be given by its path, which ends in the puzzle's id or the datapack's name.
    const names = columns.puzzle.flatMap((name) => textOf(pick(fields, name)).split(/[\\/]/).findLast(Boolean) ?? [])
    const puzzle = (names.find(isExportId) ?? names.find((name) => /^r\d+p\d+$/i.test(name)) ?? names[0])?.slice(0, 200)
    if (!puzzle) throw new BadInput('it names no puzzle in "id"')
    const rank = textOf(pick(fields, 'rank')).replace(/^#|[.,]0*$/g, '')
    if (!/^\d*$/.test(rank)) throw new BadInput(`the rank ${JSON.stringify(rank.slice(0, 40))} must be a whole number`)
    const system = textOf(pick(fields, 'system')).toLowerCase() || undefined
    const binding = {
      injection: textOf(pick(fields, 'injection')) || undefined,
      fault_start_ms: Number(pick(fields, 'fault_start_ms')) || undefined,
    }
    return {
      place,
      puzzle,
      system,
      ...binding,
      answer: answerOf(fields, defaults),
      rank: rank ? Number(rank) : undefined,
    }
  } catch (error) {
    throw error instanceof BadInput ? new BadInput(`${place}: ${error.message}.`) : error
  }
}
