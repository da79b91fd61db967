import { countedScores, isSolved, rankingOf, standingAnswers } from '@stumper/analysis'
import { funnelSteps, type PuzzleRow, type RowFilter } from '@stumper/operations/table'
import {
  currentGrade,
  describeLeaf,
  familyOf,
  type Grade,
  type Leaf,
  leavesThatRan,
  opponentLabel,
  type Puzzle,
} from '@stumper/shared'

export function resultsOf(
  leaves: readonly Leaf[],
  grade: Grade | undefined,
): Omit<PuzzleRow, 'campaign' | 'id' | 'round' | 'stage' | 'excluded' | 'reached' | 'answers'> {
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

function reachedBy(puzzle: Puzzle, grade: Grade): PuzzleRow['reached'] {
  if (grade.outcome === 'valid') return grade.hard ? 'hard' : 'valid'
  if (grade.leaves.some(({ verdict }) => verdict === 'landed')) return 'landed'
  return puzzle.ending?.windows ? 'injected' : 'graded'
}

export function hasReached({ reached }: PuzzleRow, step: (typeof funnelSteps)[number]): boolean {
  return reached !== null && funnelSteps.indexOf(reached) >= funnelSteps.indexOf(step)
}

function answersOf(puzzle: Puzzle, grade: Grade): PuzzleRow['answers'] {
  const standing = standingAnswers(puzzle.answers)
  return countedScores(grade).map((score) => {
    const answer = standing.get(opponentLabel(score))
    const blamed = answer ? rankingOf(answer).slice(0, Math.max(1, grade.culprits.length)) : []
    return { opponent: opponentLabel(score), solved: isSolved(score), blamed }
  })
}

export function rowOf(puzzle: Puzzle): PuzzleRow {
  const { campaign, puzzle: id, proposal, stage, excluded } = puzzle
  const grade = currentGrade(puzzle)
  return {
    campaign,
    id,
    round: proposal.round,
    stage,
    excluded,
    reached: grade ? reachedBy(puzzle, grade) : null,
    answers: grade ? answersOf(puzzle, grade) : [],
    ...resultsOf(leavesThatRan(puzzle), grade),
  }
}

export function passes(row: PuzzleRow, filter: RowFilter): boolean {
  const agrees = <Value>(wanted: Value | undefined, found: Value): boolean => wanted === undefined || wanted === found
  const answered = (name: string | undefined, right: boolean | undefined): boolean =>
    name === undefined || row.answers.some(({ opponent, solved }) => opponent === name && agrees(right, solved))
  return (
    (!filter.reached || hasReached(row, filter.reached)) &&
    agrees(filter.excluded, row.excluded) &&
    answered(filter.opponent, filter.solved) &&
    answered(filter.versus, filter.versus_solved) &&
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
