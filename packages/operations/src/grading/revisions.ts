import { isDeepStrictEqual } from 'node:util'
import { basisOf, type Calibration, criteriaOf, gradeOf, rescored } from '@stumper/analysis'
import { type Environment, type EventLog, loadProfiles, runningServices } from '@stumper/runtime'
import {
  type Criteria,
  currentGrade,
  type Grade,
  gradeSchema,
  type NewPuzzleEvent,
  type Puzzle,
  type PuzzleRef,
} from '@stumper/shared'
import type { z } from 'zod'
import { criteriaOfSettings } from './settings.ts'

/** Whether the log would hold the same, once it has checked, redacted and written `fresh`. */
export function isStoredAs<Value>(
  log: EventLog,
  schema: z.ZodType<Value>,
  fresh: Value,
  stored: Value | null | undefined,
): boolean {
  if (isDeepStrictEqual(fresh, stored)) return true
  return isDeepStrictEqual(JSON.parse(log.redact(JSON.stringify(schema.parse(fresh)))), stored)
}

/** Nothing where the grade is the one on record. Other criteria alone make no revision. */
export function revisionOf(log: EventLog, puzzle: Puzzle, grade: Grade): NewPuzzleEvent | undefined {
  const standing = currentGrade(puzzle)
  if (isStoredAs(log, gradeSchema, { ...grade, criteria: standing?.criteria }, standing)) return undefined
  return { type: 'puzzle.graded', data: { revision: (puzzle.grades.at(-1)?.revision ?? 0) + 1, grade } }
}

/** A puzzle with windows waits for its verdicts, and one that has a grade waits for news. */
export function needsGrade(puzzle: Puzzle): boolean {
  if (puzzle.grades.length > 0) return puzzle.stale
  return puzzle.ending !== null && (puzzle.verification !== null || puzzle.ending.windows === null)
}

export interface Grading {
  /** For a puzzle that has no criteria on record yet. */
  fallback: Criteria
  calibration?: Calibration
  isDue?: (puzzle: Puzzle) => boolean | Promise<boolean>
}

/** An answer changes who is stumped and nothing else, so only new verdicts need the profiles. */
async function dueGrade(log: EventLog, puzzle: Puzzle, { fallback, calibration }: Grading): Promise<Grade> {
  const [standing, { verification }] = [currentGrade(puzzle), puzzle]
  const criteria = criteriaOf(puzzle, fallback)
  const hasNewVerdicts =
    verification && !isDeepStrictEqual([verification.leaves, verification.slo], [standing?.leaves, standing?.slo])
  if (standing && !hasNewVerdicts) return rescored(puzzle, standing, criteria)
  const profiles = await loadProfiles(log, puzzle)
  return gradeOf(puzzle, profiles, criteria, (family) => calibration && basisOf(calibration, family, criteria.judges))
}

/** Grades the puzzle if that is due. Gives the grade when it made a revision. */
export async function gradeIfDue(log: EventLog, ref: PuzzleRef, grading: Grading): Promise<Grade | undefined> {
  const { isDue = needsGrade } = grading
  let due: Grade | undefined
  const appended = await log.updatePuzzle(ref, async (puzzle) => {
    if (!puzzle || !(await isDue(puzzle))) return undefined
    due = await dueGrade(log, puzzle, grading)
    return revisionOf(log, puzzle, due)
  })
  return appended ? due : undefined
}

/** Scores new answers at once. Only a puzzle with no criteria on record is left to a live grader, which knows its judge. */
export function answerGrading(log: EventLog, env: Environment): (ref: PuzzleRef) => Promise<unknown> {
  let services: Promise<string[]> | undefined
  const isDue = async (puzzle: Puzzle): Promise<boolean> => {
    if (puzzle.grades.length === 0 || !puzzle.stale) return false
    if (puzzle.criteria) return true
    services ??= runningServices(log)
    return !(await services).includes('grader')
  }
  return (ref) => gradeIfDue(log, ref, { fallback: criteriaOfSettings(env, ref.system), isDue })
}

export function changedFields(before: Grade, after: Grade): string[] {
  const old = new Map(Object.entries(before))
  const fresh: object = JSON.parse(JSON.stringify({ ...after, criteria: undefined }))
  return Object.entries(fresh).flatMap(([field, value]) => (isDeepStrictEqual(value, old.get(field)) ? [] : [field]))
}
