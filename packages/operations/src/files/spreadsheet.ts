import { BadInput, messageOf } from '@stumper/shared'
import { parse } from 'csv-parse/sync'
import { stringify } from 'csv-stringify/sync'
import { z } from 'zod'
import { type Fields, keyOf, linesOf, mostRows, requireFewRows, requireFewValues } from './lenient-json.ts'

export interface TableRow {
  /** Such as `line 3`. */
  place: string
  fields: Fields
}

const separators = [',', ';', '\t', '|']
const linesAboveHeader = 30
const longestRow = 200_000
const recordsSchema = z.array(z.object({ record: z.array(z.string()), info: z.object({ lines: z.number() }) }))

/** Undoes `csvText`'s guard, and the `="..."` with which spreadsheets keep a cell as text. */
function cellText(cell: string): string {
  return cell
    .replace(/^'(?=[=+\-@\t\r])/, '')
    .replace(/^="(.*)"$/, '$1')
    .replace(/[\u200b\ufeff]/g, '')
    .trim()
}

function recordsOf(text: string, delimiter: string): { cells: string[]; line: number }[] {
  const options = { delimiter, record_delimiter: '\n', relax_column_count: true, relax_quotes: true, info: true }
  const limits = { to: mostRows + 2, max_record_size: longestRow, skip_empty_lines: true }
  // Spaces after a separator would make the quote that follows them part of the cell.
  const records = recordsSchema.parse(parse(text, { ...options, ...limits, ltrim: true }))
  requireFewRows(records.length - 1)
  return records.map(({ record, info }) => ({ cells: record.map(cellText), line: info.lines }))
}

export interface Table {
  rows: TableRow[]
  separator: string
}

/**
 * A table whose header is the first line that `isHeader` accepts under any common separator. Titles above it, empty
 * rows, comments and repeats of the header are passed over. Cells past the header's end are under `overflow`.
 */
export function readTable(saved: string, isHeader: (keys: string[]) => boolean): Table | undefined {
  const lines = linesOf(saved)
  if (lines.some((line) => line.length > longestRow)) throw new BadInput(`A line has over ${longestRow} characters.`)
  for (const [index, line] of lines.slice(0, linesAboveHeader).entries())
    for (const separator of separators) {
      if (line.length > 100_000 || !isHeader(line.split(separator).map(keyOf))) continue
      // Every cell costs memory, so they are counted before any is made.
      requireFewValues(saved, separator)
      try {
        const [header, ...records] = recordsOf(lines.slice(index).join('\n'), separator)
        return { separator, rows: rowsOf(header?.cells.map(keyOf) ?? [], records, index) }
      } catch (error) {
        throw error instanceof BadInput
          ? error
          : new BadInput(`It is not valid CSV below line ${index + 1}: ${messageOf(error).slice(0, 200)}.`)
      }
    }
  return undefined
}

export const overflow = ' overflow'

function rowsOf(header: string[], records: { cells: string[]; line: number }[], linesBefore: number): TableRow[] {
  const keys = header.slice(0, header.findLastIndex(Boolean) + 1)
  const twice = keys.find((key, index) => key && keys.indexOf(key) < index)
  if (twice) throw new BadInput(`Its header has the column "${twice}" twice.`)
  const isData = (cells: string[]): boolean =>
    cells.some((cell) => /[^\s:-]/.test(cell)) &&
    !/^#(?!\d|N\/A)/.test(cells[0] ?? '') &&
    !keys.every((key, index) => keyOf(cells[index] ?? '') === key)
  return records
    .filter(({ cells }) => isData(cells))
    .map(({ cells, line }) => ({
      place: `line ${line + linesBefore}`,
      fields: new Map<string, unknown>([
        ...keys.map((key, index) => [key, cells[index] ?? ''] as const),
        [overflow, cells.slice(keys.length).filter(Boolean)],
      ]),
    }))
}

/** A cell that begins like a formula gets an apostrophe, so that a spreadsheet keeps it as text. */
export function csvText(rows: unknown[][]): string {
  const cast = { boolean: String, number: String, object: (value: object): string => JSON.stringify(value) }
  return stringify(rows, { cast, escape_formulas: true, record_delimiter: 'windows', quoted_match: /[\r\n;\t]/ })
}
