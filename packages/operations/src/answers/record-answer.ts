import { refusePanelName } from '@stumper/analysis'
import type { EventLog } from '@stumper/runtime'
import { type Answer, answerSchema, BadInput, opponentLabel, type Puzzle, type PuzzleRef } from '@stumper/shared'
import type { z } from 'zod'
import { answerGrading, isStoredAs } from '../grading/revisions.ts'
import type { OperationContext } from '../operation.ts'
import type { postedAnswerSchema } from './schemas.ts'

type Recorder = (
  ref: PuzzleRef,
  answer: Answer | null,
) => Promise<{ puzzle: Puzzle; answer: Answer; recorded: boolean }>

/** A repeat of the last answer by the same version of the opponent, however either arrived. */
function isRepeat(log: EventLog, { answers }: Puzzle, answer: Answer): boolean {
  const last = answers.findLast((one) => opponentLabel(one) === opponentLabel(answer) && one.run === answer.run)
  return isStoredAs(log, answerSchema, answer, last && { ...last, source: answer.source })
}

/** Checks, appends and scores answers that come from outside, posted or imported. Null is one that leaves out its causes. */
export function answerRecorder({ log, env }: OperationContext, dryRun = false): Recorder {
  const score = answerGrading(log, env)
  return async (ref, answer) => {
    if (!answer)
      throw new BadInput('It names no cause. Write [] for an answer without one, or give the status crashed.')
    refusePanelName(answer.opponent)
    const puzzle = await log.loadPuzzle(ref)
    if (!puzzle?.ending) throw new BadInput(`${ref.puzzle} has not ended, so there is nothing to answer yet.`)
    if (dryRun) return { puzzle, answer, recorded: !isRepeat(log, puzzle, answer) }
    const recorded = await log.updatePuzzle(ref, (now) =>
      now && !isRepeat(log, now, answer) ? { type: 'puzzle.answered', data: answer } : undefined,
    )
    await score(ref)
    return { puzzle, answer, recorded }
  }
}

/** Takes back an answer that an import added. False when the puzzle has no such one. */
export function answerRetractor(
  { log, env }: OperationContext,
  dryRun: boolean,
): (ref: PuzzleRef, answer: Answer) => Promise<boolean> {
  const score = answerGrading(log, env)
  return async (ref, answer) => {
    const storedIn = (puzzle: Puzzle | undefined): Answer | undefined =>
      puzzle?.answers.findLast((one) => isStoredAs(log, answerSchema, answer, one))
    if (dryRun) return storedIn(await log.loadPuzzle(ref)) !== undefined
    const retracted = await log.updatePuzzle(ref, (now) => {
      const data = storedIn(now)
      return data && { type: 'puzzle.retracted', data }
    })
    await score(ref)
    return retracted
  }
}

export async function postAnswer(
  context: OperationContext,
  ref: PuzzleRef,
  posted: z.infer<typeof postedAnswerSchema>,
): Promise<{ recorded: boolean }> {
  const { causes, root_causes = [], status } = posted
  const hasCauses = causes !== undefined || root_causes.length > 0 || status !== 'answered'
  const answer = hasCauses ? answerSchema.parse({ ...posted, causes: causes ?? [] }) : null
  return { recorded: (await answerRecorder(context)(ref, answer)).recorded }
}
