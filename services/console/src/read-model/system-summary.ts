import type { RequestStatus } from '@stumper/operations/table'
import type { History } from '@stumper/planning'
import { emptyHistory, evolveHistory } from '@stumper/planning'
import {
  capWindow,
  currentGrade,
  emptySystem,
  evolveSystem,
  type Family,
  familyOf,
  type Leaf,
  type Puzzle,
  type RecordedEvent,
  type RecordedSystemEvent,
  type SystemState,
} from '@stumper/shared'
import { countPuzzle, emptyFaultStats, type FaultStats } from './fault-stats.ts'
import { bump, emptyScoreboard, type Increment, type Scoreboard, scorePuzzle, scoreRound, slot } from './scoreboard.ts'

export type Notice = Extract<RecordedSystemEvent, { type: 'campaign.paused' | 'campaign.resumed' }>

/** Everything that the console keeps in memory about one system. It does not grow with the puzzles. */
export interface SystemSummary {
  system: SystemState
  first_started_at: string | null
  last_started_at: string | null
  last_resumed_at: string | null
  simulated: boolean
  rounds: number
  /** The leaves of each round file that the playbook's loop wrote. */
  importedFiles: Map<string, Leaf[]>
  familyTally: Map<Family, number>
  serviceTally: Map<string, number>
  /** The planner's own fold of the latest rounds, from which the caps' window is read. */
  recent: History
  overall: Scoreboard
  campaigns: Map<string, Scoreboard>
  faultStats: FaultStats
  /** When a puzzle last got an outcome that was no failure of the environment. */
  last_success_at: string | null
  /** The rounds since then in which every puzzle was lost to the environment. */
  failedRounds: number[]
  notices: Notice[]
  /** The latest puzzles that someone asked for, and what became of each. */
  requests: RequestStatus[]
}

/** More than the caps' window, since importing a file again may take puzzles out of it. */
const recentKept = 4 * capWindow
const noticesKept = 50
const requestsKept = 200
const failedRoundsKept = 1000

export function emptySummary(system: string): SystemSummary {
  return {
    system: emptySystem(system),
    first_started_at: null,
    last_started_at: null,
    last_resumed_at: null,
    simulated: false,
    rounds: 0,
    importedFiles: new Map(),
    familyTally: new Map(),
    serviceTally: new Map(),
    recent: emptyHistory(),
    overall: emptyScoreboard(),
    campaigns: new Map(),
    faultStats: emptyFaultStats(),
    last_success_at: null,
    failedRounds: [],
    notices: [],
    requests: [],
  }
}

function boardsOf(summary: SystemSummary, campaign: string): Scoreboard[] {
  const own = summary.campaigns.get(campaign)
  return own ? [summary.overall, own] : [summary.overall]
}

/** `replaced` are the leaves that an earlier import of the same file gave. */
function tally(summary: SystemSummary, puzzles: readonly { leaves: Leaf[] }[], replaced: readonly Leaf[] = []): Leaf[] {
  const leaves = puzzles.flatMap((puzzle) => puzzle.leaves)
  const count = (leaf: Leaf, sign: Increment): void => {
    bump(summary.familyTally, familyOf(leaf), sign)
    bump(summary.serviceTally, leaf.app, sign)
  }
  for (const leaf of replaced) count(leaf, -1)
  for (const leaf of leaves) count(leaf, 1)
  return leaves
}

function noteStart(summary: SystemSummary, at: string): void {
  if (Date.parse(at) < Date.parse(summary.first_started_at ?? '9999')) summary.first_started_at = at
}

function requestNewsOf({ type, data }: RecordedEvent): RequestStatus[] {
  if (type === 'proposal.requested') return [{ id: data.id, status: 'waiting', puzzle: null, reasons: [] }]
  if (type === 'proposal.refused') return [{ id: data.id, status: 'refused', puzzle: null, reasons: data.reasons }]
  if (type !== 'round.planned' && type !== 'round.extended') return []
  return data.puzzles.flatMap(({ id: puzzle, request: id, retry_of }) =>
    id && !retry_of ? [{ id, status: 'accepted', puzzle, reasons: [] }] : [],
  )
}

export function applyEvent(summary: SystemSummary, event: RecordedEvent): void {
  summary.system = evolveSystem(summary.system, event)
  if (event.type.startsWith('round.') || event.type === 'puzzle.submitted') {
    evolveHistory(summary.recent, event)
    summary.recent.puzzles = summary.recent.puzzles.slice(-recentKept)
  }
  for (const news of requestNewsOf(event))
    summary.requests = [...summary.requests.filter(({ id }) => id !== news.id), news].slice(-requestsKept)
  switch (event.type) {
    case 'campaign.started':
      noteStart(summary, event.at)
      summary.last_started_at = event.at
      summary.simulated ||= event.data.config.simulated
      slot(summary.campaigns, event.data.campaign, emptyScoreboard)
      for (const id of summary.campaigns.keys())
        if (!summary.system.campaigns.some((campaign) => campaign.id === id)) summary.campaigns.delete(id)
      break
    case 'campaign.paused':
    case 'campaign.resumed':
      if (event.type === 'campaign.resumed') summary.last_resumed_at = event.at
      summary.notices = [...summary.notices, event].slice(-noticesKept)
      break
    case 'round.planned':
      summary.rounds++
      if (event.data.source === 'prior-only') summary.faultStats.priorOnlyRounds++
      for (const board of boardsOf(summary, event.data.campaign)) scoreRound(board, event.data.round, event.at)
      tally(summary, event.data.puzzles)
      break
    case 'round.extended':
      tally(summary, event.data.puzzles)
      break
    case 'round.imported':
      noteStart(summary, event.data.ts ?? event.at)
      summary.importedFiles.set(
        event.data.file,
        tally(summary, event.data.puzzles, summary.importedFiles.get(event.data.file)),
      )
      break
  }
}

/** Replaces what a puzzle added to the sums with what it adds now. */
export function applyPuzzle(summary: SystemSummary, before: Puzzle | undefined, after: Puzzle, at: string): void {
  if (before && currentGrade(before) === currentGrade(after) && before.excluded === after.excluded) return
  for (const board of boardsOf(summary, after.campaign)) {
    if (before) scorePuzzle(board, before, -1)
    scorePuzzle(board, after, 1)
  }
  if (before) countPuzzle(summary.faultStats, before, -1, at)
  countPuzzle(summary.faultStats, after, 1, at)
}

/** Called with a puzzle's first grade, and the puzzles of its round. */
export function applyOutcome(summary: SystemSummary, puzzle: Puzzle, siblings: readonly Puzzle[], at: string): void {
  const outcome = currentGrade(puzzle)?.outcome
  const { round } = puzzle.proposal
  if (outcome === 'cancelled') return
  if (outcome !== 'environment-failure') {
    summary.last_success_at = at
    summary.failedRounds = []
  } else if (siblings.every((sibling) => currentGrade(sibling)?.outcome === outcome))
    summary.failedRounds = [...new Set([...summary.failedRounds, round])].slice(-failedRoundsKept)
}
