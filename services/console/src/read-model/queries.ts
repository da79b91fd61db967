import {
  type CampaignStatus,
  limits,
  type PuzzlePage,
  type PuzzleQuery,
  type PuzzleRow,
  type SystemStatus,
} from '@stumper/operations/table'
import type { EventLog } from '@stumper/runtime'
import { BadInput, type Campaign, campaignOf, liveCampaign, type Puzzle } from '@stumper/shared'
import { passes, roundInId } from './puzzle-row.ts'
import type { ReadModel } from './read-model.ts'
import { emptyScoreboard } from './scoreboard.ts'
import type { SystemSummary } from './system-summary.ts'

export class NotFound extends BadInput {}

/** The one that is named, else the planner's unfinished one, else the latest. */
export function campaignInView({ system }: SystemSummary, id?: string): Campaign | undefined {
  if (id === undefined) return liveCampaign(system) ?? system.campaigns.at(-1)
  const named = campaignOf(system, id)
  if (named) return named
  const known = system.campaigns.map((campaign) => campaign.id).join(', ')
  throw new NotFound(`${id} is not among the latest campaigns of ${system.system}: ${known || 'there are none'}.`)
}

function campaignStatusOf(summary: SystemSummary, campaign: Campaign): CampaignStatus {
  const board = summary.campaigns.get(campaign.id) ?? emptyScoreboard()
  const in_flight = summary.system.open.filter((open) => open.campaign === campaign.id)
  return { ...campaign, funnel: board.total, outcomes: Object.fromEntries(board.outcomes), in_flight }
}

export function statusOf(summary: SystemSummary, id?: string): Omit<SystemStatus, 'interrupted'> {
  const campaign = campaignInView(summary, id)
  return { ...summary.system, campaign: campaign ? campaignStatusOf(summary, campaign) : null }
}

/** An opponent's name alone stands for its only version. */
export function withOpponents(summary: SystemSummary, query: PuzzleQuery): PuzzleQuery {
  const labels = [...summary.overall.opponents.keys()].sort()
  const labelOf = (name: string | undefined, right: boolean | undefined): string | undefined => {
    if (name === undefined && right !== undefined)
      throw new BadInput('Name the opponent whose right or wrong answers you want.')
    if (name === undefined || labels.includes(name)) return name
    const [label, other] = labels.filter((one) => one.startsWith(`${name}@`))
    if (label && !other) return label
    throw new BadInput(`${name} is not one opponent here. Those who have answered: ${labels.join(', ') || 'nobody'}.`)
  }
  return {
    ...query,
    opponent: labelOf(query.opponent, query.solved),
    versus: labelOf(query.versus, query.versus_solved),
  }
}

/** Newest first. One page searches a bounded number of rounds, so it may be short and still have a `next`. */
export async function listPuzzles(model: ReadModel, asked: PuzzleQuery): Promise<PuzzlePage> {
  const query = withOpponents(model.summary, asked)
  const [fromRound = Number.POSITIVE_INFINITY, belowPlace = 0] = query.cursor?.split('.').map(Number) ?? []
  const puzzles: PuzzleRow[] = []
  let searched = 0
  for await (const { round, rows } of model.index.newestFirst(fromRound + 1, query)) {
    if (searched++ === limits.roundsSearched) return { puzzles, next: `${round + 1}` }
    const left = rows.slice(0, round === fromRound ? belowPlace : undefined)
    for (const [place, row] of [...left.entries()].reverse()) {
      if (!passes(row, query)) continue
      if (puzzles.length === query.limit) return { puzzles, next: `${round}.${place + 1}` }
      puzzles.push(row)
    }
  }
  return { puzzles, next: null }
}

export async function findPuzzle(
  log: EventLog,
  { system, index }: ReadModel,
  id: string,
): Promise<{ puzzle: Puzzle; simulated: boolean }> {
  const named = roundInId(id)
  for await (const { round, campaign, rows, simulated } of index.newestFirst(
    named === undefined ? undefined : named + 1,
  )) {
    const puzzle = rows.some((row) => row.id === id) && (await log.loadPuzzle({ system, campaign, puzzle: id }))
    if (puzzle) return { puzzle, simulated }
    if (named !== undefined && round <= named) break
  }
  throw new NotFound(`${system} has no puzzle ${id}.`)
}
