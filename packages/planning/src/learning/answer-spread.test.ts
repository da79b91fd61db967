import { expect, test } from 'vitest'
import { AnswerSpread } from './answer-spread.ts'

function spreadAfter(counts) {
  const puzzles = Object.entries(counts).flatMap(([shape, count]) =>
    Array(count).fill({ leaves: [], result: { outcome: 'valid', hard: true, shape } }),
  )
  return new AnswerSpread(puzzles, { endpoints: [] })
}

test('the only shape that has been hard is held back, so that a campaign does not settle on it', () => {
  const spread = spreadAfter({ 'loud-victim': 10 })
  expect(spread.ofShape('loud-victim')).toBeLessThan(0.01)
  expect(spread.ofShape('several-causes')).toBe(1)
})

test('where two shapes are all that a system gives, the rarer is not given up for one that never was hard', () => {
  const spread = spreadAfter({ 'several-causes': 12, 'silent-culprit': 9 })
  expect(spread.ofShape('silent-culprit')).toBe(spread.ofShape('loud-distractor'))
  expect(spread.ofShape('several-causes')).toBeLessThan(0.2)
})
