import {
  capWindow,
  type Family,
  families,
  familyOf,
  familyTally,
  fitsCaps,
  type Leaf,
  type PerFamily,
  perFamily,
  pointKey,
  reachOf,
} from '@stumper/shared'
import { puzzleKey } from '../rules/fingerprint.ts'
import type { PastPuzzle } from './past-puzzle.ts'

/** How many puzzles must pass before a fingerprint may recur. */
export const defaultRepeatAfter = 50

/** The leaves over which the families should come evenly. */
const pacedOver = 20

/** One of aegis's recent injections, whoever submitted it. */
export interface Inherited {
  trace_id: string | null
  at_ms: number
  leaves: readonly Leaf[]
}

/**
 * The leaves that the caps count, oldest first, each trace once. Other people's go before the campaign's own, so that
 * they can never push one of ours out of a window.
 */
export function capSequence(puzzles: readonly PastPuzzle[], inherited: readonly Inherited[], campaign: string): Leaf[] {
  const known = new Set(puzzles.map((puzzle) => puzzle.trace_id))
  const first = puzzles.findIndex((puzzle) => puzzle.campaign === campaign)
  const earlier = puzzles.filter((puzzle, index) => first < 0 || index < first || puzzle.origin === 'imported')
  const own = first < 0 ? [] : puzzles.slice(first).filter((puzzle) => puzzle.origin !== 'imported')
  const foreign = inherited.filter(({ trace_id }) => !trace_id || !known.has(trace_id))
  // Our own keep the log's order, though a clock may have stepped back between them.
  let at_ms = 0
  const inOrder = earlier.map((puzzle) => {
    at_ms = Math.max(at_ms, puzzle.at_ms)
    return { leaves: puzzle.leaves, at_ms }
  })
  const before = [...inOrder, ...foreign].sort((a, b) => a.at_ms - b.at_ms)
  return [...before, ...own]
    .slice(-capWindow)
    .flatMap((puzzle) => puzzle.leaves)
    .slice(-capWindow)
}

/** What a next puzzle has to fit beside: the caps' window, the recent fingerprints and the rest of its round. */
export class RoundConstraints {
  readonly limits: PerFamily
  readonly sequence: Leaf[]
  /** This round's leaves. */
  readonly posed: Leaf[] = []
  readonly #points = new Set<string>()
  readonly #recent: Set<string>

  constructor(
    limits: PerFamily,
    sequence: readonly Leaf[],
    puzzles: readonly PastPuzzle[],
    repeatAfter = defaultRepeatAfter,
  ) {
    const recent = puzzles.slice(Math.max(0, puzzles.length - repeatAfter))
    this.limits = limits
    this.sequence = [...sequence]
    this.#recent = new Set(recent.map((puzzle) => puzzleKey(puzzle.ran ?? puzzle.leaves)))
  }

  /** Notes leaves that the round already has, and that the sequence already counts. */
  hold(leaves: readonly Leaf[]): void {
    this.posed.push(...leaves)
    for (const leaf of leaves) this.#points.add(pointKey(leaf))
  }

  add(leaves: readonly Leaf[]): void {
    this.hold(leaves)
    this.sequence.push(...leaves)
    this.#recent.add(puzzleKey(leaves))
  }

  /** A copy in which the caps count these leaves too. */
  with(more: readonly { leaf: Leaf }[]): RoundConstraints {
    const copy = new RoundConstraints(this.limits, [...this.sequence, ...more.map(({ leaf }) => leaf)], [])
    copy.hold(this.posed)
    return copy
  }

  /** Whether these families may come next, in this order. */
  hasRoom(picks: readonly Family[]): boolean {
    const sequence = this.sequence.slice(-capWindow).map(familyOf)
    return picks.every((pick, index) => fitsCaps([...sequence, ...picks.slice(0, index)], pick, this.limits))
  }

  /**
   * How many leaves each family is ahead of its share, lately. The caps leave so little slack that a window's order comes
   * back in the next, so a family that is put off returns as a run, which no good batch can take.
   */
  surplus(): PerFamily {
    const lately = this.sequence.slice(-pacedOver).map(familyOf)
    const [tally, reach] = [familyTally(lately), reachOf(this.limits, families)]
    return perFamily((family) => tally[family] - (lately.length * this.limits[family]) / reach)
  }

  /** An order in which these may come next, if there is one. Each leaf pushes an old one out, which may make room. */
  fitting<Item extends { family: Family }>(items: readonly Item[]): Item[] | undefined {
    const sequence = this.sequence.slice(-capWindow).map(familyOf)
    const order = (before: readonly Family[], left: readonly Item[]): Item[] | undefined => {
      if (left.length === 0) return []
      for (const [place, item] of left.entries()) {
        const rest =
          fitsCaps(before, item.family, this.limits) && order([...before, item.family], left.toSpliced(place, 1))
        if (rest) return [item, ...rest]
      }
      return undefined
    }
    return order(sequence, items)
  }

  hasPoint(key: string): boolean {
    return this.#points.has(key)
  }

  isRecent(key: string): boolean {
    return this.#recent.has(key)
  }
}
