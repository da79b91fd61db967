import { landedCulprits } from '@stumper/analysis'
import { backends } from '@stumper/backends'
import { symptomOf } from '@stumper/opponents'
import {
  campaignOf,
  currentGrade,
  difficultySchema,
  endingSchema,
  familyOf,
  type Grade,
  guidedSpecOf,
  guidedSpecSchema,
  leafSchema,
  leavesThatRan,
  outcomeSchema,
  type Puzzle,
  windowsSchema,
} from '@stumper/shared'
import { z } from 'zod'
import type { ArchiveCall } from '../call.ts'
import { eachPuzzle } from '../grading/selection.ts'

/** All that an opponent is told. It is measured without sight of the fault. */
export const questionSchema = z.object({
  id: z.string(),
  system: z.string(),
  namespace: z.string().nullable(),
  symptom: z
    .object({
      summary: z.string(),
      alerts: z.array(z.object({ service: z.string(), endpoint: z.string(), evidence: z.string() })),
      windows: windowsSchema,
    })
    .nullable(),
})

export const solutionSchema = z.object({
  id: z.string(),
  /** For each leaf that landed, the services that count as naming it. */
  culprits: z.array(z.array(z.string())),
  faults: z.array(guidedSpecSchema),
  verdicts: z.array(z.string()),
  families: z.array(z.string()),
  outcome: outcomeSchema,
  difficulty: difficultySchema.nullable(),
  hard: z.boolean(),
  hard_by: z.string().nullable(),
  control: z.boolean(),
  hops: z.number().nullable(),
  path: z.array(z.string()),
  decoys: z.array(z.string()),
  evidence: z.string(),
  campaign: z.string(),
  round: z.number(),
  revision: z.number(),
  trace_id: z.string().nullable(),
})

/** What a datapack is written from, for a puzzle that has none in aegis. */
const recordingSchema = endingSchema.pick({ resources: true, disturbance: true }).extend({
  namespace: z.string(),
  windows: windowsSchema,
  leaves: z.array(leafSchema),
  /** It stands in for a datapack that the platform failed to build, so an export is complete without it. */
  optional: z.boolean(),
})

const caseSchema = z.object({
  question: questionSchema,
  solution: solutionSchema,
  /** The id in aegis of its built datapack. */
  injection_id: z.number().nullable(),
  recording: recordingSchema.nullable().default(null),
  simulated: z.boolean(),
})
export type BenchmarkCase = z.infer<typeof caseSchema>

export const filterSchema = z.object({
  outcomes: z.array(outcomeSchema),
  /** Empty takes any. */
  difficulties: z.array(difficultySchema),
  hard_only: z.boolean(),
})
export type Filter = z.infer<typeof filterSchema>

function isWanted({ outcomes, difficulties, hard_only }: Filter, grade: Grade): boolean {
  const hasDifficulty = difficulties.some((level) => level === grade.simulated_rca?.estimated_difficulty)
  return outcomes.includes(grade.outcome) && (difficulties.length === 0 || hasDifficulty) && (grade.hard || !hard_only)
}

function recordingOf(puzzle: Puzzle): BenchmarkCase['recording'] {
  const { ending, intent, submission } = puzzle
  const namespace = ending?.namespace ?? submission?.namespace
  if (!ending?.windows || !namespace || ending.datapack?.built) return null
  const { windows, resources, disturbance } = ending
  const optional = !intent || backends[intent.backend].traits.ownDatapacks === true
  return { namespace, windows, leaves: leavesThatRan(puzzle), resources, disturbance, optional }
}

function caseOf(puzzle: Puzzle, grade: Grade, simulated: boolean): BenchmarkCase {
  const { puzzle: id, system, ending } = puzzle
  const leaves = leavesThatRan(puzzle)
  const namespace = ending?.namespace ?? null
  return {
    question: { id, system, namespace, symptom: ending?.windows ? symptomOf(grade.slo, ending.windows) : null },
    solution: {
      id,
      culprits: landedCulprits(leaves, grade.leaves),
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
    },
    injection_id: ending?.datapack?.built ? ending.datapack.id : null,
    recording: recordingOf(puzzle),
    simulated,
  }
}

const lineSchema = z.union([caseSchema, z.object({ puzzle: z.string(), skipped: z.string() })])

export const readCases: ArchiveCall<Filter, z.infer<typeof lineSchema>> = {
  name: 'read-benchmark',
  summary: 'The graded puzzles that pass a filter and are not excluded, each as a question and its solution',
  request: filterSchema,
  line: lineSchema,
  async *run({ log, systems, signal }, system, filter) {
    await systems.view.caughtUp()
    const state = systems.get(system)
    yield* eachPuzzle({ log, system, signal }, { puzzles: [] }, async (puzzle) => {
      const grade = currentGrade(puzzle)
      if (!grade || puzzle.excluded || !isWanted(filter, grade)) return undefined
      // Only recent campaigns are in the state, but real and simulated ones never share a log.
      const campaign = campaignOf(state, puzzle.campaign) ?? state.campaigns[0]
      return caseOf(puzzle, grade, campaign?.config.simulated ?? false)
    })
  },
}
