import {
  defaultRepeatAfter,
  emptyHistory,
  evolveHistory,
  type History,
  type Inherited,
  type Plan,
  planRound,
  type RoundOptions,
  type Situation,
  type SystemFacts,
} from '@stumper/planning'
import {
  type Campaign,
  campaignConfigSchema,
  emptySystem,
  evolveSystem,
  type Grade,
  liveCampaign,
  type NewPuzzleEvent,
  type NewSystemEvent,
  puzzleEventSchema,
  type RecordedEvent,
  type SystemState,
  systemEventSchema,
} from '@stumper/shared'

/** The planner's side of a campaign, folded from events that never leave memory. */
export class PaperCampaign {
  state: SystemState
  history: History = emptyHistory()
  inherited: Inherited[] = []
  repeatAfter = defaultRepeatAfter
  clockStepMs = 0
  #seq = 0

  constructor(system: string, config: object) {
    this.state = emptySystem(system)
    this.start('c1', config)
  }

  get campaign(): Campaign {
    const campaign = liveCampaign(this.state)
    if (!campaign) throw new Error('The campaign has ended.')
    return campaign
  }

  /** Each event takes a second. */
  get nowMs(): number {
    return Date.UTC(2026, 0, 1) + 1000 * this.#seq + this.clockStepMs
  }

  #fold(event: RecordedEvent): void {
    this.state = evolveSystem(this.state, event)
    this.history = evolveHistory(this.history, event)
  }

  #position(): { seq: number; at: string; system: string } {
    return { seq: ++this.#seq, at: new Date(this.nowMs).toISOString(), system: this.state.system }
  }

  append(event: NewSystemEvent): void {
    this.#fold({ ...systemEventSchema.parse(event), ...this.#position() })
  }

  appendTo(puzzle: string, event: NewPuzzleEvent): void {
    this.#fold({ ...puzzleEventSchema.parse(event), ...this.#position(), campaign: this.campaign.id, puzzle })
  }

  start(campaign: string, config: object): void {
    this.append({
      type: 'campaign.started',
      data: { campaign, config: campaignConfigSchema.parse(config), first_round: this.state.last_round + 1 },
    })
  }

  situation(facts: SystemFacts): Situation {
    const { campaign, history, inherited, repeatAfter } = this
    return { campaign, round: this.state.last_round + 1, history, inherited, facts, repeatAfter }
  }

  plan(facts: SystemFacts, options?: RoundOptions): Plan {
    const plan = planRound(this.situation(facts), options)
    if (plan.round) this.append({ type: 'round.planned', data: plan.round })
    return plan
  }

  grade(puzzle: string, grade: Grade, revision = 1): void {
    this.appendTo(puzzle, { type: 'puzzle.graded', data: { revision, grade } })
  }
}
