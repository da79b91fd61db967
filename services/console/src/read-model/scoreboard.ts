import { countedScores, isSolved } from '@stumper/analysis'
import { funnelSteps, type PuzzleRow } from '@stumper/operations/table'
import { currentGrade, type Family, hardnessOf, type Outcome, opponentLabel, type Puzzle } from '@stumper/shared'
import { hasReached, rowOf } from './puzzle-row.ts'

/** Adds a puzzle to a tally, or takes it out again before its new state is added. */
export type Increment = 1 | -1

export interface Funnel {
  graded: number
  injected: number
  landed: number
  valid: number
  hard: number
}

export interface Cell extends Funnel {
  service: string
  family: Family
}

/** Consecutive rounds, from the time at which the first was planned. */
export interface Period extends Funnel {
  first_round: number
  last_round: number
  at: string
}

export interface OpponentTally {
  opponent: string
  answered: number
  solved: number
  top1: number
  top3: number
  reciprocal_ranks: number
  /** Answers that the panel foretold: wrong on a puzzle that it found hard, or right on one that it did not. */
  agreed: number
}

/** Sums over graded puzzles that are not excluded. Its size follows the system's services, not the log's length. */
export interface Scoreboard {
  total: Funnel
  excluded: number
  outcomes: Map<Outcome, number>
  cells: Map<string, Cell>
  periods: Period[]
  roundsPerPeriod: number
  roundsInLastPeriod: number
  opponents: Map<string, OpponentTally>
  hardest: { row: PuzzleRow; hardness: number }[]
}

const maxPeriods = 48
/** More than a page shows, as a new grade may take some off the list. */
const hardestKept = 30

export function emptyFunnel(): Funnel {
  return { graded: 0, injected: 0, landed: 0, valid: 0, hard: 0 }
}

export function emptyScoreboard(): Scoreboard {
  return {
    total: emptyFunnel(),
    excluded: 0,
    outcomes: new Map(),
    cells: new Map(),
    periods: [],
    roundsPerPeriod: 1,
    roundsInLastPeriod: 0,
    opponents: new Map(),
    hardest: [],
  }
}

export function slot<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  const value = map.get(key) ?? create()
  map.set(key, value)
  return value
}

export function bump<Key>(map: Map<Key, number>, key: Key, by: number): void {
  const count = (map.get(key) ?? 0) + by
  if (count === 0) map.delete(key)
  else map.set(key, count)
}

function add(sum: Funnel, part: Funnel, sign: Increment): void {
  for (const step of funnelSteps) sum[step] += sign * part[step]
}

/** When the periods run out, neighbours merge, so a campaign of any length has at most `maxPeriods`. */
export function scoreRound(board: Scoreboard, round: number, at: string): void {
  const last = board.periods.at(-1)
  if (last && board.roundsInLastPeriod < board.roundsPerPeriod) {
    last.last_round = round
    board.roundsInLastPeriod++
    return
  }
  if (board.periods.length === maxPeriods) {
    const merged = board.periods.filter((_, index) => index % 2 === 0)
    for (const [index, period] of merged.entries()) {
      const next = board.periods[2 * index + 1]
      if (!next) continue
      add(period, next, 1)
      period.last_round = next.last_round
    }
    board.periods = merged
    board.roundsPerPeriod *= 2
  }
  board.periods.push({ ...emptyFunnel(), first_round: round, last_round: round, at })
  board.roundsInLastPeriod = 1
}

export function scorePuzzle(board: Scoreboard, puzzle: Puzzle, sign: Increment): void {
  const grade = currentGrade(puzzle)
  if (!grade) return
  if (puzzle.excluded) {
    board.excluded += sign
    return
  }
  const row = rowOf(puzzle)
  const { leaves, round } = row
  if (grade.outcome === 'valid') {
    const others = board.hardest.filter((other) => other.row.id !== row.id)
    const all = sign > 0 ? [{ row, hardness: hardnessOf(grade) }, ...others] : others
    board.hardest = all.sort((a, b) => b.hardness - a.hardness).slice(0, hardestKept)
  }
  const whole = emptyFunnel()
  for (const step of funnelSteps) whole[step] = Number(hasReached(row, step))
  add(board.total, whole, sign)
  bump(board.outcomes, grade.outcome, sign)
  const period = board.periods.findLast(({ first_round }) => first_round <= round)
  if (period) add(period, whole, sign)
  const cells = new Map(leaves.map(({ app: service, family }) => [`${family}|${service}`, { service, family }]))
  for (const [key, cell] of cells)
    add(
      slot(board.cells, key, () => ({ ...emptyFunnel(), ...cell })),
      whole,
      sign,
    )
  for (const score of countedScores(grade)) {
    const { top1, top3, reciprocal_rank } = score
    const opponent = opponentLabel(score)
    const none = { opponent, answered: 0, solved: 0, top1: 0, top3: 0, reciprocal_ranks: 0, agreed: 0 }
    const tally = slot(board.opponents, opponent, () => none)
    tally.answered += sign
    tally.solved += sign * Number(isSolved(score))
    tally.top1 += sign * Number(top1)
    tally.top3 += sign * Number(top3)
    tally.reciprocal_ranks += sign * reciprocal_rank
    tally.agreed += sign * Number(isSolved(score) !== grade.panel_hard)
  }
}
