import { answerSchema, seededRandom } from '@stumper/shared'
import { expect, test } from 'vitest'
import { chanceOfSplit, pairedTest, recordOf } from './record.ts'

const puzzle = (id, culprits = [['cart']], groups = []) => ({ id, key: { culprits, passed_over: [] }, groups })
const says = (causes, more = {}) => answerSchema.parse({ opponent: 'a', causes, ...more })
const many = (count) => Array.from({ length: count }, (_, index) => puzzle(`p${index}`))
const solving = (puzzles, solves) =>
  new Map(puzzles.map(({ id }, index) => [id, [says([solves(index) ? 'cart' : 'web'])]]))

test('a record counts a skipped puzzle as failed, runs as shares, and any name on a control as a false alarm', () => {
  const puzzles = [
    puzzle('a', undefined, ['hard']),
    puzzle('b'),
    puzzle('c'),
    puzzle('d'),
    puzzle('x', []),
    puzzle('y', []),
  ]
  const { rows, false_alarms } = recordOf(
    puzzles,
    new Map([
      ['a', [says(['cart', 'web'])]],
      ['b', [says(['cart']), says(['web', 'cart'])]],
      ['c', [says([], { status: 'crashed' })]],
      ['x', [says(['web'], { root_causes: [] })]],
      ['y', [says(['web'])]],
    ]),
  )
  expect(rows).toMatchObject([
    { group: 'all', unanswered: 2, solved: { passed: 1.5, of: 4 }, top3: { passed: 2 }, exact: { passed: 0.5 } },
    { group: 'hard', solved: { rate: 1 }, exact: { rate: 0 } },
  ])
  expect(false_alarms).toMatchObject({ passed: 1, of: 2 })
})

test.each([
  [0, 0, 1],
  [6, 0, 0.03125],
  [2, 8, 0.109375],
  [600, 600, 1],
])('%i gained and %i lost have a chance of %f', (gained, lost, chance) => {
  expect(chanceOfSplit(gained, lost)).toBeCloseTo(chance, 6)
})

test('the verdict goes by the puzzles that both were given', () => {
  const puzzles = many(20)
  const [weak, strong] = [solving(puzzles, (index) => index < 10), solving(puzzles, (index) => index < 17)]
  expect(pairedTest(puzzles, weak, strong)).toMatchObject({ verdict: 'better', lost: [], more_puzzles: null })
  expect(pairedTest(puzzles, strong, weak).verdict).toBe('worse')
  for (const id of ['p15', 'p16']) weak.delete(id)
  expect(pairedTest(puzzles, weak, strong)).toMatchObject({
    verdict: 'not proved',
    unpaired: 2,
    new: { passed: 15, of: 18 },
  })
})

test('equal agents are seldom told apart, and the puzzles that it asks for mostly settle a real difference', () => {
  const random = seededRandom('paired')
  const proved = (count, gains, losses) =>
    Array.from({ length: 200 }, () => {
      const [puzzles, draws] = [many(count), Array.from({ length: count }, random)]
      const [old, now] = [(draw) => draw > gains, (draw) => draw < 1 - losses]
      return pairedTest(
        puzzles,
        solving(puzzles, (at) => old(draws[at])),
        solving(puzzles, (at) => now(draws[at])),
      )
    }).filter(({ verdict }) => verdict !== 'not proved').length / 200
  expect(proved(40, 0.2, 0.2)).toBeLessThan(0.08)
  const few = many(10)
  const { more_puzzles } = pairedTest(
    few,
    solving(few, (at) => at >= 3),
    solving(few, (at) => at < 9),
  )
  expect(proved(10 + more_puzzles, 0.3, 0.1)).toBeGreaterThan(0.65)
})
