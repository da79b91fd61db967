import {
  type CalibrationBasis,
  type Grade,
  leavesThatRan,
  type Profiles,
  type Puzzle,
  type Verification,
} from '@stumper/shared'
import type { Rules } from '../rules.ts'
import { verify } from '../verify.ts'
import { corrected, familyOfGrade, type PuzzleFamily } from './calibration.ts'
import { gradePuzzle } from './grade.ts'
import { judged } from './judge.ts'
import { predictionResult } from './outcome.ts'
import { landedCulprits } from './scoring.ts'

export interface Criteria {
  rules: Rules
  entrance?: string
  judges: readonly string[]
}

/** How real opponents have done on a family so far. */
export type BasisOf = (family: PuzzleFamily) => CalibrationBasis | undefined

/** `problem` says why there are no profiles. */
export function verificationOf(
  puzzle: Puzzle,
  profiles: Profiles | null,
  { rules, entrance }: Omit<Criteria, 'judges'>,
  problem?: string,
): Verification {
  const { system, ending } = puzzle
  const seen = { resources: ending?.resources, disturbance: ending?.disturbance ?? problem }
  return verify({ system, leaves: leavesThatRan(puzzle), profiles, entrance, ...seen }, rules)
}

/** A puzzle keeps the basis of its first valid grade, so neither its own answer nor a replay moves its estimate. */
function calibratedOf(puzzle: Puzzle, grade: Grade, basisOf?: BasisOf): Grade['calibrated'] {
  const family = familyOfGrade(grade)
  if (grade.outcome !== 'valid' || !family || !grade.simulated_rca) return null
  const first = puzzle.grades.find((old) => old.grade.outcome === 'valid' && familyOfGrade(old.grade) === family)
  const basis = first ? first.grade.calibrated?.basis : basisOf?.(family)
  return basis ? { ...corrected(grade.simulated_rca.estimated_difficulty, basis), basis } : null
}

/** Lays the puzzle's answers over a grade. No threshold plays a part in that. */
export function withAnswers(puzzle: Puzzle, unjudged: Grade, judges: readonly string[]): Grade {
  const grade = judged(unjudged, landedCulprits(leavesThatRan(puzzle), unjudged.leaves), puzzle.answers, judges)
  return { ...grade, prediction: predictionResult(puzzle.proposal.prediction, grade) }
}

export function gradeOf(
  puzzle: Puzzle,
  profiles: Profiles | null,
  { rules, entrance, judges }: Criteria,
  basisOf?: BasisOf,
): Grade {
  const { system, verification, proposal } = puzzle
  const leaves = leavesThatRan(puzzle)
  const known = { ending: puzzle.ending ?? undefined, prediction: proposal.prediction, entrance }
  const byPanel = gradePuzzle({ system, leaves, verification, profiles, ...known }, rules)
  const grade = withAnswers(puzzle, byPanel, judges)
  return { ...grade, calibrated: calibratedOf(puzzle, grade, basisOf) }
}
