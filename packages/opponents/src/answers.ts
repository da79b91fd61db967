import type { EventLog } from '@stumper/runtime'
import type { Answer, Puzzle } from '@stumper/shared'
import type { TelemetrySources } from '@stumper/telemetry'
import { caseOfPuzzle } from './open-case.ts'
import type { Opponent } from './opponent.ts'
import { type OpponentRun, runOpponent } from './runner.ts'

/** With no version, those of every version. */
export function answersBy(puzzle: Puzzle, opponent: string, version = ''): Answer[] {
  return puzzle.answers.filter((answer) => answer.opponent === opponent && (!version || answer.version === version))
}

/** Appends the answer, unless that opponent has given another since `puzzle` was loaded. */
export function recordAnswer(log: EventLog, puzzle: Puzzle, answer: Answer): Promise<boolean> {
  const known = answersBy(puzzle, answer.opponent, answer.version).length
  return log.updatePuzzle(puzzle, (now) =>
    now && answersBy(now, answer.opponent, answer.version).length === known
      ? { type: 'puzzle.answered', data: answer }
      : undefined,
  )
}

/** An opponent whose evidence we failed to serve has not been stumped, whatever it then said. */
export function fairAnswer({ answer, evidenceFailure }: OpponentRun): Answer {
  if (!evidenceFailure) return answer
  const { root_causes: _unfounded, ...rest } = answer
  return {
    ...rest,
    causes: [],
    status: 'crashed',
    details: `the evidence tools failed: ${evidenceFailure}`.slice(0, 2000),
  }
}

export interface Asking {
  log: EventLog
  sources: TelemetrySources
  timeoutMs: number
  signal?: AbortSignal
}

/** Runs each command on the puzzle in turn, on evidence that is opened once. */
export async function* commandAnswers(
  { log, sources, timeoutMs, signal }: Asking,
  puzzle: Puzzle,
  opponents: readonly Opponent[],
): AsyncGenerator<{ answer: Answer; durationMs: number }> {
  if (opponents.length === 0) return
  const incident = await caseOfPuzzle(log, puzzle, sources, signal)
  try {
    for (const opponent of opponents) {
      const run = await runOpponent(opponent, incident, { timeoutMs, signal })
      yield { answer: fairAnswer(run), durationMs: run.durationMs }
    }
  } finally {
    await incident.close()
  }
}
