import { createHash } from 'node:crypto'
import {
  type Aegis,
  AegisAnswered,
  type Execution,
  findExecution,
  isActive,
  NoReply,
  readTrace,
  runAlgorithm,
  traceExecutions,
} from '@stumper/aegis'
import { ageMs, type EventLog, isConflict } from '@stumper/runtime'
import { type Answer, currentGrade, type Puzzle, Unreachable } from '@stumper/shared'
import { answersBy } from './answers.ts'

export interface AlgorithmContext {
  log: EventLog
  aegis: Aegis
  deadlineMs: number
  /** When the wait for a run that was named at submit began. */
  sinceMs: number
  /** An algorithm that crashed or timed out gets another run. */
  retries?: boolean
  signal?: AbortSignal
}

/** `none`: aegis will never run it for this puzzle. */
export type AlgorithmStep = Answer | 'waiting' | 'none'

/** Far beyond any deadline. By then the run has its answer in the log, or its label in aegis. */
const intentKeptMs = 30 * 24 * 3600_000

function unanswered(opponent: string, status: 'crashed' | 'timed-out', details: string): Answer {
  return { opponent, version: '', causes: [], status, source: 'aegis', details: details.slice(0, 2000) }
}

/** An algorithm that ends with no ranking has failed, whatever aegis calls that. */
function answerOf({ id, algorithm, version, state, causes }: Execution): Answer | undefined {
  if (state === 'initial') return undefined
  if (state === 'failed' || causes.length === 0)
    return { ...unanswered(algorithm, 'crashed', `aegis's execution ${id} gave no ranking`), version }
  const ranking = causes.slice(0, 100).map((cause) => cause.slice(0, 200))
  return {
    opponent: algorithm,
    version,
    causes: ranking,
    status: 'answered',
    source: 'aegis',
    details: `aegis's execution ${id}`,
  }
}

function waitingUnlessLate(context: AlgorithmContext, algorithm: string, sinceMs: number): AlgorithmStep {
  if (ageMs(sinceMs) < context.deadlineMs) return 'waiting'
  return unanswered(algorithm, 'timed-out', `aegis showed no result within ${context.deadlineMs / 1000} s`)
}

/** The run that the puzzle's own trace holds, if the algorithm was named at submit. aegis starts it only once its detector has fired. */
async function submittedStep(context: AlgorithmContext, puzzle: Puzzle, algorithm: string): Promise<AlgorithmStep> {
  const { aegis, sinceMs, signal } = context
  if (!puzzle.ending?.datapack || !puzzle.submission || puzzle.ending.detector?.verdict === 'silent') return 'none'
  const trace = await readTrace(aegis, puzzle.submission.trace_id, signal)
  if (trace?.type !== 'FullPipeline') return 'none'
  const runs = (await traceExecutions(aegis, trace, signal)).filter((run) => run.algorithm === algorithm)
  // A batch may be built twice, and the later datapack covers the whole fault.
  const run = runs.find(({ datapack_id }) => datapack_id === puzzle.ending?.datapack?.id) ?? runs.at(-1)
  if (!run && !isActive(trace)) return 'none'
  return (run && answerOf(run)) ?? waitingUnlessLate(context, algorithm, sinceMs)
}

/**
 * Runs the algorithm on the puzzle's datapack. aegis would run it as often as it is asked, so the intent is
 * claimed first, and after that the run is only ever looked for, by its label.
 */
async function laterStep(context: AlgorithmContext, puzzle: Puzzle, algorithm: string): Promise<AlgorithmStep> {
  const { log, aegis, signal } = context
  const datapack = puzzle.ending?.datapack
  if (!datapack?.built) return 'none'
  const attempt = `${algorithm} ${answersBy(puzzle, algorithm).length}`
  const label = `${puzzle.campaign}-${puzzle.puzzle}-${createHash('sha256').update(attempt).digest('hex').slice(0, 8)}`
  const run = await findExecution(aegis, label, signal)
  const answer = run && answerOf(run)
  if (answer) return answer
  const intents = await log.bucket('algorithm-runs', intentKeptMs)
  const key = `${puzzle.system}.${label}`
  const intent = await log.retryJetStream(() => intents.get(key))
  if (intent?.length) return waitingUnlessLate(context, algorithm, Number(intent.string()))
  try {
    await log.retryJetStream(() => intents.create(key, String(Date.now())))
  } catch (error) {
    if (isConflict(error)) return 'waiting'
    throw error
  }
  try {
    if (!run) await runAlgorithm(aegis, { algorithm, datapack: datapack.name, label }, signal)
  } catch (error) {
    if (error instanceof AegisAnswered && error.status !== 429)
      return unanswered(
        algorithm,
        'crashed',
        `${error.message}. It runs only known algorithms, on datapacks that its detector found anomalous.`,
      )
    const mayHaveArrived = error instanceof NoReply ? error.sent : error instanceof Unreachable || signal?.aborted
    if (mayHaveArrived) return 'waiting'
    await log.retryJetStream(() => intents.delete(key))
    throw error
  }
  return 'waiting'
}

/** One look at an algorithm's run for a puzzle. `mayStart` lets a valid puzzle have one if its own trace has none. */
export async function algorithmStep(
  context: AlgorithmContext,
  puzzle: Puzzle,
  algorithm: string,
  mayStart: boolean,
): Promise<AlgorithmStep> {
  const earlier = answersBy(puzzle, algorithm)
  if (earlier.some(({ status }) => status === 'answered' || !context.retries)) return 'none'
  const own = await submittedStep(context, puzzle, algorithm)
  const isSpent = earlier.length > 0 && (typeof own === 'string' || own.status !== 'answered')
  const step = isSpent ? 'none' : own
  const starts = step === 'none' && mayStart && currentGrade(puzzle)?.outcome === 'valid'
  return starts ? laterStep(context, puzzle, algorithm) : step
}
