import { type Campaign, campaignOf, type OpenPuzzle, type PuzzleRef, type SystemState } from '@stumper/shared'
import { z } from 'zod'

const claimSchema = z.object({
  system: z.string(),
  campaign: z.string(),
  puzzle: z.string(),
  replica: z.string(),
  namespace: z.string().nullable(),
  /** It holds its system's turn to submit. */
  sending: z.boolean(),
})
export type SlotClaim = z.infer<typeof claimSchema>

/** Who works on what. It is one value, changed by compare-and-set, so every limit holds across replicas. */
export const slotTableSchema = z.object({
  replicas: z.array(z.object({ id: z.string(), slots: z.number() })),
  claims: z.array(claimSchema),
  /** Systems whose platform is putting submits off: since when, how often in a row, and for how long from `at_ms`. */
  waits: z
    .array(
      z.object({ system: z.string(), since_ms: z.number(), tries: z.number(), at_ms: z.number(), for_ms: z.number() }),
    )
    .catch([]),
})
export type SlotTable = z.infer<typeof slotTableSchema>
export type SubmitWait = SlotTable['waits'][number]
export const emptySlotTable: SlotTable = { replicas: [], claims: [], waits: [] }

export interface SchedulerState {
  systems: readonly SystemState[]
  replica: string
  slots: number
  dead: readonly string[]
  /** Across all campaigns. */
  maxInFlight: number
  poolSize(system: string): number
  /** Puzzles that this replica leaves alone for now. */
  shuns(ref: PuzzleRef): boolean
  leftMs(wait: SubmitWait): number
}

export function samePuzzle(a: PuzzleRef, b: PuzzleRef): boolean {
  return a.puzzle === b.puzzle && a.campaign === b.campaign && a.system === b.system
}

function claimOf(system: string, { campaign, puzzle }: OpenPuzzle, replica: string): SlotClaim {
  return { system, campaign, puzzle, replica, namespace: null, sending: false }
}

function mayStart(campaign: Campaign, open: OpenPuzzle): boolean {
  return campaign.status === 'running' || (open.trial && campaign.pause?.kind === 'platform-damage')
}

/** An injection that may be under way is followed at once, even by a replica whose slots are full. */
function withTakeovers(table: SlotTable, situation: SchedulerState): SlotTable {
  const { replica, slots, dead } = situation
  const alive = table.replicas.filter(({ id }) => !dead.includes(id))
  const replicas = alive.some(({ id }) => id === replica) ? alive : [...alive, { id: replica, slots }]
  const claims = table.claims.filter((claim) => replicas.some(({ id }) => id === claim.replica))
  for (const { system, open } of situation.systems)
    for (const puzzle of open) {
      const claim = claimOf(system, puzzle, replica)
      if (puzzle.stage !== 'submitting' && puzzle.stage !== 'submitted') continue
      if (claims.some((other) => samePuzzle(other, claim)) || situation.shuns(claim)) continue
      claims.push({ ...claim, namespace: table.claims.find((other) => samePuzzle(other, claim))?.namespace ?? null })
    }
  return { ...table, replicas, claims }
}

function nextClaim(table: SlotTable, situation: SchedulerState): SlotClaim | undefined {
  const { claims } = table
  const capacity = Math.min(
    situation.maxInFlight,
    table.replicas.reduce((sum, { slots }) => sum + slots, 0),
  )
  const mine = claims.filter(({ replica }) => replica === situation.replica)
  if (claims.length >= capacity || mine.length >= situation.slots) return undefined

  const campaigns = situation.systems.flatMap((state) =>
    state.campaigns.map((campaign) => ({
      state,
      campaign,
      inFlight: claims.filter((claim) => claim.system === state.system && claim.campaign === campaign.id).length,
    })),
  )
  // A slot is kept for each running campaign that has none, so that one whose traces hang cannot take them all.
  const idle = campaigns.filter(({ campaign, inFlight }) => campaign.status === 'running' && inFlight === 0).length
  const candidates = campaigns.flatMap(({ state, campaign, inFlight }) => {
    const { system } = state
    const full =
      inFlight >= Math.min(campaign.config.k_outer, campaign.in_flight_limit ?? Number.POSITIVE_INFINITY) ||
      claims.filter((claim) => claim.system === system).length >= situation.poolSize(system) ||
      (inFlight > 0 && claims.length + idle >= capacity)
    if (full || table.waits.some((wait) => wait.system === system && situation.leftMs(wait) > 0)) return []
    const next = state.open.find((open) => {
      if (open.campaign !== campaign.id || open.stage !== 'proposed' || !mayStart(campaign, open)) return false
      const ref = { ...open, system }
      return !claims.some((claim) => samePuzzle(claim, ref)) && !situation.shuns(ref)
    })
    return next ? [{ inFlight, order: next.planned_seq, claim: claimOf(system, next, situation.replica) }] : []
  })
  return candidates.sort((a, b) => a.inFlight - b.inFlight || a.order - b.order)[0]?.claim
}

/** The table once this replica has taken all that it may: the campaign with the fewest in flight goes first. */
export function withClaims(table: SlotTable, situation: SchedulerState): SlotTable {
  let next = withTakeovers(table, situation)
  for (let claim = nextClaim(next, situation); claim; claim = nextClaim(next, situation))
    next = { ...next, claims: [...next.claims, claim] }
  return next
}

/** Puzzles of stopped campaigns that were never sent. They end without taking a slot. */
export function neverToStart(state: SystemState): PuzzleRef[] {
  return state.open
    .filter((open) => open.stage === 'proposed' && campaignOf(state, open.campaign)?.status === 'stopped')
    .map(({ campaign, puzzle }) => ({ system: state.system, campaign, puzzle }))
}

/** Whether the log shows another puzzle on this namespace. A claim can be lost with its lease, and an intent cannot. */
export function isTakenFrom(state: SystemState, ref: PuzzleRef, namespace: string): boolean {
  return state.open.some((open) => open.namespace === namespace && !samePuzzle({ ...open, system: state.system }, ref))
}

/** Whether a claimed puzzle that has not been sent may still be. */
export function stillWanted(state: SystemState, ref: PuzzleRef): boolean {
  const campaign = campaignOf(state, ref.campaign)
  const open = state.open.find(({ campaign, puzzle }) => campaign === ref.campaign && puzzle === ref.puzzle)
  return campaign !== undefined && open !== undefined && mayStart(campaign, open)
}
