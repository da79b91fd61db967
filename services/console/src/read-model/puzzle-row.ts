import type { PuzzleRow, RowFilter } from '@stumper/operations/table'
import {
  currentGrade,
  describeLeaf,
  familyOf,
  type Grade,
  type Leaf,
  leavesThatRan,
  type Puzzle,
} from '@stumper/shared'

export function resultsOf(
  leaves: readonly Leaf[],
  grade: Grade | undefined,
): Omit<PuzzleRow, 'campaign' | 'id' | 'round' | 'stage' | 'excluded'> {
  const rca = grade?.simulated_rca
  return {
    leaves: leaves.map((leaf, index) => ({
      app: leaf.app,
      family: familyOf(leaf),
      fault: describeLeaf(leaf),
      verdict: grade?.leaves[index]?.verdict ?? null,
    })),
    outcome: grade?.outcome ?? null,
    hard: grade?.hard ?? false,
    hard_by: grade?.hard_by ?? null,
    difficulty: rca?.estimated_difficulty ?? null,
    hops: rca?.inference_chain_length ?? null,
    decoys: rca?.decoy_hypotheses.length ?? null,
  }
}

export function rowOf(puzzle: Puzzle): PuzzleRow {
  const { campaign, puzzle: id, proposal, stage, excluded } = puzzle
  return {
    campaign,
    id,
    round: proposal.round,
    stage,
    excluded,
    ...resultsOf(leavesThatRan(puzzle), currentGrade(puzzle)),
  }
}

export function passes(row: PuzzleRow, filter: RowFilter): boolean {
  const agrees = <Value>(wanted: Value | undefined, found: Value): boolean => wanted === undefined || wanted === found
  return (
    agrees(filter.campaign, row.campaign) &&
    agrees(filter.outcome, row.outcome) &&
    agrees(filter.difficulty, row.difficulty) &&
    agrees(filter.hard, row.hard) &&
    row.leaves.some((leaf) => agrees(filter.service, leaf.app) && agrees(filter.family, leaf.family))
  )
}

export function judgedByOpponent(grade: Pick<Grade, 'hard_by'>): boolean {
  return grade.hard_by !== null && grade.hard_by !== 'panel'
}

export function roundInId(puzzle: string): number | undefined {
  const round = /^r(\d{1,15})p\d+$/.exec(puzzle)?.[1]
  return round === undefined ? undefined : Number(round)
}
