import { criteriaOf, gradeOf } from '@stumper/analysis'
import { revisionOf } from '@stumper/operations/grading'
import { ageMs, type Logger, pause, puzzleLogger, waitMs } from '@stumper/runtime'
import { messageOf, type Puzzle, type PuzzleRef, type SystemState, Unreachable } from '@stumper/shared'
import { fallbackFor, type Grader, gradeDue } from './grader.ts'

/** Finished puzzles that have stood at their stage for longer than this. */
export function overduePuzzles(states: readonly SystemState[], limitMs: number): PuzzleRef[] {
  return states.flatMap(({ system, open }) =>
    open
      .filter(
        ({ stage, since }) => (stage === 'finished' || stage === 'verified') && ageMs(Date.parse(since)) > limitMs,
      )
      .map(({ campaign, puzzle }) => ({ system, campaign, puzzle })),
  )
}

const isUngraded = (puzzle: Puzzle): boolean => puzzle.grades.length === 0

/** If even its verdicts cannot be graded, it is graded without them. `stumper regrade` or `reverify` mends that later. */
async function gradeOverdue(grader: Grader, ref: PuzzleRef, logger: Logger): Promise<boolean> {
  const { log } = grader
  try {
    return await gradeDue(grader, ref, logger, isUngraded)
  } catch (error) {
    if (error instanceof Unreachable) throw error
    logger.error(`its verdicts cannot be graded: ${messageOf(error)}`)
    return log.updatePuzzle(ref, (puzzle) =>
      puzzle && isUngraded(puzzle)
        ? revisionOf(
            log,
            puzzle,
            gradeOf({ ...puzzle, verification: null }, null, criteriaOf(puzzle, fallbackFor(grader, ref))),
          )
        : undefined,
    )
  }
}

/** Sees to it that every finished puzzle gets an outcome, also when no verifier runs or its event is a dead letter. */
export async function sweep(grader: Grader, serviceLogger: Logger): Promise<void> {
  const { systems, settings, metrics, signal } = grader
  while (!signal.aborted) {
    const limitMs = waitMs(settings, 'gradeDeadline')
    const overdue = overduePuzzles(systems.all(), limitMs)
    for (const ref of ageMs(grader.startedMs) > limitMs ? overdue : []) {
      if (signal.aborted) return
      const logger = puzzleLogger(serviceLogger, ref)
      try {
        if (!(await gradeOverdue(grader, ref, logger))) continue
        metrics.swept.inc({ system: ref.system })
        logger.warn('graded at its deadline. Check the verifier and stumper dead-letters.')
      } catch (error) {
        logger.warn(`it is overdue and cannot be graded yet: ${messageOf(error)}`)
      }
    }
    await pause(waitMs(settings, 'gradeSweep'), signal)
  }
}
