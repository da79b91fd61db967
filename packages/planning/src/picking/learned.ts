import {
  capWindow,
  type Family,
  families,
  familyOf,
  type Leaf,
  type PerFamily,
  type Point,
  perFamily,
  pointKey,
  type Random,
} from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import type { RoundConstraints } from '../campaign/round-constraints.ts'
import type { SearchMode } from '../campaign/search-mode.ts'
import type { LeafTally } from '../learning/lessons.ts'
import type { OutcomeModel, Weights } from '../learning/outcome-model.ts'
import { leafKey } from '../rules/fingerprint.ts'
import type { SystemFacts } from '../system/system-facts.ts'
import { BatchPicker, type Option } from './batch-picker.ts'
import type { Candidate } from './candidate.ts'
import { type Choice, type Picker, repeatReason } from './picker.ts'
import { shortlistOf } from './shortlist.ts'

export interface Knowledge {
  facts: SystemFacts
  model: OutcomeModel
  lessons: readonly LeafTally[]
  puzzles: readonly PastPuzzle[]
  mode: SearchMode
  batches: boolean
}

/** A full posterior draw explores for a far longer campaign than anyone runs. */
const explorationScale: Record<SearchMode, number> = { steady: 0.5, finer: 0.6, hold: 0.35 }
const discounts = { posedBefore: 0.8, awaitingResult: 0.5, serviceInWindow: 0.9, serviceInRound: 0.3 }
const preferenceBoost = 30

const groupOf = (leaf: Leaf): string => `${familyOf(leaf)} ${leaf.app}`

/**
 * What a valid puzzle that the opponent solves is worth beside a hard one. It is still a usable case, but where hard
 * ones are rare a fixed worth would outweigh them, and the search for them would end.
 */
function worthOfEasy(lessons: readonly LeafTally[]): number {
  const total = (field: 'tries' | 'passes'): number => lessons.reduce((sum, { misleads }) => sum + misleads[field], 0)
  return Math.min(0.1, (total('passes') + 1) / (total('tries') + 4))
}

/** Methods that results have shown to be called or not, which no span says. */
function standingOf(lessons: readonly LeafTally[]): (point: Point) => number {
  const nameOf = ({ target }: Point): string => `${target.class}.${target.method}`
  const byApp = new Map<string, Map<string, number>>()
  for (const { leaf, lands, misleads } of lessons) {
    if (!leaf.target.method) continue
    const methods = byApp.get(leaf.app) ?? new Map<string, number>()
    const before = methods.get(nameOf(leaf)) ?? 0
    byApp.set(leaf.app, methods.set(nameOf(leaf), before + 2 * lands.passes - lands.tries + misleads.passes))
  }
  return (point) =>
    3 ** Math.min(2, Math.max(-2, (point.target.method && byApp.get(point.app)?.get(nameOf(point))) || 0))
}

/** The caps leave a few leaves of slack in a window, and the families that promise least give them up. */
function quotasOf(ranked: readonly Family[], limits: PerFamily): PerFamily {
  const quotas = perFamily(() => 0)
  let left = capWindow
  for (const family of ranked) {
    quotas[family] = Math.min(left, limits[family])
    left -= quotas[family]
  }
  return quotas
}

/** A factor for each group that was posed lately. */
function varietyOf({ sequence, posed }: RoundConstraints): Map<string, number> {
  const variety = new Map<string, number>()
  const discount = (leaf: Leaf, by: number): unknown =>
    variety.set(groupOf(leaf), by * (variety.get(groupOf(leaf)) ?? 1))
  for (const leaf of sequence.slice(-capWindow)) discount(leaf, discounts.serviceInWindow)
  for (const leaf of posed) discount(leaf, discounts.serviceInRound)
  return variety
}

export class LearnedPicker implements Picker {
  readonly available: Family[]
  readonly #knowledge: Knowledge
  readonly #random: Random
  readonly #options: Option[]
  readonly #worthOfEasy: number
  #batches: BatchPicker | undefined

  constructor(knowledge: Knowledge, random: Random) {
    const { facts, model, lessons, puzzles, mode } = knowledge
    const posed = new Set(puzzles.flatMap(({ leaves }) => leaves.map(leafKey)))
    const awaited = new Set(
      puzzles.flatMap(({ leaves, result, origin }) => (result || origin === 'imported' ? [] : leaves.map(pointKey))),
    )
    this.#knowledge = knowledge
    this.#random = random
    this.#worthOfEasy = worthOfEasy(lessons)
    this.#options = shortlistOf(facts, random, standingOf(lessons)).map((candidate) => {
      const point = pointKey(candidate.leaf)
      const appeal =
        (posed.has(candidate.key) ? discounts.posedBefore : 1) *
        (awaited.has(point) ? discounts.awaitingResult : 1) *
        (candidate.preferred ? preferenceBoost : 1) *
        (mode === 'finer' ? candidate.axes.granularity : 1)
      return { candidate, slots: model.describe(candidate).slots, point, group: groupOf(candidate.leaf), appeal }
    })
    this.available = families.filter((family) => this.#options.some(({ candidate }) => candidate.family === family))
  }

  hasNews(constraints: RoundConstraints): boolean {
    return this.#options.some(({ candidate }) => !constraints.isRecent(candidate.key))
  }

  /** The best of each family by the best guess, one size a point, for an engine to choose from. */
  favourites(constraints: RoundConstraints, perFamily: number): Candidate[] {
    const worth = this.#worth(constraints, this.#knowledge.model.mean)
    const fresh = this.#options.filter(({ candidate }) => !constraints.isRecent(candidate.key))
    const ranked = fresh.map((option) => ({ option, worth: worth(option) })).sort((a, b) => b.worth - a.worth)
    const points = new Set<string>()
    const distinct = ranked.filter(({ option }) => !points.has(option.point) && points.add(option.point))
    return families
      .filter((family) => constraints.hasRoom([family]))
      .flatMap((family) =>
        distinct
          .map(({ option }) => option.candidate)
          .filter((candidate) => candidate.family === family)
          .slice(0, perFamily),
      )
  }

  #worth(constraints: RoundConstraints, weights: Weights): (option: Option) => number {
    const variety = varietyOf(constraints)
    return (option) => {
      const { lands, breaks, misleads } = this.#knowledge.model.chances(option, weights)
      // A no-op wastes a namespace and says nothing of the other hurdles, so the chance to land counts twice.
      return lands ** 2 * breaks * (this.#worthOfEasy + misleads) * option.appeal * (variety.get(option.group) ?? 1)
    }
  }

  /** The best option of the family that is furthest behind its share: of the last few leaves, or without batches of the window. */
  #next(
    constraints: RoundConstraints,
    worth: (option: Option) => number,
    allowed: (option: Option) => boolean,
  ): Candidate | undefined {
    const best = new Map<Family, { candidate: Candidate; worth: number }>()
    const surplus = this.#batches && constraints.surplus()
    const ranks = families.filter((family) => !surplus || constraints.hasRoom([family]))
    for (const option of this.#options) {
      const { candidate } = option
      if (!ranks.includes(candidate.family)) continue
      const value = worth(option)
      if (value > (best.get(candidate.family)?.worth ?? -1) && !constraints.hasPoint(option.point) && allowed(option))
        best.set(candidate.family, { candidate, worth: value })
    }
    const ranked = [...best].sort(([, a], [, b]) => b.worth - a.worth).map(([family]) => family)
    const quotas = quotasOf(ranked, constraints.limits)
    const window = constraints.sequence.map(familyOf).slice(1 - capWindow)
    const fill = (family: Family): number =>
      (window.filter((member) => member === family).length + 1) / (quotas[family] || 0.01)
    const [due] = ranked
      .filter((family) => constraints.hasRoom([family]))
      .sort((a, b) => (surplus ? surplus[a] - surplus[b] : fill(a) - fill(b)))
    return due && best.get(due)?.candidate
  }

  pick(constraints: RoundConstraints, leaves: number): Choice | undefined {
    const { facts, model, mode, puzzles, batches } = this.#knowledge
    const { traffic } = facts
    if (batches && traffic)
      this.#batches ??= new BatchPicker({ options: this.#options, model, traffic, puzzles, varietyOf }, this.#random)
    const worth = this.#worth(constraints, model.draw(this.#random, explorationScale[mode]))
    const batch =
      leaves > 1 && this.#batches?.pick(constraints, leaves, (room, allowed) => this.#next(room, worth, allowed))
    if (batch) return batch
    const fresh = this.#next(constraints, worth, ({ candidate }) => !constraints.isRecent(candidate.key))
    const first = fresh ?? this.#next(constraints, worth, () => true)
    if (!first) return undefined
    const reason = `It was the best ${first.family} fault in this draw from what is known, and the caps asked for that family.`
    return { candidates: [first], reasons: fresh ? [reason] : [reason, repeatReason] }
  }
}
