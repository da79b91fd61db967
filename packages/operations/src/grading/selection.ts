import { decodeEntry, type EventLog, puzzleSubject, streamName } from '@stumper/runtime'
import { BadInput, evolvePuzzle, messageOf, type Puzzle, Unreachable } from '@stumper/shared'
import type { OperationContext } from '../operation.ts'
import type { PuzzleSelection, Skipped } from './schemas.ts'

type Reader = Pick<OperationContext, 'log' | 'system' | 'signal'>

/** Answers soon follow a grade, so a fold is kept this many puzzles longer. One that is out of date is loaded again. */
const gradedKept = 128
/** Enough to keep NATS and the processor busy together. */
export const puzzlesAtOnce = 8

function isSelected({ rounds = {}, puzzles }: PuzzleSelection, puzzle: Puzzle): boolean {
  const { round } = puzzle.proposal
  const isNamed = puzzles.length === 0 || puzzles.includes(puzzle.puzzle)
  return isNamed && round >= (rounds.from ?? round) && round <= (rounds.to ?? round)
}

/** Each selected puzzle once, in one pass over the log. It holds only the puzzles that were open at the same time. */
async function* foldsOf({ log, system, signal }: Reader, selection: PuzzleSelection): AsyncGenerator<Puzzle> {
  const open = new Map<string, Puzzle>()
  const graded = new Map<string, Puzzle>()
  for await (const entry of log.entries({ system, signal })) {
    const { subject } = entry
    const before = open.get(subject) ?? graded.get(subject)
    if (!before && entry.type !== 'puzzle.proposed') continue
    const { event } = decodeEntry(entry)
    const puzzle = event?.puzzle === undefined ? before : evolvePuzzle(before, event)
    if (!puzzle || !isSelected(selection, puzzle)) continue
    if (puzzle.stage !== 'graded') {
      open.set(subject, puzzle)
      continue
    }
    open.delete(subject)
    graded.set(subject, puzzle)
    for (const [oldest, fold] of graded) {
      if (graded.size <= gradedKept) break
      graded.delete(oldest)
      yield fold
    }
  }
  signal?.throwIfAborted()
  yield* graded.values()
  yield* open.values()
}

/** Named puzzles are all found before the first is worked on, so a misspelt name changes nothing. */
async function namedFolds(reader: Reader, selection: PuzzleSelection): Promise<Puzzle[]> {
  const found: Puzzle[] = []
  for await (const fold of foldsOf(reader, selection)) found.push(fold)
  const missing = selection.puzzles.filter((id) => !found.some(({ puzzle }) => puzzle === id))
  if (missing.length === 0) return found
  const where = selection.rounds ? ' in those rounds' : ''
  throw new BadInput(`${reader.system} has no puzzle ${missing.join(', ')}${where}. An id reads like r3p1.`)
}

async function upToDate(log: EventLog, fold: Puzzle): Promise<Puzzle> {
  const last = await log.retryJetStream(() =>
    log.manager.streams.getMessage(streamName, { last_by_subj: puzzleSubject(fold) }),
  )
  return last?.seq === fold.seq ? fold : ((await log.loadPuzzle(fold)) ?? fold)
}

/**
 * Works on each selected puzzle as it stands now, a few at once, and gives the results in order. A puzzle that fails is
 * reported and the rest go on, unless a server is out of reach. Work that has begun always ends before this does.
 */
export async function* eachPuzzle<Result>(
  reader: Reader & { atOnce?: number },
  selection: PuzzleSelection,
  work: (puzzle: Puzzle) => Promise<Result | undefined>,
): AsyncGenerator<Result | Skipped> {
  const { log, signal, atOnce = puzzlesAtOnce } = reader
  const running: Promise<Result | Skipped | undefined>[] = []
  const attempt = async (fold: Puzzle): Promise<Result | Skipped | undefined> => {
    try {
      return await work(await upToDate(log, fold))
    } catch (error) {
      if (error instanceof Unreachable || signal?.aborted) throw error
      return { puzzle: fold.puzzle, skipped: messageOf(error) }
    }
  }
  async function* ended(left: number): AsyncGenerator<Result | Skipped> {
    while (running.length > left) {
      const result = await running.shift()
      if (result !== undefined) yield result
    }
  }
  const folds = selection.puzzles.length > 0 ? await namedFolds(reader, selection) : foldsOf(reader, selection)
  try {
    for await (const fold of folds) {
      if (signal?.aborted) break
      const result = attempt(fold)
      // Its failure is thrown when its turn comes.
      result.catch(messageOf)
      running.push(result)
      yield* ended(atOnce - 1)
    }
    yield* ended(0)
    signal?.throwIfAborted()
  } finally {
    await Promise.allSettled(running)
  }
}
