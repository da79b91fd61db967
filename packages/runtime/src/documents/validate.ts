import { folded, nearest, suggestion } from '@stumper/shared'
import { z } from 'zod'
import type { Path, Remark } from './problem.ts'

type Schema = z.core.$ZodType

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** A mapping or a list is no word, and `String` would call whatever `toString` it brings. */
export function wordOf(value: unknown): string {
  return typeof value === 'object' || value === undefined ? '' : String(value)
}

function unwrapped(schema: Schema): Schema {
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault
  return wraps ? unwrapped(schema.unwrap()) : schema
}

function choicesOf(given: Schema | undefined): string[] {
  const schema = given && unwrapped(given)
  if (schema instanceof z.ZodEnum) return schema.options.map(String)
  return schema instanceof z.ZodLiteral ? [...schema.values].map(String) : []
}

const truths = new Map([
  ...['true', 'yes', 'on'].map((word) => [word, true] as const),
  ...['false', 'no', 'off'].map((word) => [word, false] as const),
])

function tidyScalar(schema: Schema, value: unknown): unknown {
  if (typeof value !== 'string')
    return schema instanceof z.ZodString && typeof value !== 'object' ? String(value) : value
  if (schema instanceof z.ZodNumber) return /^\s*[+-]?(\d+\.?\d*|\.\d+)\s*$/.test(value) ? Number(value) : value
  if (schema instanceof z.ZodBoolean) return truths.get(folded(value)) ?? value
  return choicesOf(schema).find((choice) => folded(choice) === folded(value)) ?? value
}

function tidyObject(schema: z.ZodObject, value: Record<string, unknown>, path: Path, remarks: Remark[]): unknown {
  const known = Object.keys(schema.shape)
  const tidied = new Map<string, unknown>()
  const misspelt = new Map<string, unknown>()
  for (const [given, inner] of Object.entries(value)) {
    const key = known.find((name) => folded(name) === folded(given))
    if (!key) {
      const orParams = known.includes('params') && !nearest(given, known) ? ', or move it under params' : ''
      remarks.push({ path: [...path, given], message: `unknown field; ${suggestion(given, known)}${orParams}` })
      misspelt.set(nearest(given, known) ?? '', inner)
    } else if (tidied.has(key))
      remarks.push({ path: [...path, given], message: `repeats '${key}'; remove one of the two` })
    else if (inner !== null) tidied.set(key, tidy(schema.shape[key], inner, [...path, key], remarks))
  }
  // A misspelt field is one problem, so it stands in for the required field that it seems to be.
  for (const [key, inner] of misspelt)
    if (key && !tidied.has(key) && !z.safeParse(schema.shape[key], undefined).success)
      tidied.set(key, tidy(schema.shape[key], inner, [...path, key], remarks))
  return Object.fromEntries(tidied)
}

function tidyChoice(
  schema: z.ZodDiscriminatedUnion,
  value: Record<string, unknown>,
  path: Path,
  remarks: Remark[],
): unknown {
  const key = schema.def.discriminator
  const given = fieldOf(value, key)
  const options = schema.options.filter((option) => option instanceof z.ZodObject)
  const chosen = options.find(({ shape }) => z.safeParse(shape[key], tidyScalar(shape[key], given)).success)
  if (chosen) return tidyObject(chosen, value, path, remarks)
  const names = options.flatMap(({ shape }) => choicesOf(shape[key]))
  const what = given === undefined ? 'is missing' : `unknown ${key} ${JSON.stringify(given)}`
  remarks.push({ path: [...path, key], message: `${what}; ${suggestion(wordOf(given), names)}` })
  return value
}

/** Rewrites what people type into what the schema expects: letter case, quoted numbers, one item for a list. */
function tidy(wrapped: Schema, value: unknown, path: Path, remarks: Remark[]): unknown {
  const schema = unwrapped(wrapped)
  if (schema instanceof z.ZodArray)
    return [value].flat().map((item, index) => tidy(schema.element, item, [...path, index], remarks))
  if (!isRecord(value)) return tidyScalar(schema, value)
  if (schema instanceof z.ZodObject) return tidyObject(schema, value, path, remarks)
  if (schema instanceof z.ZodDiscriminatedUnion) return tidyChoice(schema, value, path, remarks)
  if (!(schema instanceof z.ZodRecord)) return value
  const entries = Object.entries(value)
  return Object.fromEntries(
    entries.map(([key, inner]) => [key, tidy(schema.valueType, inner, [...path, key], remarks)]),
  )
}

const kinds: Readonly<Record<string, string>> = {
  object: 'a mapping of fields',
  record: 'a mapping of fields',
  array: 'a list',
  string: 'text',
  int: 'a whole number',
  boolean: 'true or false',
}

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  const given = JSON.stringify(issue.input)?.slice(0, 60)
  const unit = issue.origin === 'array' ? ' entries' : issue.origin === 'string' ? ' characters' : ''
  switch (issue.code) {
    case 'invalid_type': {
      const kind = kinds[issue.expected] ?? `a ${issue.expected}`
      return given === undefined ? `is missing; add it, as ${kind}` : `must be ${kind}, and is ${given}`
    }
    case 'invalid_value': {
      const mend = suggestion(wordOf(issue.input), issue.values.map(String))
      return `${given === undefined ? 'is missing' : `cannot be ${given}`}; ${mend}`
    }
    case 'too_small':
      return unit && issue.minimum === 1 ? 'must not be empty' : `must be at least ${issue.minimum}${unit}`
    case 'too_big':
      return `must be at most ${issue.maximum}${unit}`
    default:
      return undefined
  }
}

/** The value as the schema reads it, if it can. Each problem is added to `remarks`, and `tidied` serves to find more. */
export function validate<Output>(
  schema: z.ZodType<Output>,
  value: unknown,
  path: Path,
  remarks: Remark[],
): { data: Output | undefined; tidied: unknown } {
  const tidied = tidy(schema, value, path, remarks)
  const { data, error } = schema.safeParse(tidied, { error: wording })
  for (const issue of error?.issues ?? []) {
    const at = [...path, ...issue.path.filter((step) => typeof step !== 'symbol')]
    if (!remarks.some((remark) => remark.path.join('\n') === at.join('\n')))
      remarks.push({ path: at, message: issue.message })
  }
  return { data, tidied }
}

/** A field of a value that has not been checked yet. */
export function fieldOf(value: unknown, name: string): unknown {
  return isRecord(value) ? Object.entries(value).find(([key]) => folded(key) === folded(name))?.[1] : undefined
}
