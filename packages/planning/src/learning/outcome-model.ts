import { getOrInsert, normalDraw, type Random } from '@stumper/shared'
import { type Candidate, chanceOf, type PerHurdle } from '../picking/candidate.ts'
import { type Feature, features } from './features.ts'
import { type Attempts, hurdles } from './lessons.ts'

/** A candidate with the places of its traits' weights. */
export interface Described {
  candidate: Candidate
  slots: number[]
}

export interface Observation extends Attempts {
  candidate: Candidate
  batch: boolean
}

/** Three weights a slot, in the order of `hurdles`. Slots beyond its end are untried, and weigh nothing. */
export type Weights = readonly number[]

type Row = { tries: number; passes: number; logOdds: number }

const sweeps = 4
/** The priors are those of one agent. A single leaf hardly ever defeats every shortcut of the panel. */
const againstPanel = -3
/** Takes up what batches have in common, such as leaves that mask each other, so that their leaves are not blamed for it. */
const batchFeature: Feature = { name: 'batch', spread: [0.3, 0.3, 2], undrawn: true, of: () => '' }

/**
 * A Bayesian logistic regression for each hurdle. The traffic gives each candidate its prior odds, and results move a
 * weight for each trait. It is fitted anew from the history, so a revised or excluded grade leaves no trace.
 */
export class OutcomeModel {
  readonly mean: number[] = []
  readonly #deviation: number[] = []
  readonly #featureOfSlot: Feature[] = []
  readonly #slots = new Map<Feature, Map<string, number>>(
    [...features, batchFeature].map((feature) => [feature, new Map()]),
  )
  readonly #realOpponents: boolean

  constructor(observations: readonly Observation[], realOpponents: boolean) {
    this.#realOpponents = realOpponents
    const rows = observations.map((observation) => {
      const { slots } = this.describe(observation.candidate)
      return { observation, slots: observation.batch ? [...slots, this.#slotOf(batchFeature, '')] : slots }
    })
    for (const [place, hurdle] of hurdles.entries()) {
      const columns = new Map<number, Row[]>()
      for (const { observation, slots } of rows) {
        const row = { ...observation[hurdle], logOdds: this.#priorOf(observation.candidate)[hurdle] }
        if (row.tries > 0) for (const slot of slots) getOrInsert(columns, slot, () => []).push(row)
      }
      const fits = [...columns]
        .sort(([, a], [, b]) => b.length - a.length)
        .map(([slot, column]) => {
          const at = 3 * slot + place
          return { at, column, precision: (this.#deviation[at] ?? 1) ** -2 }
        })
      for (let sweep = 0; sweep < sweeps; sweep++)
        for (const fit of fits) this.#improve(fit.at, fit.column, fit.precision)
    }
  }

  #priorOf({ prior }: Candidate): PerHurdle {
    return this.#realOpponents ? prior : { ...prior, misleads: prior.misleads + againstPanel }
  }

  /** One Newton step on one weight. The curvature that it finds is the weight's certainty. */
  #improve(at: number, rows: Row[], priorPrecision: number): void {
    const weight = this.mean[at] ?? 0
    let [slope, curvature] = [-weight * priorPrecision, priorPrecision]
    for (const { tries, passes, logOdds } of rows) {
      const chance = chanceOf(logOdds)
      slope += passes - tries * chance
      curvature += tries * chance * (1 - chance)
    }
    const step = Math.max(-1, Math.min(1, slope / curvature))
    for (const row of rows) row.logOdds += step
    this.mean[at] = weight + step
    this.#deviation[at] = curvature ** -0.5
  }

  #slotOf(feature: Feature, value: string): number {
    const slots = this.#slots.get(feature)
    const known = slots?.get(value)
    if (known !== undefined) return known
    slots?.set(value, this.#featureOfSlot.length)
    this.mean.push(0, 0, 0)
    const [lands, breaks, misleads] = feature.spread
    this.#deviation.push(lands, breaks, (this.#realOpponents && feature.againstOpponent) || misleads)
    return this.#featureOfSlot.push(feature) - 1
  }

  describe(candidate: Candidate): Described {
    const slots: number[] = []
    for (const feature of features) {
      const value = feature.of(candidate)
      if (value !== undefined) slots.push(this.#slotOf(feature, value))
    }
    return { candidate, slots }
  }

  /** A Thompson draw: one way that the world may be. `explorationScale` scales how far it strays from the best guess. */
  draw(random: Random, explorationScale: number): Weights {
    return this.mean.map((mean, at) =>
      this.#featureOfSlot[Math.floor(at / 3)]?.undrawn
        ? mean
        : mean + explorationScale * (this.#deviation[at] ?? 0) * normalDraw(random),
    )
  }

  chances({ candidate, slots }: Described, weights: Weights = this.mean): PerHurdle {
    let { lands, breaks, misleads } = this.#priorOf(candidate)
    for (const slot of slots) {
      lands += weights[3 * slot] ?? 0
      breaks += weights[3 * slot + 1] ?? 0
      misleads += weights[3 * slot + 2] ?? 0
    }
    return { lands: chanceOf(lands), breaks: chanceOf(breaks), misleads: chanceOf(misleads) }
  }

  /** The traits that results have moved most, in log odds summed over the hurdles. */
  lessonsAbout({ candidate, slots }: Described): { feature: string; value: string; shift: number }[] {
    return slots
      .flatMap((slot) => {
        const feature = this.#featureOfSlot[slot]
        const shift = this.mean.slice(3 * slot, 3 * slot + 3).reduce((sum, weight) => sum + weight, 0)
        return feature && feature.name !== 'all' && Math.abs(shift) > 0.25
          ? [{ feature: feature.name, value: feature.of(candidate) ?? '', shift }]
          : []
      })
      .sort((a, b) => Math.abs(b.shift) - Math.abs(a.shift))
  }
}
