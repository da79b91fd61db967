import { isTransient } from '@stumper/aegis'
import type { Opponent } from '@stumper/opponents'
import { algorithmStep, answersBy, commandAnswers, recordAnswer } from '@stumper/opponents'
import { ageMs, backoffMs, type Later, type Logger, waitMs } from '@stumper/runtime'
import {
  type Answer,
  messageOf,
  type Puzzle,
  type RecordedPuzzleEvent,
  StumperError,
  Unreachable,
} from '@stumper/shared'
import type { TelemetrySources } from '@stumper/telemetry'
import type { Grader } from './grader.ts'

export interface Asker extends Grader {
  opponents: Opponent[]
  sources: TelemetrySources
}

async function record({ log, metrics }: Asker, puzzle: Puzzle, answer: Answer, logger: Logger): Promise<void> {
  if (!(await recordAnswer(log, puzzle, answer))) return
  const { opponent, status, details } = answer
  metrics.answers.inc({ system: puzzle.system, opponent, status })
  if (status !== 'answered') logger.warn(`${opponent} gave no answer: ${details}`)
}

async function askCommands(asker: Asker, puzzle: Puzzle, logger: Logger): Promise<'done'> {
  const unasked = asker.opponents.filter(({ name, version }) => answersBy(puzzle, name, version).length === 0)
  const timeoutMs = asker.settings.STUMPER_OPPONENT_TIMEOUT_S * 1000
  for await (const { answer, durationMs } of commandAnswers({ ...asker, timeoutMs }, puzzle, unasked)) {
    asker.metrics.opponentSeconds.observe({ opponent: answer.opponent }, durationMs / 1000)
    await record(asker, puzzle, answer, logger)
  }
  return 'done'
}

async function askAlgorithm(
  asker: Asker,
  puzzle: Puzzle,
  algorithm: string,
  sinceMs: number,
  logger: Logger,
): Promise<'done' | 'waiting'> {
  const { log, settings, sources, signal } = asker
  if (!sources.aegis) return 'done'
  const context = {
    log,
    aegis: sources.aegis,
    deadlineMs: waitMs(settings, 'algorithmDeadline'),
    sinceMs,
    signal,
  }
  const step = await algorithmStep(context, puzzle, algorithm, settings.STUMPER_LATER_ALGORITHMS.includes(algorithm))
  if (typeof step !== 'string') await record(asker, puzzle, step, logger)
  return step === 'waiting' ? step : 'done'
}

/** Puts a puzzle to each opponent once. Only the revision that changes its outcome counts, as each answer makes another. */
export async function askOpponents(
  asker: Asker,
  event: RecordedPuzzleEvent,
  logger: Logger,
): Promise<Later | undefined> {
  const { log, settings, signal } = asker
  const algorithms = [...new Set([...settings.STUMPER_SUBMIT_ALGORITHMS, ...settings.STUMPER_LATER_ALGORITHMS])]
  if (event.type !== 'puzzle.graded' || algorithms.length + asker.opponents.length === 0) return undefined
  const { revision, grade } = event.data
  const puzzle = grade.outcome === 'valid' || grade.outcome === 'absorbed' ? await log.loadPuzzle(event) : undefined
  const previous = puzzle?.grades.findLast((earlier) => earlier.revision < revision)
  if (!puzzle || puzzle.excluded || previous?.grade.outcome === grade.outcome) return undefined

  const sinceMs = Math.max(Date.parse(event.at), asker.startedMs)
  const failed = (error: unknown): 'done' | 'waiting' => {
    if (signal.aborted || !(error instanceof StumperError)) throw error
    const inTime = ageMs(sinceMs) < waitMs(settings, 'algorithmDeadline')
    const triesAgain = inTime && (error instanceof Unreachable || isTransient(error))
    logger.warn(
      `${messageOf(error)} ${triesAgain ? 'Trying again.' : 'Run stumper ask to put the puzzle to its opponents later.'}`,
    )
    return triesAgain ? 'waiting' : 'done'
  }
  const steps = await Promise.all([
    ...algorithms.map((algorithm) => askAlgorithm(asker, puzzle, algorithm, sinceMs, logger).catch(failed)),
    grade.outcome === 'valid' ? askCommands(asker, puzzle, logger).catch(failed) : 'done',
  ])
  const pollMs = waitMs(settings, 'algorithmPoll')
  return steps.includes('waiting') ? { againInMs: backoffMs(0, pollMs, pollMs) } : undefined
}
