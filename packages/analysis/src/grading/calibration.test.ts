import fc from 'fast-check'
import { expect, test } from 'vitest'
import { gradeOf } from '../../../../test/support/scripted-campaign.ts'
import { agreementOf, basisOf, calibrationProjection, corrected, puzzlesCalibratedOn } from './calibration.ts'

const score = (opponent, top1) => ({
  opponent,
  version: '',
  top1,
  top3: true,
  reciprocal_rank: top1 ? 1 : 0.5,
  precision: null,
  recall: null,
})
const graded = (puzzle, estimated_difficulty, scores, changes = {}) => ({
  type: 'puzzle.graded',
  puzzle,
  data: {
    revision: 2,
    grade: gradeOf('cart', {
      scores,
      simulated_rca: { inference_chain_length: 2, decoy_hypotheses: [], estimated_difficulty },
      ...changes,
    }),
  },
})
const excluded = (puzzle, excluded) => ({ type: 'puzzle.excluded', puzzle, data: { excluded } })
const fold = (events) => events.reduce(calibrationProjection.evolve, calibrationProjection.initial('shop'))

test('agreement is reported per opponent and family', () => {
  const pod = { leaves: [{ app: 'cart', chaos_type: 'PodKill', verdict: 'landed', evidence: '' }] }
  const rows = agreementOf(
    fold([
      graded('1', 'high', [score('a', false), score('b', true)], { panel_hard: true }),
      graded('2', 'low', [score('a', false)]),
      graded('3', 'low', [score('a', true)], pod),
    ]),
  )
  expect(
    rows.map(({ opponent, family, answered, stumped, agreement }) => [opponent, family, answered, stumped, agreement]),
  ).toEqual([
    ['a', 'network', 2, 2, 0.5],
    ['a', 'pod', 1, 0, 1],
    ['a', 'all', 3, 2, 2 / 3],
    ['b', 'network', 1, 0, 0],
    ['b', 'all', 1, 0, 0],
  ])
  expect(rows[0]).toMatchObject({
    mrr: 0.5,
    panel_agreement: 0.5,
    by_difficulty: { high: { answered: 1, stumped: 1 } },
  })
})

test('a revision replaces what a puzzle counted for, and an exclusion suspends it', () => {
  const history = [graded('1', 'low', [score('a', false)]), graded('1', 'low', [score('a', true)])]
  expect(agreementOf(fold(history))[0]).toMatchObject({ answered: 1, stumped: 0 })
  expect(agreementOf(fold([...history, excluded('1', true)]))).toEqual([])
  expect(agreementOf(fold([...history, excluded('1', true), excluded('1', false)]))).toEqual(agreementOf(fold(history)))
  expect(agreementOf(fold([...history, graded('1', 'low', [score('a', true)], { outcome: 'absorbed' })]))).toEqual([])
})

test('an estimate is corrected by the preferred judge once it has answered five of the family', () => {
  const answered = (count) =>
    fold(Array.from({ length: count }, (_, id) => graded(`${id}`, 'low', [score('a', true), score('b', false)])))
  expect(basisOf(answered(4), 'network', [])).toBeUndefined()
  expect(basisOf(answered(20), 'pod', [])).toBeUndefined()
  expect(corrected('low', basisOf(answered(20), 'network', ['b'])).difficulty).toBe('high')
  expect(corrected('high', basisOf(answered(20), 'network', [])).difficulty).toBe('low')
  expect(answered(puzzlesCalibratedOn + 50).answered).toHaveLength(puzzlesCalibratedOn)
})

test('being stumped once more never lowers a corrected chance', () => {
  const tally = fc.tuple(fc.nat(50), fc.nat(50)).map(([stumped, solved]) => ({ answered: stumped + solved, stumped }))
  const level = fc.constantFrom('low', 'medium', 'high')
  fc.assert(
    fc.property(fc.record({ low: tally, medium: tally, high: tally }), level, level, (basis, estimate, where) => {
      const more = { ...basis, [where]: { answered: basis[where].answered + 1, stumped: basis[where].stumped + 1 } }
      expect(corrected(estimate, more).chance_hard).toBeGreaterThanOrEqual(corrected(estimate, basis).chance_hard)
      expect(corrected(estimate, more).chance_hard).toBeLessThanOrEqual(1)
    }),
  )
})
