import { gradePuzzle, predictionResult, verify } from '@stumper/analysis'
import { corrected, familyOfGrade, judged, landedCulprits, type PuzzleFamily } from '@stumper/opponents'
import { settingsOfSystem } from '@stumper/runtime'
import {
  type CalibrationBasis,
  currentGrade,
  type Grade,
  leavesThatRan,
  type Profiles,
  type Puzzle,
  type Verification,
} from '@stumper/shared'
import type { GradingSettings } from './settings.ts'

/** How real opponents have done on a family so far. */
export type BasisOf = (family: PuzzleFamily) => CalibrationBasis | undefined

/** `problem` says why there are no profiles. */
export function verificationOf(
  puzzle: Puzzle,
  profiles: Profiles | null,
  settings: Omit<GradingSettings, 'STUMPER_JUDGE'>,
  problem?: string,
): Verification {
  const { system, ending } = puzzle
  const { entrance } = settingsOfSystem(settings, system)
  const seen = { resources: ending?.resources, disturbance: ending?.disturbance ?? problem }
  return verify({ system, leaves: leavesThatRan(puzzle), profiles, entrance, ...seen }, settings.STUMPER_RULES)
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
  settings: GradingSettings,
  basisOf?: BasisOf,
): Grade {
  const { system, verification, proposal } = puzzle
  const leaves = leavesThatRan(puzzle)
  const { entrance } = settingsOfSystem(settings, system)
  const known = { ending: puzzle.ending ?? undefined, prediction: proposal.prediction, entrance }
  const byPanel = gradePuzzle({ system, leaves, verification, profiles, ...known }, settings.STUMPER_RULES)
  const grade = withAnswers(puzzle, byPanel, settings.STUMPER_JUDGE)
  return { ...grade, calibrated: calibratedOf(puzzle, grade, basisOf) }
}

/** A command that names no judge leaves the choice as it was made for the puzzle's latest grade. */
export function keepingJudge(settings: GradingSettings, puzzle: Puzzle): GradingSettings {
  if (settings.STUMPER_JUDGE.length > 0) return settings
  return { ...settings, STUMPER_JUDGE: currentGrade(puzzle)?.scores.map((score) => score.opponent) ?? [] }
}
