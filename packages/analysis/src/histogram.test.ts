import fc from 'fast-check'
import { expect, test } from 'vitest'
import { histogramOf, mergeHistograms, quantile } from './histogram.ts'

const times = fc.array(fc.integer({ min: 1, max: 100_000 }), { minLength: 1, maxLength: 60 })

test("a quantile lies within a bin's width of the true one", () => {
  fc.assert(
    fc.property(times, fc.constantFrom(0.25, 0.5, 0.75, 1), (values, q) => {
      const exact = values.toSorted((a, b) => a - b)[Math.ceil(q * values.length) - 1]
      expect(Math.abs(Math.log2(quantile(histogramOf(values), q) / exact))).toBeLessThanOrEqual(0.2501)
    }),
  )
})

test('merging is the same as counting together', () => {
  fc.assert(
    fc.property(times, times, (a, b) => {
      expect(mergeHistograms([histogramOf(a), histogramOf(b)])).toEqual(histogramOf([...a, ...b]))
    }),
  )
})
