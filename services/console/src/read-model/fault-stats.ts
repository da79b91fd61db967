import { bestShortcutOf } from '@stumper/analysis'
import {
  type ChaosType,
  currentGrade,
  describeLeaf,
  type Grade,
  type Leaf,
  type LeafVerdict,
  leavesThatRan,
  type NoopCause,
  type Puzzle,
} from '@stumper/shared'
import { judgedByOpponent } from './puzzle-row.ts'
import { bump, type Increment, slot } from './scoreboard.ts'

const landed = (leaf: LeafVerdict | undefined): boolean => leaf?.verdict === 'landed'

const isBatch = (grade: Grade): boolean => grade.leaves.filter(landed).length > 1
/** What a batch does to the SLO or to its judge says nothing of any one of its faults. */
const alone = (grade: Grade, leaf: LeafVerdict | undefined): boolean => landed(leaf) && !isBatch(grade)
/** Another fault of the batch may have cut off its traffic. */
const masked = (grade: Grade, leaf: LeafVerdict | undefined): boolean => !landed(leaf) && grade.leaves.some(landed)

/** What can be said of one leaf of a graded puzzle. */
const findings = {
  tried: (grade, leaf) => !masked(grade, leaf),
  valid: (grade, leaf) => alone(grade, leaf) && grade.outcome === 'valid',
  hard: (grade, leaf) => alone(grade, leaf) && grade.hard,
  hardInBatch: (grade, leaf) => landed(leaf) && isBatch(grade) && grade.hard,
  confirmed: (grade, leaf) => alone(grade, leaf) && grade.hard && judgedByOpponent(grade),
  overrated: (grade, leaf) => alone(grade, leaf) && judgedByOpponent(grade) && grade.panel_hard && !grade.hard,
  underrated: (grade, leaf) => alone(grade, leaf) && judgedByOpponent(grade) && !grade.panel_hard && grade.hard,
  absorbed: (grade, leaf) => landed(leaf) && grade.outcome === 'absorbed',
  missed: (grade, leaf) =>
    alone(grade, leaf) && grade.outcome === 'valid' && grade.retro_grade.detector_verdict === 'silent',
  noop: (grade, leaf) => leaf?.verdict === 'noop' && !masked(grade, leaf),
  unclear: (grade, leaf) => grade.outcome === 'inconclusive' && !masked(grade, leaf),
  lost: (grade) => grade.outcome === 'environment-failure',
} satisfies Record<string, (grade: Grade, leaf: LeafVerdict | undefined) => boolean>
export type FindingKind = keyof typeof findings

/** A puzzle that misled its judge, to reuse. */
export interface Example {
  puzzle: string
  faults: string
  hops: number
  /** The judge's first suspect. */
  blamed: string | undefined
}

/** A batch that was hard for its judge or for the panel. */
export interface Batch extends Example, Pick<Grade, 'hard' | 'hard_by' | 'panel_hard'> {
  at: string
}

/** Batches hardly ever repeat, so only the latest are kept. */
const batchesKept = 10

/** One type of fault on one service. */
export interface FaultStat {
  type: ChaosType
  app: string
  /** When it was last graded. */
  at: string
  counts: Map<string, number>
  judges: Map<string, number>
  noopCauses: Map<NoopCause, number>
  /** The latest puzzle in which it was hard. */
  example?: Example
}

/** What the lessons in `memory.md` are distilled from. Its size follows the catalog, not the log's length. */
export interface FaultStats {
  at: string
  stats: Map<string, FaultStat>
  batches: Batch[]
  decoys: Map<string, number>
  priorOnlyRounds: number
}

export function emptyFaultStats(): FaultStats {
  return { at: '', stats: new Map(), batches: [], decoys: new Map(), priorOnlyRounds: 0 }
}

export function countOf(stat: FaultStat, finding: FindingKind): number {
  return stat.counts.get(finding) ?? 0
}

function exampleOf({ puzzle }: Puzzle, grade: Grade, leaves: readonly Leaf[]): Example {
  return {
    puzzle,
    faults: leaves.map(describeLeaf).join(' + '),
    hops: grade.simulated_rca?.inference_chain_length ?? 0,
    blamed: grade.offline_rca ? grade.offline_rca.named_cause : (bestShortcutOf(grade)?.ranking ?? grade.suspects)[0],
  }
}

function countBatch(faultStats: FaultStats, puzzle: Puzzle, grade: Grade, sign: Increment, at: string): void {
  const { hard, hard_by, panel_hard } = grade
  const batches = faultStats.batches.filter((batch) => batch.puzzle !== puzzle.puzzle)
  const leaves = leavesThatRan(puzzle).filter((_, index) => landed(grade.leaves[index]))
  if (sign > 0 && (hard || panel_hard))
    batches.push({ ...exampleOf(puzzle, grade, leaves), hard, hard_by, panel_hard, at })
  faultStats.batches = batches.slice(-batchesKept)
}

export function countPuzzle(faultStats: FaultStats, puzzle: Puzzle, sign: Increment, at: string): void {
  const grade = currentGrade(puzzle)
  if (!grade || puzzle.excluded || grade.outcome === 'cancelled') return
  faultStats.at = at
  if (grade.outcome === 'valid') for (const { service } of grade.decoys) bump(faultStats.decoys, service, sign)
  if (isBatch(grade)) countBatch(faultStats, puzzle, grade, sign, at)
  for (const [index, leaf] of leavesThatRan(puzzle).entries()) {
    const { chaos_type: type, app } = leaf
    const stat = slot(
      faultStats.stats,
      `${type}|${app}`,
      (): FaultStat => ({ type, app, at, counts: new Map(), judges: new Map(), noopCauses: new Map() }),
    )
    const verdict = grade.leaves[index]
    stat.at = at
    for (const [name, holds] of Object.entries(findings)) if (holds(grade, verdict)) bump(stat.counts, name, sign)
    if (verdict?.noop_cause && findings.noop(grade, verdict)) bump(stat.noopCauses, verdict.noop_cause, sign)
    if (grade.hard_by && alone(grade, verdict)) bump(stat.judges, grade.hard_by, sign)
    if (!findings.hard(grade, verdict)) continue
    if (sign > 0) stat.example = exampleOf(puzzle, grade, [leaf])
    else if (stat.example?.puzzle === puzzle.puzzle) stat.example = undefined
  }
}
