import { decodeEntry, type EventLog } from '@stumper/runtime'
import { evolvePuzzle, type PlannedRound, type Puzzle, type RecordedEvent } from '@stumper/shared'
import { rowOf } from './puzzle-row.ts'
import type { IndexedRound } from './round-index.ts'

/** The fold of one round's events and its puzzles'. */
export interface RoundState extends PlannedRound {
  simulated: boolean
  seqs: number[]
  puzzles: Map<string, Puzzle>
}

type RoundPlanned = Extract<RecordedEvent, { type: 'round.planned' }>

export function initialRound({ system, at, seq, data }: RoundPlanned, simulated: boolean): RoundState {
  return { system, at, round: data, simulated, seqs: [seq], puzzles: new Map() }
}

export function evolveRound(state: RoundState, event: RecordedEvent): void {
  state.seqs.push(event.seq)
  if (event.type === 'round.extended')
    state.round = { ...state.round, puzzles: [...state.round.puzzles, ...event.data.puzzles] }
  if (event.puzzle === undefined) return
  const puzzle = evolvePuzzle(state.puzzles.get(event.puzzle), event)
  if (puzzle) state.puzzles.set(event.puzzle, puzzle)
}

export function indexEntryOf({ round, at, simulated, seqs, puzzles }: RoundState): IndexedRound {
  const rows = [...puzzles.values()].map(rowOf)
  return { round: round.round, campaign: round.campaign, at, simulated, seqs: [...seqs], rows }
}

/** The round as it stood at `untilSeq`. After a crash the index is ahead of the checkpoint, and the rest comes again. */
export async function loadRound(
  log: EventLog,
  indexed: IndexedRound,
  untilSeq: number,
): Promise<RoundState | undefined> {
  const entries = await Promise.all(indexed.seqs.filter((seq) => seq <= untilSeq).map((seq) => log.entryAt(seq)))
  const [first, ...rest] = entries.flatMap((entry) => (entry && decodeEntry(entry).event) ?? [])
  if (first?.type !== 'round.planned') return undefined
  const state = initialRound(first, indexed.simulated)
  for (const event of rest) evolveRound(state, event)
  return state
}
