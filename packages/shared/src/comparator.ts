import { z } from 'zod'
import { messageOf } from './errors.ts'

const orderings = {
  '==': (left: number, right: number) => left === right,
  '!=': (left: number, right: number) => left !== right,
  '<': (left: number, right: number) => left < right,
  '<=': (left: number, right: number) => left <= right,
  '>': (left: number, right: number) => left > right,
  '>=': (left: number, right: number) => left >= right,
}

const scalar = z.union([z.number(), z.string().max(1000)])
const value = z.union([scalar, z.array(scalar).min(1).max(100)], 'must be a number, a text or a list')
type Value = z.infer<typeof value>

/** A list may also be comma-separated text, as in Litmus. */
function entriesOf(given: Value): string[] {
  return (Array.isArray(given) ? given : String(given).split(',')).map((entry) => String(entry).trim())
}

/** Undefined for anything else. Litmus reads such text as 0, which lets a broken command pass. */
function numberOf(text: string, type: 'int' | 'float'): number | undefined {
  const spelling = type === 'int' ? /^[+-]?\d+$/ : /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i
  return spelling.test(text) ? Number(text) : undefined
}

export const numberComparatorSchema = z
  .strictObject({
    type: z.enum(['int', 'float']).default('float'),
    criteria: z.enum(
      ['==', '!=', '<', '<=', '>', '>=', 'oneOf', 'between'],
      'must be "==", "!=", "<", "<=", ">" or ">=", with its quotes, or oneOf or between; to compare text, add type: string',
    ),
    value,
  })
  .superRefine(({ type, criteria, value }, context) => {
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: ['value'], message })
    const numbers = entriesOf(value).map((entry) => numberOf(entry, type))
    const [low = 0, high = 0] = numbers
    if (numbers.includes(undefined)) refuse(`must hold only ${type === 'int' ? 'whole numbers' : 'numbers'}`)
    else if (criteria === 'between' && (numbers.length !== 2 || low > high)) refuse('must be [lowest, highest]')
    else if (criteria !== 'between' && criteria !== 'oneOf' && numbers.length !== 1) refuse('must be one number')
  })

const textComparatorSchema = z
  .strictObject({
    type: z.literal('string'),
    criteria: z.enum(['equal', 'notEqual', 'contains', 'matches', 'notMatches', 'oneOf']),
    value,
  })
  .superRefine(({ criteria, value }, context) => {
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: ['value'], message })
    if (Array.isArray(value) && criteria !== 'oneOf') refuse('must be one text')
    if (criteria !== 'matches' && criteria !== 'notMatches') return
    try {
      new RegExp(String(value))
    } catch (error) {
      refuse(messageOf(error))
    }
  })

export const comparatorSchema = z.discriminatedUnion('type', [numberComparatorSchema, textComparatorSchema])
export type Comparator = z.infer<typeof comparatorSchema>

function holds(measured: string, comparator: Comparator): boolean | undefined {
  if (comparator.type === 'string') {
    const expected = String(comparator.value)
    return {
      equal: () => measured === expected,
      notEqual: () => measured !== expected,
      contains: () => measured.includes(expected),
      matches: () => new RegExp(expected).test(measured),
      notMatches: () => !new RegExp(expected).test(measured),
      oneOf: () => entriesOf(comparator.value).includes(measured),
    }[comparator.criteria]()
  }
  const number = numberOf(measured, comparator.type)
  if (number === undefined) return undefined
  const expected = entriesOf(comparator.value).map(Number)
  const [first = 0, second = 0] = expected
  if (comparator.criteria === 'oneOf') return expected.includes(number)
  if (comparator.criteria === 'between') return number >= first && number <= second
  return orderings[comparator.criteria](number, first)
}

/** The measured value stands on the left. One that is no number, where one is needed, is an error and not a failure. */
export function compareMeasured(
  what: string,
  measured: string | number,
  comparator: Comparator,
): { status: 'passed' | 'failed' | 'error'; detail: string } {
  const result = holds(String(measured), comparator)
  const shown = typeof measured === 'number' ? Number(measured.toPrecision(6)) : JSON.stringify(measured.slice(0, 200))
  if (result === undefined) return { status: 'error', detail: `${what} was ${shown}, which is no ${comparator.type}` }
  const detail = `${what} was ${shown}; expected ${comparator.criteria} ${JSON.stringify(comparator.value)}`
  return { status: result ? 'passed' : 'failed', detail }
}
