import { capWindow, families, familyOf, getOrInsert, type Leaf, type PerFamily, type Random } from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import type { RoundConstraints } from '../campaign/round-constraints.ts'
import { AnswerSpread } from '../learning/answer-spread.ts'
import { BlindSpots } from '../learning/blind-spots.ts'
import { hasRealOpponents } from '../learning/lessons.ts'
import { queueChances } from '../learning/queues.ts'
import { puzzleKey } from '../rules/fingerprint.ts'
import { exposureOf } from '../system/exposure.ts'
import type { Traffic } from '../system/traffic.ts'
import { interactionOf } from './batches.ts'
import type { Candidate, PerHurdle } from './candidate.ts'
import { bearingOf, type Composition, type Part, partsOf, shapeWithoutQueue } from './composition.ts'
import { bestComposition } from './composition-search.ts'
import { impactOf } from './impact.ts'

/** A candidate, by the model's best guess. */
export interface Rated {
  candidate: Candidate
  chances: PerHurdle
  /** What scales its worth whatever its role. */
  appeal: number
}

export interface Member extends Part {
  candidate: Candidate
  /** The chances that it lands and is a fair cause, and that it lands and harms nobody. */
  pCause: number
  pHarmless: number
  pMisleads: number
  /** What scales its worth as a cause, and as a distractor. */
  asCause: number
  asDistractor: number
}

/** A caller that fails on a bad reply mostly looks as if it were at fault itself. */
const fairWrongAnswer = 0.4
const fairWhenFramed = 0.2
/** The chance that a delay on a cause's own endpoint is still too small to be a part of the harm. */
const harmlessBesideCause = 0.15
/** A batch that cannot beat the panel is still a puzzle. */
const worthOfAnyBatch = 1e-4

/** What is left of a batch's worth for each leaf by which it takes a family further ahead of its share. */
const aheadOfShare = 0.4

export const mostComposed = 4
/** The chance of spoiling a batch that an extra leaf may have. */
const mostRisk = 0.15

type Allows = (candidates: readonly Candidate[]) => boolean

export function candidatesOf(composition: Composition<Member>): Candidate[] {
  return partsOf(composition).map(({ candidate }) => candidate)
}

/** Builds batches that should be hard: causes that harm users, sized against distractors that do not. */
export class Composer {
  readonly #traffic: Traffic
  readonly #random: Random
  readonly #againstOpponent: boolean
  readonly #spread: AnswerSpread
  readonly #blindSpots: BlindSpots
  readonly #queueChance: ReturnType<typeof queueChances>
  readonly #members = new Map<Candidate, Member & { spread: number }>()

  constructor(traffic: Traffic, puzzles: readonly PastPuzzle[], random: Random) {
    this.#traffic = traffic
    this.#random = random
    this.#againstOpponent = hasRealOpponents(puzzles)
    this.#spread = new AnswerSpread(puzzles, traffic)
    this.#queueChance = queueChances(puzzles, traffic)
    this.#blindSpots = new BlindSpots(puzzles, (leaf) => this.#partOf(leaf))
  }

  #partOf(leaf: Leaf): Part {
    const exposure = exposureOf(this.#traffic, leaf)
    const impact = impactOf(leaf, exposure, this.#traffic.windowMs)
    return { leaf, exposure, impact, pVictim: this.#queueChance(leaf, exposure, impact), bearings: new Map() }
  }

  /** A candidate has one member, whose appeal changes as the round fills. */
  #memberOf({ candidate, chances: { lands, breaks, misleads }, appeal }: Rated, pace: number): Member {
    const member = getOrInsert(this.#members, candidate, () => {
      const { leaf, exposure, impact, pVictim, bearings } = this.#partOf(candidate.leaf)
      // A fault that users wait for is seldom harmless in a batch, where a part in another leaf's alert is enough.
      const isSafe = candidate.gentle || exposure.detached
      return {
        leaf,
        exposure,
        impact,
        pVictim,
        bearings,
        candidate,
        spread: this.#spread.ofCause(leaf),
        pCause: lands * breaks * (impact.effect === 'wrong-answer' ? fairWrongAnswer : 1),
        pHarmless: lands * (1 - breaks) ** (isSafe ? 1 : 3),
        pMisleads: misleads,
        asCause: 1,
        asDistractor: 1,
      }
    })
    member.asCause = Math.sqrt(appeal) * member.spread * pace
    member.asDistractor = Math.cbrt(appeal) * pace
    return member
  }

  /** The chance that each leaf takes the role that it is meant to have. */
  #chanceOfRoles({ causes, distractors }: Composition<Member>): number {
    let chance = 1
    for (const part of causes) {
      chance *= part.pCause
      for (const cause of causes) if (cause !== part) chance *= bearingOf(part, cause).left
      const frames = (other: Part): boolean => other !== part && bearingOf(part, other).frames
      if (causes.some(frames) || distractors.some(frames)) chance *= fairWhenFramed
    }
    for (const part of distractors) {
      chance *= part.pHarmless
      for (const cause of causes) {
        const { left, together } = bearingOf(part, cause)
        chance *= left * (together && part.impact.addsToAlerts ? harmlessBesideCause : 1)
      }
    }
    return chance
  }

  /** Whether one more leaf, with no role in mind, should leave the others theirs, and the puzzle a shape that is wanted. */
  spares(composition: Composition<Member>, { leaf }: Candidate, { lands, breaks }: PerHurdle): boolean {
    const [extra, parts] = [this.#partOf(leaf), partsOf(composition)]
    if (parts.some(({ impact }) => impact.culprits.some((name) => extra.impact.culprits.includes(name)))) return false
    const bearings = parts.map((part) => bearingOf(part, extra))
    const left = bearings.reduce((share, { left, frames }) => share * left * (frames ? fairWhenFramed : 1), 1)
    const shape = this.#ofShape({ ...composition, causes: [...composition.causes, extra] }) / this.#ofShape(composition)
    return lands * breaks * (1 - left * Math.min(1, shape)) <= mostRisk
  }

  chanceOfHard(composition: Composition<Member>): number {
    return this.#chanceOfRoles(composition) * this.#blindSpots.chanceOfDefeat(composition)
  }

  /** A queue may form whatever shape was meant, and more often than foreseen. The puzzle is then named for it. */
  #ofShape(composition: Composition): number {
    const queue = 1 - composition.causes.reduce((none, { pVictim }) => none * (1 - pVictim), 1)
    const [ofQueue, ofOther] = [
      this.#spread.ofShape('loud-victim'),
      this.#spread.ofShape(shapeWithoutQueue(composition)),
    ]
    return ofQueue ** Math.min(3, 10 * queue) * ofOther ** (1 - queue)
  }

  /** Gives less than the true worth where that is at most `floor` too. */
  #worth(composition: Composition<Member>, floor = 0): number {
    const { causes, distractors } = composition
    let worth = 1
    for (const { asCause } of causes) worth *= asCause
    for (const { asDistractor } of distractors) worth *= asDistractor
    const parts = partsOf(composition)
    for (const [place, { candidate }] of parts.entries())
      for (let other = 0; other < place; other++)
        if (parts[other]?.candidate.family === candidate.family) worth *= aheadOfShare
    worth *= this.#chanceOfRoles(composition)
    if (worth <= floor) return 0
    const misled = this.#againstOpponent ? 1 - causes.reduce((none, { pMisleads }) => none * (1 - pMisleads), 1) : 0
    worth *= Math.min(1, this.#blindSpots.chanceOfDefeat(composition) + misled + worthOfAnyBatch)
    return worth <= floor ? 0 : worth * this.#ofShape(composition) * this.#spread.ofAnswer(causes)
  }

  #best(rated: readonly Rated[], leaves: number, allows: Allows, surplus: PerFamily): Composition<Member> | undefined {
    return bestComposition({
      leaves,
      random: this.#random,
      members: rated.map((one) => this.#memberOf(one, aheadOfShare ** surplus[one.candidate.family])),
      promise: {
        causes: ({ pCause, asCause, impact, pVictim }) =>
          (pCause * asCause) ** 2 * (1 / Math.sqrt(1000 + impact.loudnessMs) + pVictim / 50),
        distractors: ({ pHarmless, asDistractor, impact }) =>
          (pHarmless * asDistractor) ** 3 * Math.min(impact.loudnessMs, 20_000),
      },
      worth: (composition, floor) => this.#worth(composition, floor),
      allows: (composition) => {
        const candidates = candidatesOf(composition)
        return (candidates.length === 1 || interactionOf(candidates) !== undefined) && allows(candidates)
      },
    })
  }

  batch(rated: readonly Rated[], constraints: RoundConstraints, leaves: number): Composition<Member> | undefined {
    const fits = new Map<string, boolean>()
    const allows: Allows = (candidates) => {
      const key = candidates
        .map(({ family }) => family)
        .sort()
        .join()
      if (!getOrInsert(fits, key, () => constraints.fitting(candidates) !== undefined)) return false
      return candidates.length === 1 || !constraints.isRecent(puzzleKey(candidates.map(({ leaf }) => leaf)))
    }
    const soon = constraints.sequence.slice(-capWindow, leaves - capWindow).map(familyOf)
    const open = families.filter((family) => soon.includes(family) || constraints.hasRoom([family]))
    return this.#best(
      rated.filter(({ candidate }) => open.includes(candidate.family)),
      leaves,
      allows,
      constraints.surplus(),
    )
  }
}
