import fc from 'fast-check'
import { expect, test } from 'vitest'
import { chanceOfRise, testRise } from './rise.ts'

const uniform = { rate: 0.5, weight: 2 }

test('with no baseline and a uniform prior, every count is equally likely', () => {
  expect(chanceOfRise({ hits: 0, n: 0 }, { hits: 8, n: 9 }, uniform)).toBeCloseTo(2 / 10, 6)
})

test('with a long baseline it is the binomial tail', () => {
  expect(chanceOfRise({ hits: 100_000, n: 1_000_000 }, { hits: 2, n: 3 }, uniform)).toBeCloseTo(0.028, 4)
})

test('more hits are never more likely, at any size', () => {
  const tally = fc.integer({ min: 1, max: 500_000 }).chain((n) => fc.record({ n: fc.constant(n), hits: fc.nat(n - 1) }))
  fc.assert(
    fc.property(tally, tally, (before, after) => {
      const [fewer, more] = [0, 1].map((extra) => chanceOfRise(before, { ...after, hits: after.hits + extra }, uniform))
      expect(more).toBeGreaterThanOrEqual(0)
      expect(more).toBeLessThanOrEqual(fewer * 1.001 + 1e-300)
    }),
  )
})

test('a significant rise that is too small to matter is none', () => {
  const [before, after] = [100_000, 120_000].map((hits) => ({ hits, n: 1_000_000 }))
  expect(chanceOfRise(before, after, uniform)).toBeLessThan(1e-9)
  expect(testRise(before, after, { share: 0.005, oddsRatio: 3, prior: uniform })).toBe(1)
})
