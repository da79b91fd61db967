import {
  type Criteria,
  currentGrade,
  type Grade,
  leavesThatRan,
  type Profiles,
  type Puzzle,
  type Verification,
} from '@stumper/shared'
import { rulesSchema } from '../rules.ts'
import { verify } from '../verify.ts'
import { familyOfGrade } from './calibration.ts'
import { type GradeInput, grade, withAnswers } from './grade.ts'

// Turns a puzzle of the log and its criteria into the arguments of `verify` and `grade`.

/** A threshold that has gone since the criteria were recorded is dropped, and a new one gets its default. */
const recordedRulesSchema = rulesSchema.strip()

/** Release 0.1.0 recorded no criteria. Such a puzzle takes the fallback, and keeps its judge unless that names one. */
export function criteriaOf(puzzle: Puzzle, fallback: Criteria): Criteria {
  if (puzzle.criteria) return puzzle.criteria
  if (fallback.judges.length > 0) return fallback
  return { ...fallback, judges: currentGrade(puzzle)?.scores.map((score) => score.opponent) ?? [] }
}

function inputOf(puzzle: Puzzle, { entrance, judges }: Criteria): Omit<GradeInput, 'profiles'> {
  const { system, verification, ending, answers, proposal } = puzzle
  const leaves = leavesThatRan(puzzle)
  return { system, entrance, leaves, verification, ending, answers, judges, prediction: proposal.prediction }
}

/** `problem` says why there are no profiles. */
export function verificationOf(
  puzzle: Puzzle,
  profiles: Profiles | null,
  criteria: Criteria,
  problem?: string,
): Verification {
  const seen = { profiles, resources: puzzle.ending?.resources, disturbance: puzzle.ending?.disturbance ?? problem }
  return verify({ ...inputOf(puzzle, criteria), ...seen }, recordedRulesSchema.parse(criteria.rules))
}

export function gradeOf(
  puzzle: Puzzle,
  profiles: Profiles | null,
  criteria: Criteria,
  latestBasis?: GradeInput['basisOf'],
): Grade {
  // A puzzle keeps the basis of its first valid grade, so neither its own answer nor a replay moves its estimate.
  const basisOf: GradeInput['basisOf'] = (family) => {
    const first = puzzle.grades.find((old) => old.grade.outcome === 'valid' && familyOfGrade(old.grade) === family)
    return first ? first.grade.calibrated?.basis : latestBasis?.(family)
  }
  const input = { ...inputOf(puzzle, criteria), profiles, basisOf }
  return { ...grade(input, recordedRulesSchema.parse(criteria.rules)), criteria }
}

/** The standing grade, with the puzzle's present answers scored. */
export function rescored(puzzle: Puzzle, standing: Grade, criteria: Criteria): Grade {
  return { ...withAnswers(standing, inputOf(puzzle, criteria)), criteria: puzzle.criteria }
}
