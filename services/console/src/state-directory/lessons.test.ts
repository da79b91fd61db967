import { expect, test } from 'vitest'
import { delayOn, gradeOf, hard } from '../../../../test/support/scripted-campaign.ts'
import { countPuzzle, emptyFaultStats } from '../read-model/fault-stats.ts'
import { memoryLessonsOf } from './lessons.ts'

const at = '2026-04-28T09:30:00Z'

function puzzleOf(verdicts: Record<string, string>, changes: object = {}) {
  const leaves = Object.entries(verdicts).map(([app, verdict]) => ({ ...gradeOf(app).leaves[0], verdict }))
  return {
    puzzle: 'r1p1',
    proposal: { leaves: Object.keys(verdicts).map(delayOn) },
    grades: [{ grade: gradeOf('cart', { leaves, ...changes }) }],
  }
}

test('a hard batch is one template, which a real answer corrects', () => {
  const faultStats = emptyFaultStats()
  const both = { cart: 'landed', stock: 'landed' }
  countPuzzle(faultStats, puzzleOf(both, hard), 1, at)
  expect(memoryLessonsOf(faultStats, false).templates).toEqual([
    '- 2026-04-28: A batch was hard for the panel: NetworkDelay cart -> db latency=300 + NetworkDelay stock -> db latency=300 (r1p1, 4 hops, blamed on web).',
  ])
  countPuzzle(faultStats, puzzleOf(both, hard), -1, at)
  countPuzzle(faultStats, puzzleOf(both, { ...hard, hard: false, hard_by: 'sleuth' }), 1, at)
  expect(memoryLessonsOf(faultStats, false)).toMatchObject({
    templates: [],
    antiPatterns: [expect.stringMatching(/Corrected: the batch .* sleuth solved it/)],
  })
})

test('a fault that did not land beside one that did is not held against its target', () => {
  const faultStats = emptyFaultStats()
  countPuzzle(faultStats, puzzleOf({ cart: 'landed', stock: 'noop' }), 1, at)
  countPuzzle(faultStats, puzzleOf({ auth: 'noop' }, { outcome: 'injection-noop', hard_by: null }), 1, at)
  expect(memoryLessonsOf(faultStats, false).antiPatterns).toEqual([
    expect.stringContaining('NetworkDelay on auth did not land in 1 of 1 try'),
  ])
})
