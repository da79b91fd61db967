import { readFile, stat } from 'node:fs/promises'
import { withoutBareNumbers } from '@stumper/aegis'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import { parseJsonFile } from '@stumper/telemetry'

const deepestNesting = 64
export const mostRows = 100_000
const mostLines = 1_000_000
const mostValues = 1_500_000

export function requireFewRows(count: number): void {
  if (count > mostRows) throw new BadInput(`It has over ${mostRows} rows. Split it.`)
}

export function requireFewValues(text: string, separator: string): void {
  for (let count = 0, at = -1; count === 0 || at >= 0; count++) {
    if (count > mostValues) throw new BadInput(`It has over ${mostValues} values. Split it.`)
    at = text.indexOf(separator, at + 1)
  }
}

export function linesOf(text: string): string[] {
  const lines = text.split(/\r{0,2}\n|\r/, mostLines + 1)
  if (lines.length > mostLines) throw new BadInput(`It has over ${mostLines} lines. Split it.`)
  return lines
}

export function cannotRead(error: unknown): BadInput {
  if (error instanceof BadInput) return error
  return new BadInput(codeOf(error) === 'ENOENT' ? 'There is no such file.' : `It cannot be read: ${messageOf(error)}.`)
}

/** A failure says "it", so that the caller can put the file's name in front. */
export async function readSmallFile(path: string, maxMiB: number): Promise<Buffer> {
  try {
    const info = await stat(path)
    if (!info.isFile()) throw new BadInput('It is not a file.')
    if (info.size > maxMiB * 2 ** 20) throw new BadInput(`It is over ${maxMiB} MiB.`)
    return await readFile(path)
  } catch (error) {
    throw cannotRead(error)
  }
}

/** Text pasted from a chat comes in a Markdown fence. Its lines are blanked, so the others keep their numbers. */
export function withoutFences(text: string): string {
  return text.replace(/^```\w*[ \t]*$/gm, '')
}

/** JSON as people and models write it: with comments, trailing commas, or Python's bare `NaN` and `Infinity`. */
export function parseLenientJson(text: string, name = 'It'): unknown {
  requireFewValues(text, ',')
  let [depth, opened] = [0, 0]
  for (const [token] of text.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[[\]{}]/g)) {
    if (token === '[' || token === '{') [depth, opened] = [depth + 1, opened + 1]
    if (opened > mostLines) throw new BadInput(`${name} has over ${mostLines} lists and objects. Split it.`)
    if (token === ']' || token === '}') depth--
    if (depth > deepestNesting) throw new BadInput(`${name} is nested over ${deepestNesting} levels deep.`)
  }
  return parseJsonFile(withoutBareNumbers(withoutFences(text)), name)
}

/** `Root Cause`, `root_cause` and `rootCause` are one key. */
export function keyOf(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '')
}

export type Fields = ReadonlyMap<string, unknown>

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Empty for anything but an object. */
export function fieldsOf(value: unknown): Fields {
  return new Map(isObject(value) ? Object.entries(value).map(([name, field]) => [keyOf(name), field]) : [])
}

/** The first of these fields that holds something. */
export function pick(fields: Fields, ...names: readonly string[]): unknown {
  return names.map((name) => fields.get(keyOf(name))).find((value) => value != null && value !== '')
}

export function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value).trim() : ''
}

export function listOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value
  return value == null ? [] : [value]
}

export function flagOf(value: unknown): boolean | undefined {
  if (/^(true|yes|y|1)$/i.test(String(value).trim())) return true
  return /^(false|no|n|0)$/i.test(String(value).trim()) ? false : undefined
}
