import { capWindow, familyOf, familyTally, type Pause, type Proposal, type Round } from '@stumper/shared'
import { LearnedPicker } from '../picking/learned.ts'
import { repeatReason } from '../picking/picker.ts'
import { listPerFamily } from '../rules/limits.ts'
import { steeringProblems } from '../rules/steering.ts'
import type { Advice } from './advice.ts'
import { clipped, fittedToEvent } from './event-size.ts'
import { puzzlesOf, triedOf } from './pauses.ts'
import { RoundBuilder, type Situation } from './round-builder.ts'
import { defaultRepeatAfter } from './round-constraints.ts'
import { inFlightLimit, type SearchMode } from './search-mode.ts'

export type Plan = { round: Round; pause?: undefined } | { round?: undefined; pause: Pause }

export interface RoundOptions {
  /** Puzzles lost to the environment. Each joins the round, beyond K_outer, as soon as the caps have room for it. */
  lost?: readonly Proposal[]
  advice?: Advice
  /** False runs K_outer puzzles at once from the start. */
  ramp?: boolean
}

/** After a resume, this many puzzles run before the planner gives up again for lack of new ones. */
const puzzlesBeforeExhaustion = 20

const modeNotes: Record<SearchMode, string> = {
  steady: '',
  finer: 'Recent puzzles were easy, so picks go finer and batch more.',
  hold: 'Recent puzzles are in the sweet spot, so picks hold their level and vary.',
}

function pauseOf({ situation }: RoundBuilder, kind: Pause['kind'], reason: string): Plan {
  return { pause: { kind, reason, tried: triedOf(puzzlesOf(situation.history, situation.campaign)) } }
}

function obstacleOf(builder: RoundBuilder): Plan | undefined {
  const { picker, feasibility, constraints } = builder
  const { campaign, history, facts, repeatAfter = defaultRepeatAfter } = builder.situation
  if (picker.available.length === 0)
    return pauseOf(
      builder,
      'exhausted',
      `None of the catalog's ${facts.catalog.size} points passes the rules. Ask stumper explain about one, and check the avoid: lines in memory.md.`,
    )
  if (campaign.config.caps === 'strict' && !feasibility.feasible) return pauseOf(builder, 'caps', feasibility.note)
  const tried = history.posed - history.posed_at_fresh_start >= puzzlesBeforeExhaustion
  if (tried && picker instanceof LearnedPicker && !picker.hasNews(constraints))
    return pauseOf(
      builder,
      'exhausted',
      `Nothing new is left: every fault that passes the rules was posed within the last ${repeatAfter} puzzles.`,
    )
  return undefined
}

function takeAdvice(builder: RoundBuilder, advice: Advice): string {
  if (advice.failure !== undefined) return `The built-in choice stands: ${advice.failure}`
  const { k_outer } = builder.situation.campaign.config
  const refused = advice.picks.slice(0, k_outer).flatMap((pick, index) => {
    const [refusal] = pick.problems.length > 0 ? pick.problems : builder.admit(pick, 'engine')
    return refusal ? [`Pick ${index + 1} was refused (${refusal.rule}): ${refusal.reason}.`] : []
  })
  const taken = builder.proposals.length
  const rest = taken < k_outer ? '; the built-in choice stands for the rest' : ''
  return [`The engine picked ${taken} of ${k_outer} puzzles${rest}.`, ...refused].join(' ')
}

function diversityNote(builder: RoundBuilder, before: string, puzzles: readonly Proposal[]): string {
  const { campaign, facts } = builder.situation
  const repeats = puzzles.filter(({ reasons }) => reasons.includes(repeatReason)).map(({ id }) => id)
  const short = campaign.config.k_outer - puzzles.filter(({ origin }) => origin !== 'retry').length
  const tooLong = puzzles.length < builder.proposals.length
  return [
    builder.feasibility.note,
    before,
    `This round: ${listPerFamily(familyTally(puzzles.flatMap(({ leaves }) => leaves.map(familyOf))))}.`,
    !facts.traffic &&
      campaign.config.strategy === 'learned' &&
      'The pool is cold, so only single faults that need no observed pair or table are posed.',
    repeats.length > 0 && `${repeats.join(', ')} repeat a recent fingerprint, as their families have nothing new.`,
    short > 0 &&
      `The round is ${short} short, as ${tooLong ? 'more would not fit in one event' : 'no other point fits the caps'}.`,
    campaign.config.strategy === 'learned' && modeNotes[builder.knowledge.mode],
    ...(facts.steering ? steeringProblems(facts.steering, facts.catalog).slice(0, 3) : []),
  ]
    .filter(Boolean)
    .join(' ')
}

export function planRound(situation: Situation, options: RoundOptions = {}, mostLeaves = 5): Plan {
  const { lost = [], advice, ramp = true } = options
  const { campaign, round, history, facts } = situation
  const builder = new RoundBuilder(situation)
  const obstacle = obstacleOf(builder)
  if (obstacle) return obstacle
  const window = builder.constraints.sequence.slice(-capWindow).map(familyOf)
  const before = window.length > 0 ? `The last ${window.length} leaves: ${listPerFamily(familyTally(window))}.` : ''
  const engine_note = advice && clipped(takeAdvice(builder, advice), 1200)
  let owed = [...lost]
  let wanted = campaign.config.k_outer - builder.proposals.length
  // Each pick moves the caps' window, which may make room for a lost puzzle.
  do owed = owed.filter((proposal) => !builder.retry(proposal))
  while (wanted-- > 0 && builder.pick('planner', mostLeaves))
  // On a small system, large batches can use up the faults that the caps have room for before the round is full.
  if (wanted >= 0 && mostLeaves > 1 && builder.proposals.some(({ leaves }) => leaves.length > 1))
    return planRound(situation, options, mostLeaves - 1)
  if (builder.proposals.length === 0)
    return pauseOf(builder, 'caps', `No family with a candidate has room under the caps. ${builder.feasibility.note}`)
  const puzzles = fittedToEvent(builder.proposals, campaign.config)
  if (puzzles.length === 0)
    return pauseOf(
      builder,
      'guard',
      "The campaign's guards are too long for one puzzle to fit in an event. Start a campaign with fewer.",
    )
  return {
    round: {
      campaign: campaign.id,
      round,
      puzzles,
      diversity_note: diversityNote(builder, before, puzzles),
      family_limits: builder.feasibility.limits,
      in_flight_limit: ramp ? inFlightLimit(campaign, history, !facts.traffic) : undefined,
      source: !facts.source
        ? 'none'
        : puzzles.some(({ code_evidence }) => code_evidence.length > 0)
          ? 'read'
          : 'prior-only',
      engine_note,
    },
  }
}
