import { culpritsOf, type Random } from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import type { RoundConstraints } from '../campaign/round-constraints.ts'
import type { Described, OutcomeModel } from '../learning/outcome-model.ts'
import type { Traffic } from '../system/traffic.ts'
import { interactionOf } from './batches.ts'
import type { Candidate, PerHurdle } from './candidate.ts'
import { Composer, candidatesOf, mostComposed, type Rated } from './composer.ts'
import { expectedShapeOf, type Part } from './composition.ts'
import type { Choice } from './picker.ts'

export interface Option extends Described {
  point: string
  /** Its family and service, which variety is counted by. */
  group: string
  /** What scales its worth whatever the draw. */
  appeal: number
}

export interface BatchSource {
  options: readonly Option[]
  model: OutcomeModel
  traffic: Traffic
  puzzles: readonly PastPuzzle[]
  /** A factor for each group that was posed lately. */
  varietyOf(constraints: RoundConstraints): Map<string, number>
}

/** Picks a single leaf among some options. */
export type PickOne = (constraints: RoundConstraints, allowed: (option: Option) => boolean) => Candidate | undefined

const leastChanceToLand = 0.4

/** Single leaves do the exploring. A batch takes those that should land, and few that no span names. */
function surest({ options, model }: BatchSource): Map<Option, PerHurdle> {
  const best = new Map<string, [Option, PerHurdle]>()
  for (const option of options) {
    const { leaf, key, exposure, gentle, timesOut, preferred } = option.candidate
    if (!exposure?.worst) continue
    const chances = model.chances(option)
    if (chances.lands < leastChanceToLand && !preferred) continue
    const kind = exposure.sighting === 'seen' ? key : `${leaf.app} ${leaf.chaos_type} ${gentle} ${timesOut}`
    if (chances.lands > (best.get(kind)?.[1].lands ?? 0)) best.set(kind, [option, chances])
  }
  return new Map(best.values())
}

const named = (parts: readonly Part[]): string => parts.map(({ leaf }) => leaf.app).join(' and ')

/** The learned strategy's batches, for one round. */
export class BatchPicker {
  readonly #source: BatchSource
  readonly #composer: Composer
  readonly #surest: Map<Option, PerHurdle>

  constructor(source: BatchSource, random: Random) {
    this.#source = source
    this.#composer = new Composer(source.traffic, source.puzzles, random)
    this.#surest = surest(source)
  }

  #rated(constraints: RoundConstraints): Rated[] {
    const variety = this.#source.varietyOf(constraints)
    const rated: Rated[] = []
    for (const [{ candidate, point, appeal, group }, chances] of this.#surest)
      if (!constraints.hasPoint(point)) rated.push({ candidate, chances, appeal: appeal * (variety.get(group) ?? 1) })
    return rated
  }

  /** A batch that is short of `leaves` takes along leaves that the caps ask for, which would otherwise need namespaces. */
  pick(constraints: RoundConstraints, leaves: number, pickOne: PickOne): Choice | undefined {
    const composer = this.#composer
    const composition = composer.batch(this.#rated(constraints), constraints, Math.min(leaves, mostComposed))
    const composed = composition && constraints.fitting(candidatesOf(composition))
    if (!composition || !composed) return undefined
    const extras: Candidate[] = []
    const spares = (option: Option): boolean =>
      extras.every(({ leaf }) => culpritsOf(leaf).every((name) => !culpritsOf(option.candidate.leaf).includes(name))) &&
      composer.spares(composition, option.candidate, this.#source.model.chances(option))
    while (composed.length + extras.length < leaves) {
      const extra = pickOne(constraints.with([...composed, ...extras]), spares)
      if (!extra) break
      extras.push(extra)
    }
    const candidates = [...composed, ...extras]
    const { causes, distractors } = composition
    const harmless = distractors.length > 0 ? `, and ${named(distractors)} loud and harmless` : ''
    const reasons = [
      `It was composed for the shape ${expectedShapeOf(composition)}: ${named(causes)} should be at fault${harmless}.`,
      ...extras.map(
        ({ leaf, family }) => `The fault on ${leaf.app} comes along, as the caps ask for the ${family} family.`,
      ),
    ]
    return {
      candidates,
      interaction: interactionOf(candidates),
      reasons,
      composedHard: composer.chanceOfHard(composition),
    }
  }
}
