import { shortcutNames } from '@stumper/analysis'
import { chaosTypes, familyOf, getOrInsert, type Leaf } from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import { chanceOf } from '../picking/candidate.ts'
import { bearingOf, type Composition, type Part } from '../picking/composition.ts'
import { kindPriors, type Trick, type TrickPrior, trickPriors } from './trick-priors.ts'

/** One feature's weight for each shortcut. */
interface Weights {
  values: number[]
  priors: number[]
  spread: number
}

/** A past cause: the log odds that each shortcut finds it, and a bit for each one that did. */
interface Case {
  logOdds: number[]
  foundBy: number
}

type Visit = (weights: Weights, value: number) => void

const puzzlesRead = 120
const sweeps = 3
/** A feature with less than this plays no part. */
const negligible = 0.02

/** Shortcuts that work alike fail together, so their chances multiply as if there were fewer of them. */
const independence = 0.5

function weightsOf(trick: Trick, value = ''): Weights {
  const { mean, spread, against }: TrickPrior = trickPriors[trick]
  const means = trick === 'kind of cause' ? kindPriors[value] : against
  const priors = shortcutNames.map((name) => means?.[name] ?? mean)
  return { values: [...priors], priors, spread }
}

function addTo(sums: number[], values: readonly number[], times: number): void {
  for (let method = 0; method < sums.length; method++)
    sums[method] = (sums[method] ?? 0) + times * (values[method] ?? 0)
}

/** One Newton step on a feature's weight for each shortcut. */
function improve({ values, priors, spread }: Weights, rows: readonly { value: number; one: Case }[]): void {
  const steps = values.map((weight, method) => {
    let [slope, curvature] = [((priors[method] ?? 0) - weight) / spread ** 2, spread ** -2]
    for (const { value, one } of rows) {
      const chance = chanceOf(one.logOdds[method] ?? 0)
      slope += value * (((one.foundBy >> method) & 1) - chance)
      curvature += value * value * chance * (1 - chance)
    }
    return Math.max(-1.5, Math.min(1.5, slope / curvature))
  })
  for (const { value, one } of rows) addTo(one.logOdds, steps, value)
  addTo(values, steps, 1)
}

function kindOf({ leaf, impact, exposure }: Part): string {
  const way = exposure.detached ? 'detached' : impact.hangs ? 'timeout' : impact.effect
  return `${familyOf(leaf) === 'stress' ? 'stress' : chaosTypes[leaf.chaos_type].shape} ${way}`
}

/**
 * A Bayesian logistic regression for each shortcut of the panel: whether it ranks a cause high enough, given the other
 * leaves. Every valid puzzle teaches each of them, so it learns long before the first puzzle is hard.
 */
export class BlindSpots {
  readonly #byValue = new Map<string, Weights>()
  readonly #ofPart = new Map<Part, Record<'cause' | 'other' | 'distractor', Weights[]>>()
  readonly #tricks = {
    victim: weightsOf('victim'),
    gaveUp: weightsOf('a caller above gives up'),
    shadowed: weightsOf('shadowed'),
    louderCause: weightsOf('louder cause'),
    besideFailures: weightsOf('slow beside failures'),
    louder: weightsOf('louder distractor'),
    belowAlert: weightsOf('louder distractor below an alert'),
    awaited: weightsOf('louder distractor that is waited for'),
    sharper: weightsOf('sharper distractor'),
  }

  constructor(puzzles: readonly PastPuzzle[], partOf: (leaf: Leaf) => Part) {
    const columns = new Map<Weights, { value: number; one: Case }[]>()
    const valid = puzzles.filter(({ result, excluded }) => result?.outcome === 'valid' && result.found_by && !excluded)
    for (const { leaves, ran = leaves, result } of valid.slice(-puzzlesRead)) {
      const withRole = (role: string): Part[] => ran.filter((_, index) => result?.roles?.[index] === role).map(partOf)
      const composition = { causes: withRole('cause'), distractors: withRole('distractor') }
      for (const [place, cause] of composition.causes.entries()) {
        const one = { logOdds: shortcutNames.map(() => 0), foundBy: result?.found_by?.[place] ?? 0 }
        this.#visitFeatures(cause, composition, (weights, value) => {
          addTo(one.logOdds, weights.values, value)
          getOrInsert(columns, weights, () => []).push({ value, one })
        })
      }
    }
    for (let sweep = 0; sweep < sweeps; sweep++) for (const [weights, rows] of columns) improve(weights, rows)
  }

  #weightsAs(part: Part): Record<'cause' | 'other' | 'distractor', Weights[]> {
    const known = this.#ofPart.get(part)
    if (known) return known
    const [kind, { app, chaos_type }] = [kindOf(part), part.leaf]
    const site = `${app} ${kind}`
    const of = (trick: Trick, value = ''): Weights =>
      getOrInsert(this.#byValue, trick + value, () => weightsOf(trick, value))
    const weights = {
      cause: [
        of('always'),
        of('kind of cause', kind),
        of('type of cause', chaos_type),
        of('service of cause', app),
        of('site of cause', site),
      ],
      other: [of('kind of other cause', kind), of('site of other cause', site)],
      distractor: [of('kind of distractor', kind), of('service of distractor', app)],
    }
    this.#ofPart.set(part, weights)
    return weights
  }

  #visitFeatures(cause: Part, { causes, distractors }: Composition, visit: Visit): void {
    const traits = [...this.#weightsAs(cause).cause]
    const most = {
      victim: 0,
      gaveUp: 0,
      shadowed: 0,
      louderCause: 0,
      louder: 0,
      belowAlert: 0,
      awaited: 0,
      sharper: 0,
    }
    let failures = false
    for (const other of causes) {
      most.victim = Math.max(most.victim, other.pVictim)
      if (other === cause) continue
      const { shadow, louder } = bearingOf(cause, other)
      for (const trait of this.#weightsAs(other).other) if (!traits.includes(trait)) traits.push(trait)
      most.gaveUp = Math.max(most.gaveUp, other.impact.pGivesUpAbove * louder)
      most.shadowed = Math.max(most.shadowed, shadow)
      most.louderCause = Math.max(most.louderCause, louder)
      failures ||= other.impact.kind === 'failing'
    }
    for (const other of distractors) {
      const { louder, sharper } = bearingOf(cause, other)
      for (const trait of this.#weightsAs(other).distractor) if (!traits.includes(trait)) traits.push(trait)
      most.louder = Math.max(most.louder, louder)
      most.sharper = Math.max(most.sharper, sharper)
      if (causes.some((one) => bearingOf(one, other).together)) {
        most.belowAlert = Math.max(most.belowAlert, louder)
        if (!other.exposure.detached) most.awaited = Math.max(most.awaited, louder)
      }
      failures ||= other.impact.kind === 'failing'
    }
    const tricks = this.#tricks
    for (const trait of traits) visit(trait, 1)
    if (failures && cause.impact.kind === 'slow') visit(tricks.besideFailures, 1)
    if (most.victim > negligible) visit(tricks.victim, most.victim)
    if (most.gaveUp > negligible) visit(tricks.gaveUp, most.gaveUp)
    if (most.shadowed > negligible) visit(tricks.shadowed, most.shadowed)
    if (most.louderCause > negligible) visit(tricks.louderCause, most.louderCause)
    if (most.louder > negligible) visit(tricks.louder, most.louder)
    if (most.belowAlert > negligible) visit(tricks.belowAlert, most.belowAlert)
    if (most.awaited > negligible) visit(tricks.awaited, most.awaited)
    if (most.sharper > negligible) visit(tricks.sharper, most.sharper)
  }

  readonly #logOdds = shortcutNames.map(() => 0.5)
  readonly #solved = shortcutNames.map(() => 0.5)
  readonly #add: Visit = ({ values }, value) => addTo(this.#logOdds, values, value)

  /** The chance that every shortcut misses a cause, if the leaves take their roles. */
  chanceOfDefeat(composition: Composition): number {
    const [logOdds, solved] = [this.#logOdds, this.#solved.fill(1)]
    for (const cause of composition.causes) {
      logOdds.fill(0)
      this.#visitFeatures(cause, composition, this.#add)
      for (let method = 0; method < solved.length; method++)
        solved[method] = (solved[method] ?? 0) * chanceOf(logOdds[method] ?? 0)
    }
    return solved.reduce((none, chance) => none * (1 - chance), 1) ** independence
  }
}
