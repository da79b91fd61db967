import { culpritsOf, groupBy, type Leaf, type PuzzleShape } from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import type { Part } from '../picking/composition.ts'
import { type Exposure, exposureOf } from '../system/exposure.ts'
import type { Traffic } from '../system/traffic.ts'

/** A shape stops being sought at this share of the hard puzzles, which leaves room for those that come unasked. */
const mostOfOneShape = 0.32
/** A service is an even bet for half of its worth at this share of the hard puzzles. */
const usualAnswerShare = 0.2
const givenAwayByAlert = 0.2
const repeatedAnswer = 0.3

function tally<Key>(keys: readonly Key[]): Map<Key, number> {
  const counts = new Map<Key, number>()
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1)
  return counts
}

/** Keeps a benchmark from being answered by its own statistics. Each method gives a factor from 0 to 1 for a pick's worth. */
export class AnswerSpread {
  readonly #traffic: Traffic
  readonly #shapes: Map<PuzzleShape | undefined, number>
  readonly #answers: Map<string, number>
  readonly #hardAnswers: string[][]
  /** The commonest first. */
  readonly #answersByAlerts = new Map<string, string[]>()

  constructor(puzzles: readonly PastPuzzle[], traffic: Traffic) {
    const valid = puzzles.filter(({ result, excluded }) => result?.outcome === 'valid' && !excluded)
    const causesOf = ({ leaves, ran = leaves, result }: PastPuzzle): Leaf[] =>
      ran.filter((_, index) => result?.roles?.[index] === 'cause')
    const hard = valid.filter(({ result }) => result?.hard)
    this.#traffic = traffic
    this.#shapes = tally(hard.map(({ result }) => result?.shape))
    this.#hardAnswers = hard.map((puzzle) => causesOf(puzzle).flatMap(culpritsOf))
    this.#answers = tally(this.#hardAnswers.flat())
    const byAlerts = groupBy(valid.map(causesOf), (causes) =>
      this.#alertsOf(causes.map((leaf) => exposureOf(traffic, leaf))),
    )
    for (const [alerts, answers] of byAlerts) {
      const counts = [...tally(answers.flat().flatMap(culpritsOf))].sort(([, a], [, b]) => b - a)
      this.#answersByAlerts.set(
        alerts,
        counts.map(([service]) => service),
      )
    }
  }

  /** The endpoints that these causes should harm. */
  #alertsOf(causes: readonly Exposure[]): string {
    let alerts = ''
    for (const endpoint of this.#traffic.endpoints) alerts += Number(causes.some(({ reach }) => reach.has(endpoint)))
    return alerts
  }

  /** Some shapes never turn out hard on a system, so one is held back only as far as the surest shapes have room. */
  ofShape(shape: PuzzleShape): number {
    const roomFor = (one: PuzzleShape): number =>
      1 / (1 + ((this.#shapes.get(one) ?? 0) / (this.#hardAnswers.length + 2) / mostOfOneShape) ** 8)
    return Math.min(1, roomFor(shape) / Math.max(roomFor('several-causes'), roomFor('silent-culprit')))
  }

  ofCause(leaf: Leaf): number {
    const answers = Math.max(...culpritsOf(leaf).map((service) => this.#answers.get(service) ?? 0))
    return 1 / (1 + (answers / (this.#hardAnswers.length + 8) / usualAnswerShare) ** 2)
  }

  /** Less where these causes were the answer to a hard puzzle before, or are the commonest answer to their alerts. */
  ofAnswer(causes: readonly Part[]): number {
    const isNamedBy = (services: readonly string[]): boolean =>
      causes.every(({ impact }) => impact.culprits.some((service) => services.includes(service)))
    const repeats = this.#hardAnswers.filter(isNamedBy).length
    const commonest = this.#answersByAlerts.get(this.#alertsOf(causes.map(({ exposure }) => exposure))) ?? []
    return repeatedAnswer ** repeats * (isNamedBy(commonest.slice(0, causes.length)) ? givenAwayByAlert : 1)
  }
}
