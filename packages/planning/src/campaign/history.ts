import {
  type BackendName,
  type Ending,
  type EventData,
  type Leaf,
  leavesOfEnding,
  type PerFamily,
  type RecordedEvent,
  type RecordedPuzzleEvent,
  type Window,
} from '@stumper/shared'
import { addToTallies, type LeafTally } from '../learning/lessons.ts'
import { puzzleKey } from '../rules/fingerprint.ts'
import { importedResult, type PastPuzzle, resultOf } from './past-puzzle.ts'

/** Plain JSON of bounded size. */
export interface History {
  /** The newest puzzles in the order proposed. Revisions and exclusions of these are exact. */
  puzzles: PastPuzzle[]
  /** What older puzzles taught, by point. */
  tallies: LeafTally[]
  /** Every puzzle that was ever posed here. */
  posed: number
  /** The newest normal windows, and the stored profiles of the newest verified puzzles. */
  windows: { namespace: string; window: Window }[]
  profiles: string[]
  /** The family limits of the latest round. */
  limits?: PerFamily
  requests: EventData<'proposal.requested'>[]
  /** The sequence of the latest start or resume. The pause rules look only at what came after. */
  fresh_start_seq: number
  posed_at_fresh_start: number
  /** The latest trial puzzle since the latest pause. */
  trial?: string
  /** The backend of the planner's latest campaign, and how many batches in a row each backend has refused. */
  backend?: BackendName
  batch_refusals: Partial<Record<BackendName, number>>
}

export const puzzlesKept = 1000
export const windowsKept = 6
const requestsKept = 200
export const mostBatchRefusals = 3

export function emptyHistory(): History {
  return {
    puzzles: [],
    tallies: [],
    posed: 0,
    windows: [],
    profiles: [],
    requests: [],
    fresh_start_seq: 0,
    posed_at_fresh_start: 0,
    batch_refusals: {},
  }
}

const withoutId = ({ point_id: _id, ...leaf }: Leaf): Leaf => leaf

function remember(history: History, puzzle: PastPuzzle): void {
  // Imported rounds come in any order, and belong where their time puts them.
  const before = (other: PastPuzzle): boolean => puzzle.origin !== 'imported' || other.at_ms <= puzzle.at_ms
  history.puzzles.splice(history.puzzles.findLastIndex(before) + 1, 0, puzzle)
  for (const retired of history.puzzles.splice(0, history.puzzles.length - puzzlesKept))
    history.tallies = addToTallies(history.tallies, retired)
}

function addRound(history: History, { campaign, round, puzzles }: EventData<'round.extended'>, at: string): void {
  for (const { id, origin, leaves, retry_of, retry_count, request } of puzzles) {
    const lost = retry_of && history.puzzles.findLast((past) => past.id === retry_of && past.campaign === campaign)
    if (lost) lost.retried = true
    history.requests = history.requests.filter((open) => open.id !== request)
    history.posed++
    const at_ms = Date.parse(at)
    remember(history, { campaign, id, round, at_ms, origin, leaves: leaves.map(withoutId), retry_count })
  }
}

function addImported(history: History, { file, round, ts, puzzles }: EventData<'round.imported'>): void {
  // A file that was edited and imported again replaces itself.
  history.puzzles = history.puzzles.filter((past) => past.origin !== 'imported' || past.id !== file)
  const at_ms = Date.parse(ts ?? '') || Number(/-(\d{10})\.json$/.exec(file)?.[1]) * 1000 || round
  for (const { trace_id, leaves, outcome, hard } of puzzles) {
    if (leaves.length === 0 || (trace_id && history.puzzles.some((past) => past.trace_id === trace_id))) continue
    remember(history, {
      campaign: '',
      id: file,
      round,
      at_ms,
      origin: 'imported',
      leaves,
      trace_id: trace_id ?? undefined,
      result: outcome ? importedResult(outcome, hard, leaves) : undefined,
    })
  }
}

function countBatch({ backend = 'aegis', batch_refusals }: History, cause: string | undefined): void {
  const refusals = batch_refusals[backend] ?? 0
  if (cause === 'batch-refused') batch_refusals[backend] = refusals + 1
  else if (!cause && refusals < mostBatchRefusals) batch_refusals[backend] = 0
}

function addEnding(history: History, puzzle: PastPuzzle, ending: Ending, { seq, at }: RecordedPuzzleEvent): void {
  puzzle.ended = { seq, at_ms: Date.parse(at), cause: ending.failure?.cause ?? null, cancelled: ending.cancelled }
  const ran = leavesOfEnding(puzzle.leaves, ending)
  if (ran !== puzzle.leaves && puzzleKey(ran) !== puzzleKey(puzzle.leaves)) puzzle.ran = ran.map(withoutId)
  if (puzzle.leaves.length > 1 && !ending.cancelled) countBatch(history, ending.failure?.cause)
  if (!ending.namespace || !ending.windows || ending.disturbance) return
  const normal = { namespace: ending.namespace, window: ending.windows.normal }
  history.windows = [...history.windows, normal].slice(-windowsKept)
}

function addPuzzleEvent(history: History, event: RecordedPuzzleEvent): void {
  const puzzle = history.puzzles.findLast(({ id, campaign }) => id === event.puzzle && campaign === event.campaign)
  if (!puzzle) {
    // A tally cannot give one puzzle back, and forgetting is better than learning from what was taken back.
    if (event.type === 'puzzle.graded' || (event.type === 'puzzle.excluded' && event.data.excluded))
      history.tallies = []
    return
  }
  if (event.type === 'puzzle.submitted') puzzle.trace_id = event.data.trace_id
  if (event.type === 'puzzle.finished') addEnding(history, puzzle, event.data, event)
  if (event.type === 'puzzle.excluded') puzzle.excluded = event.data.excluded
  if (event.type === 'puzzle.verified' && event.data.profiles && !puzzle.result && event.data.slo.impact !== null)
    history.profiles = [...history.profiles, event.data.profiles].slice(-windowsKept)
  if (event.type === 'puzzle.graded') {
    puzzle.result = resultOf(event.data.grade)
    puzzle.graded_seq ??= event.seq
  }
}

/** Changes `history` in place. */
export function evolveHistory(history: History, event: RecordedEvent): History {
  if (event.type === 'campaign.paused') history.trial = undefined
  if (event.type === 'round.extended')
    history.trial = event.data.puzzles.find(({ origin }) => origin === 'trial')?.id ?? history.trial
  if (event.type === 'round.planned') history.limits = event.data.family_limits ?? history.limits
  if (event.type === 'campaign.started' && !event.data.config.authored) {
    history.backend = event.data.config.backend
    if (event.data.config.retry_batches) history.batch_refusals[history.backend] = 0
  }
  if (event.puzzle !== undefined) addPuzzleEvent(history, event)
  else if (event.type === 'round.planned' || event.type === 'round.extended') addRound(history, event.data, event.at)
  else if (event.type === 'round.imported') addImported(history, event.data)
  else if (event.type === 'proposal.requested')
    history.requests = [...history.requests, event.data].slice(-requestsKept)
  else if (event.type === 'proposal.refused')
    history.requests = history.requests.filter(({ id }) => id !== event.data.id)
  else if (event.type === 'campaign.resumed' || (event.type === 'campaign.started' && !event.data.config.authored)) {
    history.fresh_start_seq = event.seq
    history.posed_at_fresh_start = history.posed
  }
  return history
}

export const historyProjection = { name: 'planner', version: 4, initial: emptyHistory, evolve: evolveHistory }
