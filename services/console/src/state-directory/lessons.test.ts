import { expect, test } from 'vitest'
import { delayOn, gradeOf, hard } from '../../../../test/support/scripted-campaign.ts'
import { emptyExperience, learnFrom } from '../chronicle/experience.ts'
import { lessonsOf } from './lessons.ts'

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
  const experience = emptyExperience()
  const both = { cart: 'landed', stock: 'landed' }
  learnFrom(experience, puzzleOf(both, hard), 1, at)
  expect(lessonsOf(experience, false).templates).toEqual([
    '- 2026-04-28: A batch was hard for the panel: NetworkDelay cart -> db latency=300 + NetworkDelay stock -> db latency=300 (r1p1, 4 hops, blamed on web).',
  ])
  learnFrom(experience, puzzleOf(both, hard), -1, at)
  learnFrom(experience, puzzleOf(both, { ...hard, hard: false, hard_by: 'sleuth' }), 1, at)
  expect(lessonsOf(experience, false)).toMatchObject({
    templates: [],
    antiPatterns: [expect.stringMatching(/Corrected: the batch .* sleuth solved it/)],
  })
})

test('a fault that did not land beside one that did is not held against its target', () => {
  const experience = emptyExperience()
  learnFrom(experience, puzzleOf({ cart: 'landed', stock: 'noop' }), 1, at)
  learnFrom(experience, puzzleOf({ auth: 'noop' }, { outcome: 'injection-noop', hard_by: null }), 1, at)
  expect(lessonsOf(experience, false).antiPatterns).toEqual([
    expect.stringContaining('NetworkDelay on auth did not land in 1 of 1 try'),
  ])
})
