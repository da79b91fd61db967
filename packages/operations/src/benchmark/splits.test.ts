import fc from 'fast-check'
import { expect, test } from 'vitest'
import { splitsOf } from './splits.ts'

const puzzlesOf = (batches) => batches.map((faults, index) => ({ id: `p${index}`, faults: faults.map(String) }))

test('development and test share no fault, also after more puzzles are added, and no puzzle changes its split', () => {
  const batches = fc.array(fc.uniqueArray(fc.nat(60), { minLength: 1, maxLength: 5 }), { maxLength: 60, size: 'max' })
  fc.assert(
    fc.property(batches, fc.nat(60), (all, first) => {
      const earlier = splitsOf(puzzlesOf(all.slice(0, first)))
      const puzzles = puzzlesOf(all).map((puzzle) => ({ ...puzzle, fixed: earlier.get(puzzle.id) }))
      const splits = splitsOf(puzzles)
      const faultsOf = (split) => puzzles.filter(({ id }) => splits.get(id) === split).flatMap(({ faults }) => faults)
      expect(faultsOf('dev').filter((fault) => faultsOf('test').includes(fault))).toEqual([])
      expect(splits.size).toBe(all.length)
      for (const [id, split] of earlier) expect(splits.get(id)).toBe(split)
      expect([...earlier.values()].filter((split) => split === 'test').length).toBeGreaterThanOrEqual(earlier.size / 2)
    }),
  )
})

test('a quarter of unrelated puzzles is for development', () => {
  const splits = [...splitsOf(puzzlesOf(Array.from({ length: 20 }, (_, index) => [index]))).values()]
  expect(splits.filter((split) => split === 'dev')).toHaveLength(5)
  expect(splits).not.toContain('spare')
})
