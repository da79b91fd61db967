import {
  currentGrade,
  describeLeaf,
  difficultySchema,
  familyOf,
  familySchema,
  type Grade,
  type Leaf,
  leavesThatRan,
  outcomeSchema,
  type Puzzle,
  stages,
  verdictSchema,
} from '@stumper/shared'
import { z } from 'zod'

/** A puzzle as one line of a list. */
export const puzzleRowSchema = z.object({
  campaign: z.string(),
  id: z.string(),
  round: z.number(),
  stage: z.enum(stages),
  leaves: z.array(
    z.object({ app: z.string(), family: familySchema, fault: z.string(), verdict: verdictSchema.nullable() }),
  ),
  outcome: outcomeSchema.nullable(),
  hard: z.boolean(),
  hard_by: z.string().nullable(),
  difficulty: difficultySchema.nullable(),
  hops: z.number().nullable(),
  decoys: z.number().nullable(),
  excluded: z.boolean(),
})
export type PuzzleRow = z.infer<typeof puzzleRowSchema>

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

export const rowFilterSchema = z.object({
  campaign: z.string().max(64).optional(),
  outcome: outcomeSchema.optional(),
  difficulty: difficultySchema.optional(),
  hard: z.stringbool().optional(),
  service: z.string().max(200).optional(),
  family: familySchema.optional(),
})
export type RowFilter = z.infer<typeof rowFilterSchema>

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
