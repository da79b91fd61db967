import {
  type AnswerScore,
  type CalibrationBasis,
  type Difficulty,
  type Family,
  familyOf,
  type Grade,
  groupBy,
  opponentLabel,
  type RecordedEvent,
  type Tally,
} from '@stumper/shared'
import { inJudgeOrder } from './judge.ts'
import { countedScores, isSolved, meanOf, type ScoreSummary, summariseScores } from './scoring.ts'

/** A puzzle in which several leaves landed is a kind of its own. */
export type PuzzleFamily = Family | 'batch'

interface AnsweredPuzzle {
  id: string
  family: PuzzleFamily
  difficulty: Difficulty
  panel_hard: boolean
  chance_hard: number | null
  scores: AnswerScore[]
}

export interface Calibration {
  /** The latest valid puzzles that an opponent has answered, oldest first. */
  answered: AnsweredPuzzle[]
  excluded: string[]
}

/** Opponents change, so old answers say little. This also keeps the state from growing with the log. */
export const puzzlesCalibratedOn = 2000
const fewestAnswers = 5
/** What each estimate claims before any answer is known, and how many answers that claim is worth. */
const claimedChance: Record<Difficulty, number> = { low: 0.15, medium: 0.5, high: 0.85 }
const claimWeight = 4

export function familyOfGrade(grade: Grade): PuzzleFamily | undefined {
  const [first, second] = grade.leaves.filter((leaf) => leaf.verdict === 'landed')
  return second ? 'batch' : first && familyOf(first)
}

function evolve(state: Calibration, event: RecordedEvent): Calibration {
  if (event.type === 'puzzle.excluded') {
    const others = state.excluded.filter((id) => id !== event.puzzle)
    return { ...state, excluded: event.data.excluded ? [...others, event.puzzle] : others }
  }
  if (event.type !== 'puzzle.graded') return state
  const { grade, revision } = event.data
  const place = revision === 1 ? -1 : state.answered.findLastIndex(({ id }) => id === event.puzzle)
  const family = familyOfGrade(grade)
  if (countedScores(grade).length === 0 || !family || !grade.simulated_rca) {
    if (place >= 0) state.answered.splice(place, 1)
    return state
  }
  state.answered[place >= 0 ? place : state.answered.length] = {
    id: event.puzzle,
    family,
    difficulty: grade.simulated_rca.estimated_difficulty,
    panel_hard: grade.panel_hard,
    chance_hard: grade.calibrated?.chance_hard ?? null,
    scores: grade.scores,
  }
  if (state.answered.length > puzzlesCalibratedOn) state.answered.shift()
  return state
}

export const calibrationProjection = {
  name: 'calibration',
  version: 1,
  initial: (): Calibration => ({ answered: [], excluded: [] }),
  evolve,
}

type Sample = AnsweredPuzzle & { score: AnswerScore }

function samplesOf(state: Calibration): Sample[] {
  const excluded = new Set(state.excluded)
  return state.answered
    .filter(({ id }) => !excluded.has(id))
    .flatMap((puzzle) => puzzle.scores.map((score) => ({ ...puzzle, score })))
}

function talliesOf(samples: readonly Sample[]): Record<Difficulty, Tally> {
  const tally = (difficulty: Difficulty): Tally => {
    const own = samples.filter((sample) => sample.difficulty === difficulty)
    return { answered: own.length, stumped: own.filter(({ score }) => !isSolved(score)).length }
  }
  return { low: tally('low'), medium: tally('medium'), high: tally('high') }
}

/** The record on this family of the first judge who has answered enough of it. */
export function basisOf(
  state: Calibration,
  family: PuzzleFamily,
  preferredJudges: readonly string[],
): CalibrationBasis | undefined {
  const samples = samplesOf(state).filter((sample) => sample.family === family)
  const opponents = samples.map(({ score }) => score.opponent)
  const names = preferredJudges.map((judge) => judge.replace(/@.*/, ''))
  for (const opponent of inJudgeOrder(opponents, names)) {
    // Of several versions, the one that would judge comes first in a puzzle's scores.
    const own = samples.filter(({ score, scores }) => score === scores.find((one) => one.opponent === opponent))
    if (own.length >= fewestAnswers) return { opponent, ...talliesOf(own) }
  }
  return undefined
}

/** Starts from the estimate's claim, moves it toward the rest of the family, and then toward puzzles of its own estimate. */
export function corrected(
  estimate: Difficulty,
  basis: CalibrationBasis,
): { difficulty: Difficulty; chance_hard: number } {
  const own = basis[estimate]
  const rest = (count: keyof Tally): number => basis.low[count] + basis.medium[count] + basis.high[count] - own[count]
  const prior = (rest('stumped') + claimWeight * claimedChance[estimate]) / (rest('answered') + claimWeight)
  const chance = (own.stumped + claimWeight * prior) / (own.answered + claimWeight)
  const difficulty = chance < 1 / 3 ? 'low' : chance < 2 / 3 ? 'medium' : 'high'
  return { difficulty, chance_hard: Number(chance.toFixed(3)) }
}

export interface Agreement extends ScoreSummary {
  opponent: string
  version: string
  family: PuzzleFamily | 'all'
  answered: number
  stumped: number
  /** The share of puzzles that were estimated `high` and stumped it, or were not and did not. */
  agreement: number | null
  /** The same for the panel's own `hard`, and for a corrected chance of a half or more. */
  panel_agreement: number | null
  corrected_agreement: number | null
  by_difficulty: Record<Difficulty, Tally>
}

function rowOf({ opponent, version }: AnswerScore, family: Agreement['family'], samples: readonly Sample[]): Agreement {
  const agreeing = (saysHard: (sample: Sample) => boolean | null): number | null =>
    meanOf(samples.map((sample) => (saysHard(sample) === null ? null : saysHard(sample) !== isSolved(sample.score))))
  return {
    opponent,
    version,
    family,
    answered: samples.length,
    stumped: samples.filter(({ score }) => !isSolved(score)).length,
    agreement: agreeing((sample) => sample.difficulty === 'high'),
    panel_agreement: agreeing((sample) => sample.panel_hard),
    corrected_agreement: agreeing((sample) => (sample.chance_hard === null ? null : sample.chance_hard >= 0.5)),
    ...summariseScores(samples.map(({ score }) => score)),
    by_difficulty: talliesOf(samples),
  }
}

/** For each version of each opponent, a row per family and then one for `all`. */
export function agreementOf(state: Calibration): Agreement[] {
  const versions = [...groupBy(samplesOf(state), ({ score }) => opponentLabel(score))]
  return versions
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, own]) => {
      const [{ score: opponent }] = own
      const ofFamily = (family: PuzzleFamily): Sample[] => own.filter((sample) => sample.family === family)
      const families = [...new Set(own.map((sample) => sample.family))].sort()
      return [...families.map((family) => rowOf(opponent, family, ofFamily(family))), rowOf(opponent, 'all', own)]
    })
}
