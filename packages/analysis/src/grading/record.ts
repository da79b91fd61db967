import { type Answer, groupBy } from '@stumper/shared'
import { gammaln } from 'simple-statistics'
import { type Rate, rateOfShares } from '../rate.ts'
import { sumOf } from '../steps.ts'
import { type AnswerKey, scoreAnswer } from './scoring.ts'

/** A puzzle of a benchmark. One with no culprits is a control, on which nothing was injected. */
export interface MarkedPuzzle {
  id: string
  key: AnswerKey
  /** What it is counted under besides `all`, such as `hard` or `family network`. */
  groups: string[]
}

/** One opponent's answers by puzzle, one for each run. */
export type AnswerSet = ReadonlyMap<string, readonly Answer[]>

const isControl = ({ key }: MarkedPuzzle): boolean => key.culprits.length === 0
const committed = ({ root_causes, causes }: Answer): string[] => root_causes ?? causes

const measures = {
  solved: (answer, key) => scoreAnswer(answer, key).solved === true,
  top1: (answer, key) => scoreAnswer(answer, key).top1,
  top3: (answer, key) => scoreAnswer(answer, key).top3,
  exact: (answer, key) => scoreAnswer({ ...answer, root_causes: committed(answer) }, key).solved === true,
} satisfies Record<string, (answer: Answer, key: AnswerKey) => boolean>

/** On a control, the right answer names nothing. */
export function isRight(answer: Answer, puzzle: MarkedPuzzle): boolean {
  if (answer.status !== 'answered') return false
  return isControl(puzzle) ? committed(answer).length === 0 : measures.solved(answer, puzzle.key)
}

/** Of a puzzle's runs. One that crashed or was never made has failed, or an opponent would gain by skipping the hard ones. */
function shareOf(runs: readonly Answer[] = [], holds: (answer: Answer) => boolean): number {
  return runs.filter((answer) => answer.status === 'answered' && holds(answer)).length / (runs.length || 1)
}

export interface RecordRow extends Record<keyof typeof measures, Rate> {
  group: string
  /** Puzzles with no answer in any run. */
  unanswered: number
}

export interface OpponentRecord {
  rows: RecordRow[]
  /** Among the controls that it answered. */
  false_alarms: Rate
}

export function recordOf(puzzles: readonly MarkedPuzzle[], answers: AnswerSet): OpponentRecord {
  const real = ({ id }: MarkedPuzzle): Answer[] => answers.get(id)?.filter(({ status }) => status === 'answered') ?? []
  const faulty = puzzles.filter((puzzle) => !isControl(puzzle))
  const groups = [...new Set(faulty.flatMap((puzzle) => puzzle.groups))].sort(
    (a, b) => Number(a.includes(' ')) - Number(b.includes(' ')) || a.localeCompare(b),
  )
  const rows = ['all', ...groups].map((group) => {
    const own = faulty.filter((puzzle) => group === 'all' || puzzle.groups.includes(group))
    const rate = (measure: keyof typeof measures): Rate =>
      rateOfShares(own.map(({ id, key }) => shareOf(answers.get(id), (answer) => measures[measure](answer, key))))
    const unanswered = own.filter((puzzle) => real(puzzle).length === 0).length
    return { group, unanswered, solved: rate('solved'), top1: rate('top1'), top3: rate('top3'), exact: rate('exact') }
  })
  const controls = puzzles.filter((puzzle) => isControl(puzzle) && real(puzzle).length > 0)
  const alarms = controls.map((puzzle) => shareOf(real(puzzle), (answer) => !isRight(answer, puzzle)))
  return { rows, false_alarms: rateOfShares(alarms) }
}

/** The exact sign test, two-sided. With one run each it is McNemar's. */
export function chanceOfSplit(gained: number, lost: number): number {
  const flips = gained + lost
  let tail = 0
  for (let few = 0; few <= Math.min(gained, lost); few++)
    tail += Math.exp(gammaln(flips + 1) - gammaln(few + 1) - gammaln(flips - few + 1) - flips * Math.LN2)
  return Math.min(1, 2 * tail)
}

const significance = 0.05
/** The normal quantiles of that level, two-sided, and of 80% power. */
const [zLevel, zPower] = [1.959964, 0.841621]
/** Where the two are level, the count is for a difference of this size. */
export const smallestDifference = 0.1

/** Connor's (1987) sample size for McNemar's test, if the shares of flips stay as they are. */
function puzzlesNeeded(gained: number, lost: number, puzzles: number): number {
  const difference = Math.abs(gained - lost) / puzzles || smallestDifference
  const flips = Math.max(difference, (gained + lost) / puzzles)
  return Math.ceil(((zLevel * Math.sqrt(flips) + zPower * Math.sqrt(flips - difference ** 2)) / difference) ** 2)
}

export interface Flip {
  puzzle: string
  /** The share of its runs that each solved. */
  old: number
  new: number
}

export interface PairedTest {
  verdict: 'better' | 'worse' | 'not proved'
  p_value: number
  /** Over the puzzles that both were given. */
  old: Rate
  new: Rate
  gained: Flip[]
  lost: Flip[]
  /** Null once there is a verdict. */
  more_puzzles: number | null
  /** Puzzles that only one of them was given. */
  unpaired: number
}

/** Whether `now` solves more than `old`, by the puzzles on which they differ. Controls play no part. */
export function pairedTest(puzzles: readonly MarkedPuzzle[], old: AnswerSet, now: AnswerSet): PairedTest {
  const asked = groupBy(
    puzzles.filter((puzzle) => !isControl(puzzle)),
    ({ id }) => sumOf([old, now], (answers) => Number(answers.has(id))),
  )
  const pairs = (asked.get(2) ?? []).map((puzzle): Flip => {
    const solved = (answers: AnswerSet): number => shareOf(answers.get(puzzle.id), (answer) => isRight(answer, puzzle))
    return { puzzle: puzzle.id, old: solved(old), new: solved(now) }
  })
  const [gained, lost] = [pairs.filter((pair) => pair.new > pair.old), pairs.filter((pair) => pair.new < pair.old)]
  const p_value = chanceOfSplit(gained.length, lost.length)
  const isProved = p_value <= significance
  const missing = puzzlesNeeded(gained.length, lost.length, pairs.length || 1) - pairs.length
  // The exact test asks for six flips at least, which the formula does not know.
  const forSixFlips = Math.ceil((6 * pairs.length) / Math.max(1, gained.length, lost.length)) - pairs.length
  return {
    verdict: !isProved ? 'not proved' : gained.length > lost.length ? 'better' : 'worse',
    p_value,
    old: rateOfShares(pairs.map((pair) => pair.old)),
    new: rateOfShares(pairs.map((pair) => pair.new)),
    gained,
    lost,
    more_puzzles: isProved ? null : Math.max(1, missing, gained.length === lost.length ? 0 : forSixFlips),
    unpaired: asked.get(1)?.length ?? 0,
  }
}
