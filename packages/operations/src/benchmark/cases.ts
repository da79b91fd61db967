import { answerKeyOf } from '@stumper/analysis'
import { backends } from '@stumper/backends'
import { symptomOf } from '@stumper/opponents'
import {
  currentGrade,
  familyOf,
  type Grade,
  guidedSpecOf,
  leavesThatRan,
  namespaceOf,
  type Puzzle,
} from '@stumper/shared'
import type { Skipped } from '../grading/schemas.ts'
import { eachPuzzle } from '../grading/selection.ts'
import type { OperationContext } from '../operation.ts'
import type { BenchmarkCase, Filter } from './schemas.ts'

function isWanted({ outcomes, difficulties, hard_only }: Filter, grade: Grade): boolean {
  const hasDifficulty = difficulties.some((level) => level === grade.simulated_rca?.estimated_difficulty)
  return outcomes.includes(grade.outcome) && (difficulties.length === 0 || hasDifficulty) && (grade.hard || !hard_only)
}

function recordingOf(puzzle: Puzzle): BenchmarkCase['recording'] {
  const { ending, intent } = puzzle
  const namespace = namespaceOf(puzzle)
  if (!ending?.windows || !namespace || ending.datapack?.built) return null
  const { windows, resources, disturbance } = ending
  const optional = !intent || backends[intent.backend].traits.ownDatapacks === true
  return { namespace, windows, leaves: leavesThatRan(puzzle), resources, disturbance, optional }
}

function benchmarkCaseOf(puzzle: Puzzle, grade: Grade, simulated: boolean): BenchmarkCase {
  const { puzzle: id, system, ending } = puzzle
  const leaves = leavesThatRan(puzzle)
  const namespace = namespaceOf(puzzle)
  return {
    question: { id, system, namespace, symptom: ending?.windows ? symptomOf(grade.slo, ending.windows) : null },
    solution: {
      id,
      ...answerKeyOf(grade, leaves),
      faults: leaves.map((leaf) => guidedSpecOf(leaf, system, namespace)),
      verdicts: grade.leaves.map(({ verdict }) => verdict),
      families: leaves.map(familyOf),
      outcome: grade.outcome,
      difficulty: grade.simulated_rca?.estimated_difficulty ?? null,
      hard: grade.hard,
      hard_by: grade.hard_by,
      control: grade.control,
      hops: grade.simulated_rca?.inference_chain_length ?? null,
      path: grade.path,
      decoys: grade.decoys.map(({ service }) => service),
      evidence: grade.leaves.map(({ evidence }) => evidence).join(' '),
      campaign: puzzle.campaign,
      round: puzzle.proposal.round,
      revision: puzzle.grades.at(-1)?.revision ?? 0,
      trace_id: puzzle.submission?.trace_id ?? null,
      meaning: grade.meaning,
      roles: grade.roles,
      fairness: grade.fairness,
      also_accepted: grade.also_accepted,
      shape: grade.shape,
      solution: grade.solution,
    },
    injection_id: ending?.datapack?.built ? ending.datapack.id : null,
    recording: recordingOf(puzzle),
    simulated,
  }
}

export async function* readCases(context: OperationContext, filter: Filter): AsyncGenerator<BenchmarkCase | Skipped> {
  await context.systems.view.caughtUp()
  // Real and simulated campaigns never share a log.
  const simulated = context.systems.get(context.system).campaigns.some(({ config }) => config.simulated)
  yield* eachPuzzle(context, { puzzles: [] }, async (puzzle) => {
    const grade = currentGrade(puzzle)
    return grade && !puzzle.excluded && isWanted(filter, grade) ? benchmarkCaseOf(puzzle, grade, simulated) : undefined
  })
}
