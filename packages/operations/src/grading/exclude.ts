import { BadInput, type Puzzle } from '@stumper/shared'
import { type ReplayContext, summed } from './regrade.ts'
import type { Excluded, ExcludeRequest, ReportLine } from './schemas.ts'
import { eachPuzzle } from './selection.ts'

/** Whether any part of its run, from its submission to its end, lies in the period. */
export function ranDuring({ reached }: Pick<Puzzle, 'reached'>, since?: string, until?: string): boolean {
  const began = reached.submitting ?? reached.submitted ?? reached.finished
  if (!began) return since === undefined && until === undefined
  const endedBefore =
    since !== undefined && reached.finished !== undefined && Date.parse(reached.finished) < Date.parse(since)
  return !endedBefore && (until === undefined || Date.parse(began) < Date.parse(until))
}

/** Takes puzzles out of learning and exports, or puts them back. Their events and grades stay. */
export function exclude(context: ReplayContext, request: ExcludeRequest): AsyncGenerator<ReportLine> {
  const { log, onProgress } = context
  const { dry_run: dryRun, since, until, reason, undo, ...selection } = request
  if (selection.puzzles.length === 0 && !selection.rounds && !since && !until)
    throw new BadInput('Name the puzzles, or give --rounds, --since or --until.')
  if (since && until && Date.parse(since) >= Date.parse(until)) throw new BadInput('--until must come after --since.')
  const excluded = !undo
  return summed(
    eachPuzzle(context, selection, async (puzzle): Promise<Excluded | 'unchanged' | undefined> => {
      if (!ranDuring(puzzle, since, until)) return undefined
      if (puzzle.excluded === excluded) return 'unchanged'
      if (!dryRun)
        await log.updatePuzzle(puzzle, (now) =>
          now?.excluded === excluded ? undefined : { type: 'puzzle.excluded', data: { excluded, reason } },
        )
      return { puzzle: puzzle.puzzle, round: puzzle.proposal.round, excluded }
    }),
    onProgress,
  )
}
