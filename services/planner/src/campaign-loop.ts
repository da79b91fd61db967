import {
  type Advice,
  batchesRefused,
  type CampaignStep,
  fittedToEvent,
  type History,
  lostPuzzles,
  nextStep,
  planRound,
  puzzlesOf,
  RoundBuilder,
  triedOf,
} from '@stumper/planning'
import { ageMs, backoffMs, type Logger, pause, type ServiceContext, type View, Wakeup, waitMs } from '@stumper/runtime'
import {
  type Campaign,
  type CampaignCommand,
  decideCampaign,
  liveCampaign,
  maxKOuter,
  messageOf,
  type NewSystemEvent,
  type Proposal,
  type SystemState,
} from '@stumper/shared'
import { askEngine } from './engine.ts'
import type { PlannerSettings } from './settings.ts'
import { SystemReader } from './system-reader.ts'

interface Moment {
  state: SystemState
  campaign: Campaign
  history: History
}

/** A safety net: every change that matters comes as an event. */
const idleMs = 60_000

/**
 * Drives one system's campaign. Every decision is appended at the sequence that it was made on, so of two planners
 * that decide at once one wins, and the other looks again.
 */
export class CampaignLoop {
  readonly news = new Wakeup()
  readonly #system: string
  readonly #context: ServiceContext<PlannerSettings>
  readonly #histories: View<History>
  readonly #reader: SystemReader
  readonly #logger: Logger
  readonly #onPlanned: (seconds: number) => void
  #advice: { round: number; advice: Advice | undefined } | undefined
  #failures = 0

  constructor(
    system: string,
    context: ServiceContext<PlannerSettings>,
    histories: View<History>,
    onPlanned: (seconds: number) => void,
  ) {
    this.#system = system
    this.#context = context
    this.#histories = histories
    this.#onPlanned = onPlanned
    this.#logger = context.logger.child({ system })
    this.#reader = new SystemReader(system, {
      ...context,
      warn: (message) => this.#logger.warn(message),
      noteGap: (gap) => context.systems.noteGap(system, gap),
    })
  }

  async run(): Promise<void> {
    const { signal } = this.#context
    while (!signal.aborted) {
      try {
        const idleForMs = await this.#turn()
        if (idleForMs > 0) await this.news.wait(idleForMs, signal)
      } catch (error) {
        if (!signal.aborted) await this.#afterFailure(error)
      }
    }
    await this.#reader.close()
  }

  async #afterFailure(error: unknown): Promise<void> {
    const { settings, systems, signal } = this.#context
    const campaign = liveCampaign(systems.get(this.#system))
    this.#logger.warn({ campaign: campaign?.id }, `planning failed: ${messageOf(error)}`)
    if (++this.#failures >= settings.STUMPER_MAX_CONSECUTIVE_FAILURES && campaign && !campaign.pause) {
      const reason = `${this.#failures} attempts to plan failed in a row, the last with: ${messageOf(error).slice(0, 1000)}`
      const tried = triedOf(puzzlesOf(this.#histories.get(this.#system), campaign))
      await systems
        .command(this.#system, {
          do: 'pause',
          campaign: campaign.id,
          pause: { kind: 'platform-damage', reason, tried },
        })
        .catch((failure) => this.#logger.warn(`the campaign could not be paused: ${messageOf(failure)}`))
    }
    await pause(backoffMs(this.#failures, 250, waitMs(settings, 'planRetry')), signal)
  }

  /** Takes the next step, and says how long to wait for news before another. */
  async #turn(): Promise<number> {
    const { systems, settings } = this.#context
    await systems.proposePlanned(this.#system)
    const state = systems.get(this.#system)
    await this.#histories.caughtUp(systems.view.seq)
    const history = this.#histories.get(this.#system)
    const campaign = liveCampaign(state)
    const stray = history.requests.find((request) => request.campaign !== campaign?.id)
    if (stray)
      return this.#append(state, {
        type: 'proposal.refused',
        data: { ...stray, reasons: ['The planner is not running that campaign.'] },
      })
    if (!campaign) return idleMs
    const gap = batchesRefused(history, campaign)
    if (gap && !state.gap_keys.includes(gap.key)) return systems.noteGap(this.#system, gap).then(() => 0)
    const step = nextStep(state, campaign, history, {
      ageMs,
      mostFailures: settings.STUMPER_MAX_CONSECUTIVE_FAILURES,
      trialEveryMs: waitMs(settings, 'trial'),
    })
    if (step.do === 'wait') return Math.min(idleMs, step.forMs ?? idleMs)
    const event = await this.#eventFor(step, { state, campaign, history })
    const idleForMs = event ? await this.#append(state, event) : idleMs
    this.#failures = 0
    return idleForMs
  }

  async #append(state: SystemState, event: NewSystemEvent): Promise<0> {
    const { log, systems } = this.#context
    const seq = await log.appendToSystem(this.#system, event, state.seq)
    if (seq !== undefined) this.#logger.info({ campaign: liveCampaign(state)?.id, ...summaryOf(event) }, event.type)
    await systems.view.caughtUp(seq)
    return 0
  }

  async #eventFor(step: CampaignStep, moment: Moment): Promise<NewSystemEvent | undefined> {
    const command = (given: CampaignCommand): NewSystemEvent | undefined => decideCampaign(moment.state, given)
    switch (step.do) {
      case 'plan':
        return this.#plan(moment)
      case 'extend':
        return (await this.#extend(moment)) ?? (step.last ? command({ do: 'finish' }) : undefined)
      case 'trial':
        return (await this.#trial(moment)) ?? command({ do: 'resume', reason: 'The platform answers again.' })
      case 'resume':
        return command({ do: 'resume', reason: 'A trial puzzle completed.' })
      case 'finish':
        return command({ do: 'finish' })
      case 'pause':
        return command({ do: 'pause', pause: step.pause })
      case 'wait':
        return undefined
    }
  }

  async #lost({ campaign, history }: Moment): Promise<Proposal[]> {
    const load = ({ id }: { id: string }) =>
      this.#context.log.loadPuzzle({ system: this.#system, campaign: campaign.id, puzzle: id })
    const puzzles = await Promise.all(lostPuzzles(history, campaign).slice(-maxKOuter).map(load))
    return puzzles.flatMap((puzzle) => puzzle?.proposal ?? [])
  }

  async #plan(moment: Moment): Promise<NewSystemEvent | undefined> {
    const { state, campaign, history } = moment
    const { settings, env, signal } = this.#context
    const started = performance.now()
    const round = state.last_round + 1
    const situation = await this.#reader.situation(state, campaign, history, round)
    if (this.#advice?.round !== round)
      this.#advice = { round, advice: await askEngine(settings, env, state, situation, signal) }
    const plan = planRound(situation, {
      lost: await this.#lost(moment),
      advice: this.#advice.advice,
      ramp: settings.STUMPER_RAMP,
    })
    this.#onPlanned((performance.now() - started) / 1000)
    return plan.round
      ? { type: 'round.planned', data: plan.round }
      : decideCampaign(state, { do: 'pause', pause: plan.pause })
  }

  /** Additions join the latest round, so that the round files stay in the order that the caps count. */
  async #builderOfLatestRound({ state, campaign, history }: Moment): Promise<RoundBuilder> {
    const round = puzzlesOf(history, campaign).at(-1)?.round ?? state.last_round
    return new RoundBuilder(await this.#reader.situation(state, campaign, history, round))
  }

  async #extend(moment: Moment): Promise<NewSystemEvent | undefined> {
    const lost = await this.#lost(moment)
    const builder = await this.#builderOfLatestRound(moment)
    const [request] = moment.history.requests
    if (!request) {
      for (const proposal of lost.filter((each) => !builder.retry(each))) builder.replace(proposal)
      return extensionOf(builder)
    }
    const reasons = builder.admit(request, 'request', request.id).map(({ rule, reason }) => `${rule}: ${reason}.`)
    const refusal = {
      campaign: request.campaign,
      id: request.id,
      reasons: reasons.length > 0 ? reasons : ['It is too long for one event.'],
    }
    return extensionOf(builder) ?? { type: 'proposal.refused', data: refusal }
  }

  async #trial(moment: Moment): Promise<NewSystemEvent | undefined> {
    const builder = await this.#builderOfLatestRound(moment)
    return moment.campaign.rounds_planned > 0 && builder.pick('trial') ? extensionOf(builder) : undefined
  }
}

function extensionOf({ situation, proposals }: RoundBuilder): NewSystemEvent | undefined {
  const puzzles = fittedToEvent(proposals, situation.campaign.config)
  return puzzles.length > 0
    ? { type: 'round.extended', data: { campaign: situation.campaign.id, round: situation.round, puzzles } }
    : undefined
}

function summaryOf({ data }: NewSystemEvent): object {
  if ('reason' in data) return { reason: data.reason }
  return 'puzzles' in data
    ? { round: data.round, puzzles: data.puzzles.map((puzzle) => 'id' in puzzle && puzzle.id) }
    : {}
}
