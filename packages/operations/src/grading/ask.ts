import { type AnswerKey, answerKeyOf, scoreAnswer } from '@stumper/analysis'
import {
  type AlgorithmContext,
  algorithmStep,
  answersBy,
  commandAnswers,
  opponentSettings,
  opponentsOf,
  recordAnswer,
} from '@stumper/opponents'
import { loadSettings, poll, waitMs } from '@stumper/runtime'
import { type Answer, type AnswerScore, BadInput, currentGrade, leavesThatRan, type Puzzle } from '@stumper/shared'
import { sourceSettings, TelemetrySources } from '@stumper/telemetry'
import type { ReplayContext } from './regrade.ts'
import { answerGrading } from './revisions.ts'
import type { PuzzleSelection, Skipped } from './schemas.ts'
import { eachPuzzle } from './selection.ts'

export interface AskOptions extends PuzzleSelection {
  /** Also asks the commands that have answered before. */
  again: boolean
  atOnce: number
}

export interface ScoredAnswer {
  puzzle: string
  answer: Answer
  /** Null without an answer, or without a known cause. */
  score: AnswerScore | null
  /** Nothing was injected, so any name is a false alarm. */
  control?: boolean | undefined
}

export function scoredAnswer(puzzle: string, answer: Answer, key: AnswerKey): ScoredAnswer {
  const isScored = answer.status === 'answered' && key.culprits.length > 0
  return { puzzle, answer, score: isScored ? scoreAnswer(answer, key) : null }
}

async function algorithmAnswer(
  context: AlgorithmContext,
  puzzle: Puzzle,
  algorithm: string,
  pollMs: number,
): Promise<Answer | undefined> {
  const step = await poll({ everyMs: pollMs, signal: context.signal }, async () => {
    const step = await algorithmStep(context, puzzle, algorithm, true)
    return step === 'waiting' ? undefined : step
  })
  context.signal?.throwIfAborted()
  return step === 'none' ? undefined : step
}

/** Puts a system's past valid puzzles to the opponents that the environment names, and grades their answers. */
export async function* ask(
  { log, system, env, signal }: ReplayContext,
  { again, atOnce, ...selection }: AskOptions,
): AsyncGenerator<ScoredAnswer | Skipped> {
  const settings = loadSettings(opponentSettings.extend(sourceSettings.shape), env)
  const opponents = opponentsOf(settings)
  const algorithms = settings.STUMPER_LATER_ALGORITHMS
  if (opponents.length + algorithms.length === 0) throw new BadInput('Name an opponent with --opponent or --algorithm.')
  const grade = answerGrading(log, env)
  const sources = new TelemetrySources(settings)

  async function* answersTo(puzzle: Puzzle): AsyncGenerator<Answer> {
    const unanswered = opponents.filter(
      ({ name, version }) => again || answersBy(puzzle, name, version).every(({ status }) => status !== 'answered'),
    )
    const timeoutMs = settings.STUMPER_OPPONENT_TIMEOUT_S * 1000
    for await (const { answer } of commandAnswers({ log, sources, timeoutMs, signal }, puzzle, unanswered)) yield answer
    if (!sources.aegis) return
    const deadlineMs = waitMs(settings, 'algorithmDeadline')
    const context = { log, aegis: sources.aegis, deadlineMs, sinceMs: Date.now(), retries: true, signal }
    for (const algorithm of algorithms) {
      const answer = await algorithmAnswer(context, puzzle, algorithm, waitMs(settings, 'algorithmPoll'))
      if (answer) yield answer
    }
  }

  async function attemptsAt(puzzle: Puzzle): Promise<ScoredAnswer[]> {
    const standing = currentGrade(puzzle)
    if (standing?.outcome !== 'valid' || puzzle.excluded) {
      if (selection.puzzles.length === 0) return []
      throw new BadInput(`It is ${puzzle.excluded ? 'excluded' : (standing?.outcome ?? 'still under way')}.`)
    }
    const attempts: ScoredAnswer[] = []
    for await (const answer of answersTo(puzzle)) {
      await recordAnswer(log, puzzle, answer)
      await grade(puzzle)
      attempts.push(scoredAnswer(puzzle.puzzle, answer, answerKeyOf(standing, leavesThatRan(puzzle))))
    }
    return attempts
  }

  try {
    sources.require(algorithms.length > 0 ? 'datapack' : undefined)
    for await (const result of eachPuzzle({ log, system, signal, atOnce }, selection, attemptsAt))
      yield* Array.isArray(result) ? result : [result]
  } finally {
    await sources.close()
  }
}
