import { decodeEntry, type EventLog } from '@stumper/runtime'
import { evolvePuzzle, type PlannedRound, type Puzzle, type RecordedEvent } from '@stumper/shared'
import { rowOf } from './puzzle-row.ts'
import type { IndexedRound } from './round-index.ts'

/** The fold of one round's events and its puzzles'. */
export interface RoundStory extends PlannedRound {
  simulated: boolean
  seqs: number[]
  puzzles: Map<string, Puzzle>
}

type RoundPlanned = Extract<RecordedEvent, { type: 'round.planned' }>

export function beginStory({ system, at, seq, data }: RoundPlanned, simulated: boolean): RoundStory {
  return { system, at, round: data, simulated, seqs: [seq], puzzles: new Map() }
}

export function continueStory(story: RoundStory, event: RecordedEvent): void {
  story.seqs.push(event.seq)
  if (event.type === 'round.extended')
    story.round = { ...story.round, puzzles: [...story.round.puzzles, ...event.data.puzzles] }
  if (event.puzzle === undefined) return
  const puzzle = evolvePuzzle(story.puzzles.get(event.puzzle), event)
  if (puzzle) story.puzzles.set(event.puzzle, puzzle)
}

export function indexEntryOf({ round, at, simulated, seqs, puzzles }: RoundStory): IndexedRound {
  const rows = [...puzzles.values()].map(rowOf)
  return { round: round.round, campaign: round.campaign, at, simulated, seqs: [...seqs], rows }
}

/** The round as it stood at `untilSeq`. After a crash the index is ahead of the checkpoint, and the rest comes again. */
export async function loadStory(
  log: EventLog,
  indexed: IndexedRound,
  untilSeq: number,
): Promise<RoundStory | undefined> {
  const entries = await Promise.all(indexed.seqs.filter((seq) => seq <= untilSeq).map((seq) => log.entryAt(seq)))
  const [first, ...rest] = entries.flatMap((entry) => (entry && decodeEntry(entry).event) ?? [])
  if (first?.type !== 'round.planned') return undefined
  const story = beginStory(first, indexed.simulated)
  for (const event of rest) continueStory(story, event)
  return story
}
