import { answerSchema, gradeSchema } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { judged } from './judge.ts'
import { answerKeyOf, scoreAnswer } from './scoring.ts'

const answer = (causes, rest = {}) => answerSchema.parse({ opponent: 'a', causes, ...rest })
const keyOf = (...culprits) => ({ culprits, passed_over: [] })
const grade = (rest = {}) =>
  gradeSchema.parse({
    leaves: [],
    slo: { impact: 'violated', evidence: '' },
    outcome: 'valid',
    retro_grade: { detector_verdict: null, slo_impact: 'violated', notes: null },
    ...rest,
  })

test.each([
  [['cart'], true, true, 1],
  [['a', 'b', 'cart'], false, true, 1 / 3],
  [['a', 'b', 'c', 'cart'], false, false, 1 / 4],
  [['a', 'A', 'a_', 'cart'], false, true, 1 / 2],
  [['a'], false, false, 0],
  [[], false, false, 0],
])('%j is scored by the rank of the true cause', (causes, top1, top3, reciprocal_rank) => {
  expect(scoreAnswer(answer(causes), keyOf(['cart']))).toMatchObject({ top1, top3, reciprocal_rank, precision: null })
})

test('names are compared without case, dashes and underscores', () => {
  expect(scoreAnswer(answer([' TS_Order_service']), keyOf(['ts-order-service'])).top1).toBe(true)
})

test('either end counts for a network fault, only the app for an HTTP fault, and neither for a no-op', () => {
  const leaf = (chaos_type, app) => ({ chaos_type, app, target: { target_service: 'db' }, params: {} })
  const leaves = [leaf('NetworkDelay', 'cart'), leaf('HTTPRequestDelay', 'pay'), leaf('PodKill', 'ads')]
  const verdicts = ['landed', 'landed', 'noop'].map((verdict) => ({ verdict }))
  expect(answerKeyOf({ meaning: 1, leaves: verdicts }, leaves)).toEqual(keyOf(['cart', 'db'], ['pay']))
})

test('a batch is scored as a set: the one committed to, or else the first suspects', () => {
  const culprits = keyOf(['cart', 'db'], ['pay'])
  expect(scoreAnswer(answer(['db', 'ads', 'pay']), culprits)).toMatchObject({ precision: 0.5, recall: 0.5 })
  expect(scoreAnswer(answer(['cart', 'db']), culprits)).toMatchObject({ precision: 1, recall: 0.5 })
  const committed = answer(['db'], { root_causes: ['db', 'pay', 'ads', 'web'] })
  expect(scoreAnswer(committed, culprits)).toMatchObject({ precision: 0.5, recall: 1 })
})

test('a real answer overrules the panel either way', () => {
  expect(judged(grade({ panel_hard: true }), keyOf(['cart']), [answer(['cart'])], [])).toMatchObject({
    hard: false,
    hard_by: 'a',
    panel_hard: true,
    offline_rca: { correct: true, named_cause: 'cart' },
  })
  expect(judged(grade(), keyOf(['cart']), [answer(['web', 'cart'])], [])).toMatchObject({
    hard: true,
    offline_rca: { correct: false, named_cause: 'web', details: 'a ranked a true cause at 2.' },
  })
})

test.each(['crashed', 'timed-out'])('an opponent that %s has not been stumped', (status) => {
  const failed = answer([], { status })
  const alone = judged(grade(), keyOf(['cart']), [failed], [])
  expect(alone).toMatchObject({ hard: false, hard_by: 'panel', scores: [], offline_rca: null })
  expect(judged(grade(), keyOf(['cart']), [answer(['cart']), failed], []).hard_by).toBe('a')
})

test('a wrong answer to an absorbed fault is no win, and a no-op is not scored', () => {
  const wrong = [answer(['web'])]
  expect(judged(grade({ outcome: 'absorbed' }), keyOf(['cart']), wrong, [])).toMatchObject({
    hard: false,
    hard_by: null,
  })
  expect(judged(grade({ outcome: 'injection-noop' }), keyOf(), wrong, []).scores).toEqual([])
})

test('the setting picks the judge, and the order of arrival never does', () => {
  const answers = ['x', 'y', 'z'].map((opponent) => answer([opponent], { opponent }))
  fc.assert(
    fc.property(fc.shuffledSubarray(answers, { minLength: 3 }), (arrived) => {
      expect(judged(grade(), keyOf(['y']), arrived, ['absent', 'y'])).toMatchObject({ hard: false, hard_by: 'y' })
      expect(judged(grade(), keyOf(['y']), arrived, [])).toEqual(judged(grade(), keyOf(['y']), answers, []))
    }),
  )
})

test('a grade keeps its meaning when an answer comes: one cause of two was enough in meaning 1', () => {
  const hardIn = (meaning) => judged(grade({ meaning }), keyOf(['cart'], ['pay']), [answer(['cart'])], []).hard
  expect([hardIn(1), hardIn(2)]).toEqual([false, true])
})
