import { gradeOf, headlineChanges, verificationOf } from '@stumper/analysis'
import { type Environment, type EventLog, loadProfiles, loadSettings } from '@stumper/runtime'
import { currentGrade, type Profiles, type Puzzle, verificationSchema } from '@stumper/shared'
import { z } from 'zod'
import type { Revised, Skipped, Summary } from './report-lines.ts'
import { changedFields, isStoredAs, revisionOf } from './revisions.ts'
import { eachPuzzle, selectionSchema } from './selection.ts'
import { criteriaOf, type GradingSettings, gradingSettings, keepingJudge } from './settings.ts'

/** Rules and addresses come from the environment of whoever runs the work, never from a request. */
export interface Surroundings {
  env: Environment
  signal?: AbortSignal
  /** Called after each puzzle, with the counts so far. */
  onProgress?: (summary: Summary) => void
}

export const regradeOptionsSchema = selectionSchema.extend({ dry_run: z.boolean().default(false) })
export type RegradeOptions = z.input<typeof regradeOptionsSchema>

/** Passes on what changed or was skipped, and ends with the count. */
export async function* summed<Line extends { puzzle: string }>(
  results: AsyncIterable<Line | Skipped | 'unchanged'>,
  onProgress: Surroundings['onProgress'],
): AsyncGenerator<Line | Skipped | Summary> {
  const summary: Summary = { puzzles: 0, changed: 0 }
  for await (const result of results) {
    summary.puzzles++
    if (result !== 'unchanged' && !('skipped' in result)) summary.changed++
    if (result !== 'unchanged') yield result
    onProgress?.(summary)
  }
  yield summary
}

export interface Replay {
  log: EventLog
  settings: GradingSettings
  dryRun: boolean
}

/**
 * Brings a graded puzzle's verdicts and grade up to the current rules, on the profiles of that name.
 * The verdicts go first: cut off between the two, the puzzle is due for a grade, which a grader or the next replay gives.
 */
export async function replayPuzzle(
  { log, settings, dryRun }: Replay,
  first: Puzzle,
  stored: { name: string; profiles: Profiles } | null,
): Promise<Revised | 'unchanged'> {
  const before = currentGrade(first)
  for (let puzzle: Puzzle | undefined = first; before && puzzle; puzzle = await log.loadPuzzle(first)) {
    const criteria = criteriaOf(keepingJudge(settings, puzzle), puzzle.system)
    const recorded = puzzle.verification
    // Someone has rebuilt the profiles meanwhile, and grades them too.
    if (recorded?.profiles !== first.verification?.profiles && recorded?.profiles !== stored?.name) break
    const verification = stored
      ? { ...verificationOf(puzzle, stored.profiles, criteria), profiles: stored.name }
      : recorded
    const grade = gradeOf({ ...puzzle, verification }, stored?.profiles ?? null, criteria)
    const revision = revisionOf(log, puzzle, grade)
    const isVerified =
      !verification ||
      (recorded?.profiles === verification.profiles &&
        isStoredAs(
          log,
          verificationSchema,
          { leaves: verification.leaves, slo: verification.slo },
          { leaves: recorded.leaves, slo: recorded.slo },
        ))
    let seq: number | undefined = puzzle.seq
    if (!dryRun && !isVerified)
      seq = await log.appendToPuzzle(puzzle, { type: 'puzzle.verified', data: verification }, seq)
    if (!dryRun && revision && seq !== undefined) seq = await log.appendToPuzzle(puzzle, revision, seq)
    if (seq === undefined) continue
    if (!revision && puzzle === first) break
    const fields = changedFields(before, grade)
    if (fields.length === 0) break
    const number = (puzzle.grades.at(-1)?.revision ?? 0) + (revision ? 1 : 0)
    return {
      puzzle: puzzle.puzzle,
      round: puzzle.proposal.round,
      revision: number,
      changes: headlineChanges(before, grade),
      fields,
    }
  }
  return 'unchanged'
}

/** Replays graded puzzles through the current rules, from the log alone. Open puzzles are left to the services. */
export function regrade(
  log: EventLog,
  system: string,
  options: RegradeOptions,
  { env, signal, onProgress }: Surroundings,
): AsyncGenerator<Revised | Skipped | Summary> {
  const { dry_run: dryRun, ...selection } = regradeOptionsSchema.parse(options)
  const replay: Replay = { log, settings: loadSettings(gradingSettings, env), dryRun }
  return summed(
    eachPuzzle({ log, system, signal }, selection, async (puzzle) => {
      if (puzzle.stage !== 'graded') return undefined
      const name = puzzle.verification?.profiles
      const profiles = await loadProfiles(log, puzzle)
      return replayPuzzle(replay, puzzle, name && profiles ? { name, profiles } : null)
    }),
    onProgress,
  )
}
