import { answerKeyOf } from '@stumper/analysis'
import { backends } from '@stumper/backends'
import { symptomOf } from '@stumper/opponents'
import { type EventLog, loadProfiles } from '@stumper/runtime'
import {
  currentGrade,
  familyOf,
  type Grade,
  guidedSpecOf,
  type Leaf,
  leavesThatRan,
  namespaceOf,
  type Puzzle,
  toolingPattern,
} from '@stumper/shared'
import type { Skipped } from '../grading/schemas.ts'
import { eachPuzzle } from '../grading/selection.ts'
import type { OperationContext } from '../operation.ts'
import { exportIdsOf } from './identity.ts'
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

type Solution = BenchmarkCase['solution']
type Labels = Omit<
  Solution,
  'id' | 'puzzle' | 'faults' | 'families' | 'control' | 'campaign' | 'round' | 'revision' | 'trace_id'
>

/** The part of a solution that comes from the grade. */
export function labelsOf(grade: Grade, leaves: readonly Leaf[]): Labels {
  const { outcome, hard, hard_by, path, meaning, roles, fairness, also_accepted, shape, solution } = grade
  return {
    ...answerKeyOf(grade, leaves),
    ...{ outcome, hard, hard_by, path, meaning, roles, fairness, also_accepted, shape, solution },
    verdicts: grade.leaves.map(({ verdict }) => verdict),
    difficulty: grade.simulated_rca?.estimated_difficulty ?? null,
    whole_pod: grade.control,
    hops: grade.simulated_rca?.inference_chain_length ?? null,
    decoys: grade.decoys.map(({ service }) => service),
    evidence: grade.leaves.map(({ evidence }) => evidence).join(' '),
  }
}

async function benchmarkCaseOf(log: EventLog, puzzle: Puzzle, grade: Grade): Promise<Omit<BenchmarkCase, 'simulated'>> {
  const { system, ending } = puzzle
  const [leaves, namespace, trace_id] = [leavesThatRan(puzzle), namespaceOf(puzzle), puzzle.submission?.trace_id]
  const { id, control } = exportIdsOf({ ...puzzle, proposed_at: puzzle.reached.proposed, trace_id })
  const isDoubtful = new RegExp(toolingPattern, 'i').test(JSON.stringify(grade.slo.breaches))
  const normal = isDoubtful ? (await loadProfiles(log, puzzle))?.normal : undefined
  return {
    question: { id, system, namespace, symptom: ending?.windows ? symptomOf(grade.slo, ending.windows, normal) : null },
    solution: {
      id,
      puzzle: puzzle.puzzle,
      control: false,
      ...labelsOf(grade, leaves),
      faults: leaves.map((leaf) => guidedSpecOf(leaf, system, namespace)),
      families: leaves.map(familyOf),
      campaign: puzzle.campaign,
      round: puzzle.proposal.round,
      revision: puzzle.grades.at(-1)?.revision ?? 0,
      trace_id: trace_id ?? null,
    },
    injection_id: ending?.datapack?.built ? ending.datapack.id : null,
    recording: recordingOf(puzzle),
    control_id: control,
    leaves,
    verdicts: grade.leaves,
    panel: grade.panel,
    criteria: puzzle.criteria,
  }
}

export async function* readCases(context: OperationContext, filter: Filter): AsyncGenerator<BenchmarkCase | Skipped> {
  await context.systems.view.caughtUp()
  const { campaigns } = context.systems.get(context.system)
  // Real and simulated campaigns never share a log.
  const simulated = campaigns.some(({ config }) => config.simulated)
  yield* eachPuzzle(context, { puzzles: [] }, async (puzzle) => {
    const grade = currentGrade(puzzle)
    if (!grade || puzzle.excluded || !isWanted(filter, grade)) return undefined
    const config = campaigns.find(({ id }) => id === puzzle.campaign)?.config
    return { ...(await benchmarkCaseOf(context.log, puzzle, grade)), simulated, config }
  })
}
