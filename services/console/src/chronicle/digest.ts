import {
  capWindow,
  currentGrade,
  emptySystem,
  evolveSystem,
  type Family,
  familyOf,
  type Leaf,
  type PerFamily,
  type Puzzle,
  type RecordedEvent,
  type RecordedSystemEvent,
  type SystemState,
} from '@stumper/shared'
import type { RequestStatus } from '../api/wire.ts'
import { type Experience, emptyExperience, learnFrom } from './experience.ts'
import { bump, emptyScoreboard, type Scoreboard, type Sign, scorePuzzle, scoreRound, slot } from './scoreboard.ts'

export type Notice = Extract<RecordedSystemEvent, { type: 'campaign.paused' | 'campaign.resumed' }>

/** Everything that the console keeps in memory about one system. It does not grow with the puzzles. */
export interface Digest {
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
  /** The families of the latest leaves, and the limits of the latest round. */
  capWindow: Family[]
  limits: PerFamily | null
  overall: Scoreboard
  campaigns: Map<string, Scoreboard>
  experience: Experience
  /** When a puzzle last got an outcome that was no failure of the environment. */
  last_success_at: string | null
  /** The rounds since then in which every puzzle was lost to the environment. */
  failedRounds: number[]
  notices: Notice[]
  /** The latest puzzles that someone asked for, and what became of each. */
  requests: RequestStatus[]
}

const noticesKept = 50
const requestsKept = 200
const failedRoundsKept = 1000

export function emptyDigest(system: string): Digest {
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
    capWindow: [],
    limits: null,
    overall: emptyScoreboard(),
    campaigns: new Map(),
    experience: emptyExperience(),
    last_success_at: null,
    failedRounds: [],
    notices: [],
    requests: [],
  }
}

function boardsOf(digest: Digest, campaign: string): Scoreboard[] {
  const own = digest.campaigns.get(campaign)
  return own ? [digest.overall, own] : [digest.overall]
}

/** `replaced` are the leaves that an earlier import of the same file gave. */
function tally(digest: Digest, puzzles: readonly { leaves: Leaf[] }[], replaced: readonly Leaf[] = []): Leaf[] {
  const leaves = puzzles.flatMap((puzzle) => puzzle.leaves)
  const count = (leaf: Leaf, sign: Sign): void => {
    bump(digest.familyTally, familyOf(leaf), sign)
    bump(digest.serviceTally, leaf.app, sign)
  }
  for (const leaf of replaced) count(leaf, -1)
  for (const leaf of leaves) count(leaf, 1)
  digest.capWindow = [...digest.capWindow, ...leaves.slice(replaced.length).map(familyOf)].slice(-capWindow)
  return leaves
}

function noteStart(digest: Digest, at: string): void {
  if (Date.parse(at) < Date.parse(digest.first_started_at ?? '9999')) digest.first_started_at = at
}

function requestNewsOf({ type, data }: RecordedEvent): RequestStatus[] {
  if (type === 'proposal.requested') return [{ id: data.id, status: 'waiting', puzzle: null, reasons: [] }]
  if (type === 'proposal.refused') return [{ id: data.id, status: 'refused', puzzle: null, reasons: data.reasons }]
  if (type !== 'round.planned' && type !== 'round.extended') return []
  return data.puzzles.flatMap(({ id: puzzle, request: id, retry_of }) =>
    id && !retry_of ? [{ id, status: 'accepted', puzzle, reasons: [] }] : [],
  )
}

export function digestEvent(digest: Digest, event: RecordedEvent): void {
  digest.system = evolveSystem(digest.system, event)
  for (const news of requestNewsOf(event))
    digest.requests = [...digest.requests.filter(({ id }) => id !== news.id), news].slice(-requestsKept)
  switch (event.type) {
    case 'campaign.started':
      noteStart(digest, event.at)
      digest.last_started_at = event.at
      digest.simulated ||= event.data.config.simulated
      slot(digest.campaigns, event.data.campaign, emptyScoreboard)
      for (const id of digest.campaigns.keys())
        if (!digest.system.campaigns.some((campaign) => campaign.id === id)) digest.campaigns.delete(id)
      break
    case 'campaign.paused':
    case 'campaign.resumed':
      if (event.type === 'campaign.resumed') digest.last_resumed_at = event.at
      digest.notices = [...digest.notices, event].slice(-noticesKept)
      break
    case 'round.planned':
      digest.rounds++
      digest.limits = event.data.family_limits ?? digest.limits
      if (event.data.source === 'prior-only') digest.experience.priorOnlyRounds++
      for (const board of boardsOf(digest, event.data.campaign)) scoreRound(board, event.data.round, event.at)
      tally(digest, event.data.puzzles)
      break
    case 'round.extended':
      tally(digest, event.data.puzzles)
      break
    case 'round.imported':
      noteStart(digest, event.data.ts ?? event.at)
      digest.importedFiles.set(
        event.data.file,
        tally(digest, event.data.puzzles, digest.importedFiles.get(event.data.file)),
      )
      break
  }
}

/** Replaces what a puzzle added to the sums with what it adds now. */
export function digestPuzzle(digest: Digest, before: Puzzle | undefined, after: Puzzle, at: string): void {
  if (before && currentGrade(before) === currentGrade(after) && before.excluded === after.excluded) return
  for (const board of boardsOf(digest, after.campaign)) {
    if (before) scorePuzzle(board, before, -1)
    scorePuzzle(board, after, 1)
  }
  if (before) learnFrom(digest.experience, before, -1, at)
  learnFrom(digest.experience, after, 1, at)
}

/** Called with a puzzle's first grade, and the puzzles of its round. */
export function digestOutcome(digest: Digest, puzzle: Puzzle, siblings: readonly Puzzle[], at: string): void {
  const outcome = currentGrade(puzzle)?.outcome
  const { round } = puzzle.proposal
  if (outcome === 'cancelled') return
  if (outcome !== 'environment-failure') {
    digest.last_success_at = at
    digest.failedRounds = []
  } else if (siblings.every((sibling) => currentGrade(sibling)?.outcome === outcome))
    digest.failedRounds = [...new Set([...digest.failedRounds, round])].slice(-failedRoundsKept)
}
