import { evolvePuzzle, proposalSchema } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { delayOn, gradeOf, hard, lost } from '../../../../test/support/scripted-campaign.ts'
import { emptyScoreboard, scorePuzzle, scoreRound } from './scoreboard.ts'

const at = '2026-04-28T09:30:00.000Z'
const kinds = { solved: {}, hard, lost, absorbed: { outcome: 'absorbed' } }
const kind = fc.constantFrom(...Object.keys(kinds))

function puzzleOf(round: number, kind: string) {
  const data = proposalSchema.parse({ id: `r${round}p1`, round, leaves: [delayOn('cart')], hypothesis: '' })
  const proposed = evolvePuzzle(undefined, {
    system: 's',
    campaign: 'c',
    puzzle: data.id,
    seq: 1,
    at,
    type: 'puzzle.proposed',
    data,
  })
  return { ...proposed, grades: [{ revision: 1, at, grade: gradeOf('cart', kinds[kind]) }] }
}

test('however long the campaign, each period holds the current grades of just its own rounds', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(kind, kind), { minLength: 1, maxLength: 250, size: 'max' }), (rounds) => {
      const board = emptyScoreboard()
      for (const [round, [first]] of rounds.entries()) {
        scoreRound(board, round, at)
        scorePuzzle(board, puzzleOf(round, first), 1)
      }
      for (const [round, [first, revised]] of rounds.entries()) {
        scorePuzzle(board, puzzleOf(round, first), -1)
        scorePuzzle(board, puzzleOf(round, revised), 1)
      }
      const hardAmong = (some: typeof rounds) => some.filter(([, revised]) => revised === 'hard').length
      expect(board.periods.length).toBeLessThanOrEqual(48)
      expect(board.total).toMatchObject({ graded: rounds.length, hard: hardAmong(rounds) })
      for (const period of board.periods) {
        const own = rounds.slice(period.first_round, period.last_round + 1)
        expect(period).toMatchObject({ graded: own.length, hard: hardAmong(own) })
      }
    }),
    { numRuns: 20 },
  )
})

test("opponents' scores count valid puzzles alone, as calibration does", () => {
  const score = {
    opponent: 'a',
    version: '',
    top1: true,
    top3: true,
    reciprocal_rank: 1,
    precision: null,
    recall: null,
  }
  const board = emptyScoreboard()
  for (const [round, kind] of ['solved', 'absorbed'].entries()) {
    const puzzle = puzzleOf(round, kind)
    puzzle.grades[0].grade.scores = [score]
    scorePuzzle(board, puzzle, 1)
  }
  expect(board.opponents.get('a')).toMatchObject({ answered: 1, top1: 1 })
})
