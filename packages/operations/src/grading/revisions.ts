import { isDeepStrictEqual } from 'node:util'
import { type BasisOf, gradeOf, withAnswers } from '@stumper/analysis'
import { type Environment, type EventLog, loadProfiles, loadSettings, runningServices } from '@stumper/runtime'
import {
  currentGrade,
  type Grade,
  gradeSchema,
  type NewPuzzleEvent,
  type Puzzle,
  type PuzzleRef,
} from '@stumper/shared'
import type { z } from 'zod'
import { criteriaOf, type GradingSettings, gradingSettings, keepingJudge } from './settings.ts'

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

/** Nothing where the grade is the one on record. */
export function revisionOf(log: EventLog, puzzle: Puzzle, grade: Grade): NewPuzzleEvent | undefined {
  if (isStoredAs(log, gradeSchema, grade, currentGrade(puzzle))) return undefined
  return { type: 'puzzle.graded', data: { revision: (puzzle.grades.at(-1)?.revision ?? 0) + 1, grade } }
}

/** A puzzle with windows waits for its verdicts, and one that has a grade waits for news. */
export function needsGrade(puzzle: Puzzle): boolean {
  if (puzzle.grades.length > 0) return puzzle.stale
  return puzzle.ending !== null && (puzzle.verification !== null || puzzle.ending.windows === null)
}

export interface Grading {
  settings: GradingSettings
  basisOf?: BasisOf
  isDue?: (puzzle: Puzzle) => boolean
}

/** An answer changes who is stumped and nothing else, so the grade stays under the rules that it was made by. */
async function dueGrade(log: EventLog, puzzle: Puzzle, settings: GradingSettings, basisOf?: BasisOf): Promise<Grade> {
  const [standing, { verification }] = [currentGrade(puzzle), puzzle]
  const hasNewVerdicts =
    verification && !isDeepStrictEqual([verification.leaves, verification.slo], [standing?.leaves, standing?.slo])
  if (standing && !hasNewVerdicts) return withAnswers(puzzle, standing, settings.STUMPER_JUDGE)
  return gradeOf(puzzle, await loadProfiles(log, puzzle), criteriaOf(settings, puzzle.system), basisOf)
}

/** Grades the puzzle if that is due. Gives the grade when it made a revision. */
export async function gradeIfDue(log: EventLog, ref: PuzzleRef, grading: Grading): Promise<Grade | undefined> {
  const { settings, basisOf, isDue = needsGrade } = grading
  let grade: Grade | undefined
  const appended = await log.updatePuzzle(ref, async (puzzle) => {
    if (!puzzle || !isDue(puzzle)) return undefined
    grade = await dueGrade(log, puzzle, settings, basisOf)
    return revisionOf(log, puzzle, grade)
  })
  return appended ? grade : undefined
}

/** For a command that appends answers. It leaves them to a grader where one runs, since that knows the campaign's judge. */
export async function answerGrading(log: EventLog, env: Environment): Promise<(ref: PuzzleRef) => Promise<void>> {
  const settings = loadSettings(gradingSettings, env)
  const hasGrader = (await runningServices(log)).includes('grader')
  return async (ref) => {
    if (hasGrader) return
    await log.updatePuzzle(ref, async (puzzle) => {
      if (!puzzle || puzzle.grades.length === 0 || !puzzle.stale) return undefined
      return revisionOf(log, puzzle, await dueGrade(log, puzzle, keepingJudge(settings, puzzle)))
    })
  }
}

export function changedFields(before: Grade, after: Grade): string[] {
  const old = new Map(Object.entries(before))
  const fresh: object = JSON.parse(JSON.stringify(after))
  return Object.entries(fresh).flatMap(([field, value]) => (isDeepStrictEqual(value, old.get(field)) ? [] : [field]))
}
