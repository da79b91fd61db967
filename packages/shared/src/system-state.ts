import type { CampaignConfig, Pause } from './campaign.ts'
import type { RecordedEvent, RecordedPuzzleEvent, RecordedSystemEvent } from './events.ts'
import { type Stage, stageAfter } from './puzzle.ts'

export interface Campaign {
  id: string
  config: CampaignConfig
  status: 'running' | 'paused' | 'stopped' | 'finished'
  pause: (Pause & { at: string }) | null
  started_at: string
  first_round: number
  rounds_planned: number
  last_planned_at: string | null
  in_flight_limit: number | null
}

/** A puzzle with no outcome yet. It is `planned` until its `proposed` has been derived from the round. */
export interface OpenPuzzle {
  campaign: string
  puzzle: string
  round: number
  /** The sequence of the event that planned it. */
  planned_seq: number
  stage: Stage | 'planned'
  since: string
  /** It may start while the campaign is paused for platform damage. */
  trial: boolean
  /** The namespace that its intent names, for as long as its injection may be under way. */
  namespace: string | null
}

/** What is going on in one system. Plain JSON that does not grow with the log. */
export interface SystemState {
  system: string
  /** The last sequence on the system's own subject, which the next append expects. */
  seq: number
  /** Oldest first: every campaign with work left, and the latest few that have ended. */
  campaigns: Campaign[]
  /** In the order planned. */
  open: OpenPuzzle[]
  last_round: number
  last_outcome_at: string | null
  /** What people have written in `memory.md`. */
  memory: string
  gap_keys: string[]
}

const endedCampaignsKept = 20

export function emptySystem(system: string): SystemState {
  return { system, seq: 0, campaigns: [], open: [], last_round: 0, last_outcome_at: null, memory: '', gap_keys: [] }
}

export function isLive(campaign: Campaign): boolean {
  return campaign.status === 'running' || campaign.status === 'paused'
}

export function campaignOf(state: SystemState, id: string): Campaign | undefined {
  return state.campaigns.find((campaign) => campaign.id === id)
}

/** A system has at most one unfinished campaign that the planner drives. Authored ones run beside it. */
export function liveCampaign(state: SystemState): Campaign | undefined {
  return state.campaigns.find((campaign) => isLive(campaign) && !campaign.config.authored)
}

function withCampaign(state: SystemState, id: string, change: (campaign: Campaign) => Partial<Campaign>): SystemState {
  const campaigns = state.campaigns.map((campaign) =>
    campaign.id === id ? { ...campaign, ...change(campaign) } : campaign,
  )
  return { ...state, campaigns }
}

function withPlanned(
  state: SystemState,
  event: Extract<RecordedSystemEvent, { type: 'round.planned' | 'round.extended' }>,
): SystemState {
  const { campaign, round, puzzles } = event.data
  const planned = puzzles.map(
    ({ id, origin }): OpenPuzzle => ({
      campaign,
      puzzle: id,
      round,
      planned_seq: event.seq,
      stage: 'planned',
      since: event.at,
      trial: origin === 'trial',
      namespace: null,
    }),
  )
  return { ...state, open: [...state.open, ...planned], last_round: Math.max(state.last_round, round) }
}

function afterSystemEvent(state: SystemState, event: RecordedSystemEvent): SystemState {
  switch (event.type) {
    case 'campaign.started': {
      const { campaign: id, config, first_round } = event.data
      const kept = state.campaigns.filter(
        (campaign, index) =>
          isLive(campaign) ||
          index >= state.campaigns.length - endedCampaignsKept ||
          state.open.some((open) => open.campaign === campaign.id),
      )
      const started: Campaign = {
        id,
        config,
        status: 'running',
        pause: null,
        started_at: event.at,
        first_round,
        rounds_planned: 0,
        last_planned_at: null,
        in_flight_limit: null,
      }
      return { ...state, campaigns: [...kept, started], last_round: Math.max(state.last_round, first_round - 1) }
    }
    case 'campaign.changed': {
      const { campaign, ...changes } = event.data
      return withCampaign(state, campaign, ({ config }) => ({ config: { ...config, ...changes } }))
    }
    case 'campaign.paused': {
      const { campaign, ...pause } = event.data
      return withCampaign(state, campaign, () => ({ status: 'paused', pause: { ...pause, at: event.at } }))
    }
    case 'campaign.resumed':
      return withCampaign(state, event.data.campaign, () => ({ status: 'running', pause: null }))
    case 'campaign.stopped':
      return withCampaign(state, event.data.campaign, () => ({ status: 'stopped', pause: null }))
    case 'campaign.finished':
      return withCampaign(state, event.data.campaign, () => ({ status: 'finished', pause: null }))
    case 'round.planned':
      return withCampaign(withPlanned(state, event), event.data.campaign, ({ rounds_planned }) => ({
        rounds_planned: rounds_planned + 1,
        last_planned_at: event.at,
        in_flight_limit: event.data.in_flight_limit ?? null,
      }))
    case 'round.extended':
      return withPlanned(state, event)
    case 'round.imported':
      return { ...state, last_round: Math.max(state.last_round, event.data.round) }
    case 'memory.edited':
      return { ...state, memory: event.data.text }
    case 'gap.noticed':
      return { ...state, gap_keys: [...new Set([...state.gap_keys, event.data.key])] }
    case 'proposal.requested':
    case 'proposal.refused':
      return state
  }
}

function afterPuzzleEvent(state: SystemState, event: RecordedPuzzleEvent): SystemState {
  const open = state.open.find(({ campaign, puzzle }) => campaign === event.campaign && puzzle === event.puzzle)
  if (!open) return state
  const stage = stageAfter(open.stage === 'planned' ? 'proposed' : open.stage, event.type)
  if (stage === 'graded')
    return { ...state, open: state.open.filter((other) => other !== open), last_outcome_at: event.at }
  if (stage === open.stage) return state
  const named = event.type === 'puzzle.submitting' ? event.data.namespace : open.namespace
  const moved = {
    ...open,
    stage,
    since: event.at,
    namespace: stage === 'submitting' || stage === 'submitted' ? named : null,
  }
  return { ...state, open: state.open.map((other) => (other === open ? moved : other)) }
}

export function evolveSystem(state: SystemState, event: RecordedEvent): SystemState {
  if (event.puzzle !== undefined) return afterPuzzleEvent(state, event)
  return { ...afterSystemEvent(state, event), seq: event.seq }
}
