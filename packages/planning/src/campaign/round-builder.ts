import {
  type Campaign,
  type Family,
  families,
  familyOf,
  familyTally,
  type Leaf,
  type Proposal,
  puzzleIdOf,
  seededRandom,
} from '@stumper/shared'
import { allLessons, hasRealOpponents, shelllessApps } from '../learning/lessons.ts'
import { OutcomeModel } from '../learning/outcome-model.ts'
import { geneticPicker, randomPicker } from '../picking/baselines.ts'
import { interactionOf, leavesWanted } from '../picking/batches.ts'
import { candidateOf } from '../picking/candidate.ts'
import { type Knowledge, LearnedPicker } from '../picking/learned.ts'
import type { Picker } from '../picking/picker.ts'
import { type Draft, draftOf } from '../picking/proposal.ts'
import { familiesAwaitingTraffic } from '../picking/shortlist.ts'
import { capFeasibility, type Feasibility } from '../rules/limits.ts'
import { checkLeaves, type Refusal } from '../rules/refusals.ts'
import { completed } from '../system/catalog.ts'
import type { SystemFacts } from '../system/system-facts.ts'
import { clipped } from './event-size.ts'
import type { History } from './history.ts'
import { posesBatches } from './pauses.ts'
import { capSequence, type Inherited, RoundConstraints } from './round-constraints.ts'
import { searchModeOf } from './search-mode.ts'

/** All that a plan follows from. The same situation gives the same plan. */
export interface Situation {
  campaign: Campaign
  /** The round to plan, or to add to. */
  round: number
  history: History
  inherited: readonly Inherited[]
  facts: SystemFacts
  /** In place of `defaultRepeatAfter`. */
  repeatAfter?: number
}

/** A puzzle that an engine or a person has picked. */
export interface Suggestion {
  leaves: readonly Leaf[]
  hypothesis?: string
}

/** A round in the making, with the one set of rules that every puzzle passes, whoever picked it. */
export class RoundBuilder {
  readonly situation: Situation
  readonly knowledge: Knowledge
  readonly picker: Picker
  readonly feasibility: Feasibility
  readonly constraints: RoundConstraints
  readonly batches: boolean
  readonly proposals: Proposal[] = []
  readonly #earlier: number

  constructor(situation: Situation) {
    const { campaign, round, history, inherited, repeatAfter } = situation
    const facts = { ...situation.facts, shellless: shelllessApps(history.puzzles) }
    const lessons = allLessons(history)
    const observations = lessons.map((lesson) => ({ ...lesson, candidate: candidateOf(lesson.leaf, facts) }))
    const model = new OutcomeModel(observations, hasRealOpponents(history.puzzles))
    const inRound = history.puzzles.filter((puzzle) => puzzle.campaign === campaign.id && puzzle.round === round)
    const random = seededRandom('plan', campaign.config.seed, round, inRound.length)
    this.situation = situation
    this.batches = posesBatches(history, campaign)
    const mode = searchModeOf(history)
    this.knowledge = { facts, model, lessons, puzzles: history.puzzles, mode, batches: this.batches }
    this.picker = {
      learned: () => new LearnedPicker(this.knowledge, random),
      random: () => randomPicker(facts, random),
      genetic: () => geneticPicker(facts, history.puzzles, random),
    }[campaign.config.strategy]()
    const sequence = capSequence(history.puzzles, inherited, campaign.id)
    this.feasibility = this.#feasibilityAfter(sequence.map(familyOf))
    this.constraints = new RoundConstraints(this.feasibility.limits, sequence, history.puzzles, repeatAfter)
    for (const { leaves } of inRound) this.constraints.hold(leaves)
    this.#earlier = inRound.length
  }

  /** A family that only waits for the first traffic keeps its room, as long as the others can fill a round. */
  #feasibilityAfter(sequence: readonly Family[]): Feasibility {
    const { config } = this.situation.campaign
    const { available } = this.picker
    const waiting = familiesAwaitingTraffic(this.knowledge.facts)
    const hopeful = capFeasibility(
      families.filter((family) => available.includes(family) || waiting.includes(family)),
      config,
    )
    const tally = familyTally(sequence)
    const room = available.reduce((sum, family) => sum + Math.max(0, hopeful.limits[family] - tally[family]), 0)
    return room >= config.k_outer ? hopeful : capFeasibility(available, config)
  }

  place(draft: Draft): void {
    const { round } = this.situation
    const id = puzzleIdOf(round, this.#earlier + this.proposals.length + 1)
    this.constraints.add(draft.leaves)
    this.proposals.push({ ...draft, id, round, probes: [] })
  }

  /** Places the strategy's own next pick. False when it has none that fits. */
  pick(origin: 'planner' | 'trial' = 'planner', mostLeaves = Number.POSITIVE_INFINITY): boolean {
    const { facts, model, mode, puzzles } = this.knowledge
    const posed = this.situation.history.posed + this.proposals.length
    const choice = this.picker.pick(
      this.constraints,
      this.batches && origin === 'planner'
        ? Math.min(mostLeaves, leavesWanted(posed, mode, hasRealOpponents(puzzles)))
        : 1,
    )
    if (choice) this.place(draftOf(choice, facts, model, origin))
    return choice !== undefined
  }

  /** Places someone else's pick, or says why not. */
  admit({ leaves: given, hypothesis }: Suggestion, origin: 'engine' | 'request', request?: string): Refusal[] {
    const { facts, model } = this.knowledge
    const leaves = given.map((leaf) => completed(leaf, facts.catalog))
    const round = { constraints: this.constraints, batches: this.batches, cold: !facts.traffic }
    const refusals = checkLeaves(leaves, { ...facts, round })
    if (refusals.length > 0) return refusals
    const candidates = leaves.map((leaf) => candidateOf(leaf, facts))
    const interaction = leaves.length > 1 ? interactionOf(candidates) : undefined
    const reasons = [origin === 'engine' ? 'The advising engine picked it.' : 'It was asked for.']
    const draft = draftOf({ candidates, interaction, reasons }, facts, model, origin)
    this.place({ ...draft, hypothesis: clipped(hypothesis?.trim() || draft.hypothesis, 600), request })
    return []
  }

  /** Poses a lost puzzle again, if the caps have room for it now. */
  retry(lost: Proposal): boolean {
    const { leaves } = lost
    const { steering, limits } = this.knowledge.facts
    if (!this.constraints.hasRoom(leaves.map(familyOf)) || (leaves.length > 1 && !this.batches)) return false
    if (checkLeaves(leaves, { steering, limits }).length > 0) return false
    const reasons = lost.reasons.slice(lost.retry_of ? 1 : 0)
    this.#placeFor(lost, { ...lost, reasons }, `It repeats ${lost.id} on purpose, which was lost to the environment.`)
    return true
  }

  /** After the last round the caps' window stands still, so a lost puzzle that does not fit now gives way to another. */
  replace(lost: Proposal): void {
    const { facts, model } = this.knowledge
    const choice = this.picker.pick(this.constraints, 1)
    const reason = `It stands in for ${lost.id}, which was lost to the environment and no longer fits the rules or the caps.`
    if (choice) this.#placeFor(lost, draftOf(choice, facts, model), reason)
  }

  #placeFor({ id, retry_count = 0 }: Proposal, draft: Draft, reason: string): void {
    const reasons = [reason, ...draft.reasons]
    this.place({ ...draft, origin: 'retry', retry_of: id, retry_count: retry_count + 1, request: undefined, reasons })
  }
}
