import { isDeepStrictEqual } from 'node:util'
import { criteriaOf, gradeOf, headlineChanges, verificationOf } from '@stumper/analysis'
import { type EventLog, loadProfiles } from '@stumper/runtime'
import {
  currentGrade,
  type EventData,
  type Profiles,
  type Puzzle,
  type Verification,
  verificationSchema,
} from '@stumper/shared'
import type { OperationContext } from '../operation.ts'
import { changedFields, isStoredAs, revisionOf } from './revisions.ts'
import type { ChangeCounts, RegradeRequest, ReportLine, Revised, Skipped } from './schemas.ts'
import { eachPuzzle } from './selection.ts'
import { criteriaOfSettings } from './settings.ts'

export type ReplayContext = Pick<OperationContext, 'log' | 'system' | 'env' | 'signal' | 'onProgress'>

/** Passes on what changed or was skipped, and ends with the count. */
export async function* summed<Line extends { puzzle: string }>(
  results: AsyncIterable<Line | Skipped | 'unchanged'>,
  onProgress: ReplayContext['onProgress'],
): AsyncGenerator<Line | Skipped | ChangeCounts> {
  const summary: ChangeCounts = { puzzles: 0, changed: 0 }
  for await (const result of results) {
    summary.puzzles++
    if (result !== 'unchanged' && !('skipped' in result)) summary.changed++
    if (result !== 'unchanged') yield result
    onProgress?.(summary.puzzles)
  }
  yield summary
}

function hasVerdicts(log: EventLog, { verification }: Puzzle, fresh: EventData<'puzzle.verified'>): boolean {
  const verdicts = ({ leaves, slo }: Verification): Verification => ({ leaves, slo })
  return (
    verification?.profiles === fresh.profiles &&
    isStoredAs(log, verificationSchema, verdicts(fresh), verdicts(verification))
  )
}

/**
 * Computes a graded puzzle's verdicts and grade again, on the stored profiles of that name. The verdicts are appended
 * first, with their criteria, so after a crash between the two a grader or the next replay gives the same grade.
 */
export async function replayPuzzle(
  { log, system, env }: ReplayContext,
  { dry_run, rules, entrance, judges }: RegradeRequest,
  first: Puzzle,
  stored: { name: string; profiles: Profiles } | null,
): Promise<Revised | 'unchanged'> {
  const before = currentGrade(first)
  const asked = { ...(rules && { rules }), ...(entrance !== undefined && { entrance }), ...(judges && { judges }) }
  for (let puzzle: Puzzle | undefined = first; before && puzzle; puzzle = await log.loadPuzzle(first)) {
    const recorded = puzzle.verification
    // Someone has rebuilt the profiles meanwhile, and grades them too.
    if (recorded?.profiles !== first.verification?.profiles && recorded?.profiles !== stored?.name) break
    const criteria = { ...(puzzle.criteria ?? criteriaOf(puzzle, criteriaOfSettings(env, system))), ...asked }
    const verification = stored
      ? { ...verificationOf(puzzle, stored.profiles, criteria), profiles: stored.name }
      : recorded
    const grade = gradeOf({ ...puzzle, verification }, stored?.profiles ?? null, criteria)
    const revision = revisionOf(log, puzzle, grade)
    // New criteria that leave the grade as it is still hold for later answers, so the verdicts record them.
    const onlyCriteriaChange =
      !revision && Object.keys(asked).length > 0 && !isDeepStrictEqual(criteria, puzzle.criteria)
    let seq: number | undefined = puzzle.seq
    if (!dry_run && verification && (onlyCriteriaChange || !hasVerdicts(log, puzzle, verification)))
      seq = await log.appendToPuzzle(puzzle, { type: 'puzzle.verified', data: { ...verification, criteria } }, seq)
    if (!dry_run && revision && seq !== undefined) seq = await log.appendToPuzzle(puzzle, revision, seq)
    if (seq === undefined) continue
    if (!revision && puzzle === first) break
    const fields = changedFields(before, grade)
    if (fields.length === 0) break
    return {
      puzzle: puzzle.puzzle,
      round: puzzle.proposal.round,
      revision: (puzzle.grades.at(-1)?.revision ?? 0) + (revision ? 1 : 0),
      changes: headlineChanges(before, grade),
      fields,
    }
  }
  return 'unchanged'
}

/** Replays graded puzzles from the log alone. Open puzzles are left to the services. */
export function regrade(context: ReplayContext, request: RegradeRequest): AsyncGenerator<ReportLine> {
  const replayed = eachPuzzle(context, request, async (puzzle) => {
    if (puzzle.stage !== 'graded') return undefined
    const name = puzzle.verification?.profiles
    const profiles = await loadProfiles(context.log, puzzle)
    return replayPuzzle(context, request, puzzle, name && profiles ? { name, profiles } : null)
  })
  return summed(replayed, context.onProgress)
}
