import fc from 'fast-check'
import { expect, test } from 'vitest'
import { comparatorSchema, compareMeasured } from './comparator.ts'
import { durationMs, durationSchema } from './duration.ts'

const statusOf = (measured, type, criteria, value) =>
  compareMeasured('it', measured, comparatorSchema.parse({ type, criteria, value })).status

test.each([
  ['200', 'int', 'oneOf', '200, 204', 'passed'],
  ['200', 'int', 'oneOf', [200], 'passed'],
  ['500', 'int', 'oneOf', '200,204', 'failed'],
  ['5', 'int', 'between', [1, 5], 'passed'],
  ['6', 'int', 'between', '1,5', 'failed'],
  ['', 'int', '==', 0, 'error'],
  ['1.5', 'int', '<', 9, 'error'],
  ['NaN', 'float', '!=', 1, 'error'],
  ['1e-3', undefined, '<', '0.01', 'passed'],
  ['a,b', 'string', 'equal', 'a,b', 'passed'],
  ['up', 'string', 'notEqual', 'up', 'failed'],
  ['all up', 'string', 'contains', 'up', 'passed'],
  ['v12', 'string', 'matches', '^v\\d+$', 'passed'],
  ['v12', 'string', 'notMatches', '^v', 'failed'],
  ['b', 'string', 'oneOf', 'a, b', 'passed'],
])('%j as %s %s %j is %s', (measured, type, criteria, value, status) => {
  expect(statusOf(measured, type, criteria, value)).toBe(status)
})

test('of an ordering and its opposite, exactly one holds', () => {
  const number = fc.double({ noNaN: true, noDefaultInfinity: true })
  const opposites = fc.constantFrom(['<', '>='], ['>', '<='], ['==', '!='])
  fc.assert(
    fc.property(number, number, opposites, (left, right, pair) => {
      expect(pair.map((criteria) => statusOf(left, 'float', criteria, right)).sort()).toEqual(['failed', 'passed'])
    }),
  )
})

test.each([
  { type: 'int', criteria: '==', value: 'many' },
  { type: 'int', criteria: '<', value: [1, 2] },
  { type: 'float', criteria: 'between', value: [5, 1] },
  { type: 'string', criteria: 'matches', value: '(' },
])('%j is refused before it runs', (comparator) => {
  expect(comparatorSchema.safeParse(comparator).error?.issues[0].path).toEqual(['value'])
})

test('a duration needs its unit', () => {
  expect(['500ms', '1.5s', '1m30s', '2h'].map(durationMs)).toEqual([500, 1500, 90_000, 7_200_000])
  expect([5, '5', '1d', '25h', '-1s'].filter((text) => durationSchema.safeParse(text).success)).toEqual([])
})
