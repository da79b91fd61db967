import { z } from 'zod'
import { offlineRcaSchema } from './answer.ts'
import { perFamilySchema } from './family-caps.ts'
import {
  difficultySchema,
  type Grade,
  gradeSchema,
  leafVerdictSchema,
  outcomeSchema,
  retroGradeSchema,
  simulatedRcaSchema,
} from './grade.ts'
import { failureSchema } from './injection.ts'
import { guidedSpecOf, guidedSpecSchema } from './leaf.ts'
import { probeResultSchema } from './probes.ts'
import { codeEvidenceSchema, type Proposal, type Round } from './proposal.ts'
import { currentGrade, type Puzzle, stages } from './puzzle.ts'

/** The keys that the playbook gives a round. Here each puzzle has them too. */
const playbookKeys = z.object({
  picked_faults: z.array(guidedSpecSchema),
  hypothesis: z.string(),
  submit: z.object({ trace_ids: z.array(z.string()), ns: z.string(), submit_resp: z.unknown() }),
  code_evidence: z.array(codeEvidenceSchema),
  data_evidence: z.string(),
  /** Null until it is known. */
  injection_landed: z.boolean().nullable(),
  injection_evidence: z.string(),
  outcome: outcomeSchema.nullable(),
  retro_grade: retroGradeSchema,
  pending_offline_rca: z.boolean(),
  offline_rca: offlineRcaSchema.nullable(),
})

const puzzleEntrySchema = playbookKeys.extend({
  id: z.string(),
  stage: z.enum(stages),
  origin: z.string(),
  retry_of: z.string().optional(),
  fingerprint: z.string(),
  /** Given when the faults that ran are not the ones that were picked. */
  ran_faults: z.array(guidedSpecSchema).optional(),
  leaves: z.array(leafVerdictSchema),
  failure: failureSchema.nullable(),
  probes: z.array(probeResultSchema),
  simulated_rca: simulatedRcaSchema.nullable(),
  hard: z.boolean(),
  hard_by: z.string().nullable(),
  meaning: gradeSchema.shape.meaning.unwrap().nullable().default(null),
  fairness: gradeSchema.shape.fairness,
  culprits: gradeSchema.shape.culprits,
  control: z.boolean(),
  excluded: z.boolean(),
  revision: z.number().int(),
})
export type PuzzleEntry = z.infer<typeof puzzleEntrySchema>

const noSimulationSchema = z.object({
  inference_chain_length: z.null(),
  decoy_hypotheses: z.array(z.string()),
  estimated_difficulty: z.null(),
})

export const roundFileSchema = playbookKeys.extend({
  round: z.number().int(),
  ts: z.string(),
  system: z.string(),
  campaign: z.string(),
  written_by: z.literal('stumper'),
  simulated: z.boolean(),
  diversity_note: z.string(),
  family_limits: perFamilySchema.optional(),
  engine_note: z.string().optional(),
  _note: z.string().optional(),
  simulated_rca: z.union([simulatedRcaSchema, noSimulationSchema]),
  puzzles: z.array(puzzleEntrySchema),
})
export type RoundFile = z.infer<typeof roundFileSchema>

/** A round with the puzzles that joined it later, and the time at which it was planned. */
export interface PlannedRound {
  system: string
  at: string
  round: Round
  simulated?: boolean
}

const sourceNotes = { none: 'source unavailable', 'prior-only': 'prior-only', read: undefined } as const
const ungraded = { detector_verdict: null, slo_impact: null, notes: null }

export function roundFileName(round: number, at: string): string {
  return `round-${round}-${Math.floor(Date.parse(at) / 1000)}.json`
}

/** The name may be hand-written, as in `round_12b.json`. Ten digits are a time, not a round. */
export function roundInFileName(name: string): number | undefined {
  const digits = /(?<![a-z])round\D?(\d{1,9})(?!\d)/i.exec(name)?.[1]
  return digits === undefined ? undefined : Number(digits)
}

export function highestRoundAmong(fileNames: readonly string[]): number {
  return fileNames.reduce((highest, name) => Math.max(highest, roundInFileName(name) ?? 0), 0)
}

/** Tells stumper's round files and `metadata.json` from those of the playbook's loop. */
export function isOwnRoundFile(text: string): boolean {
  return /^ {2}"written_by": "stumper"/m.test(text)
}

function entryOf(system: string, proposal: Proposal, puzzle: Puzzle | undefined): PuzzleEntry {
  const grade = puzzle && currentGrade(puzzle)
  const { submission, ending } = puzzle ?? {}
  const namespace = ending?.namespace ?? submission?.namespace
  const leaves = grade?.leaves ?? puzzle?.verification?.leaves ?? []
  const failure = ending?.failure ?? null
  const picked = proposal.leaves.map((leaf) => guidedSpecOf(leaf, system, namespace))
  const ran = ending?.leaves?.map((leaf) => guidedSpecOf(leaf, system, namespace))
  return {
    id: proposal.id,
    stage: puzzle?.stage ?? 'proposed',
    origin: proposal.origin,
    retry_of: proposal.retry_of,
    fingerprint: proposal.fingerprint,
    picked_faults: picked,
    ran_faults: JSON.stringify(ran) === JSON.stringify(picked) ? undefined : ran,
    hypothesis: proposal.hypothesis,
    submit: {
      trace_ids: submission ? [submission.trace_id] : [],
      ns: namespace ?? '',
      submit_resp: submission?.response ?? {},
    },
    code_evidence: proposal.code_evidence,
    data_evidence: proposal.data_evidence,
    injection_landed: grade || leaves.length > 0 ? leaves.some(({ verdict }) => verdict === 'landed') : null,
    injection_evidence:
      leaves.map(({ evidence }) => evidence).join(' ') || (failure ? `${failure.cause}: ${failure.detail}` : ''),
    leaves,
    failure,
    probes: ending?.probes ?? [],
    outcome: grade?.outcome ?? null,
    simulated_rca: grade?.simulated_rca ?? null,
    hard: grade?.hard ?? false,
    hard_by: grade?.hard_by ?? null,
    meaning: grade?.meaning ?? null,
    fairness: grade?.fairness ?? null,
    culprits: grade?.culprits ?? [],
    control: grade?.control ?? false,
    excluded: puzzle?.excluded ?? false,
    revision: puzzle?.grades.at(-1)?.revision ?? 0,
    retro_grade: grade?.retro_grade ?? ungraded,
    pending_offline_rca: !grade?.offline_rca,
    offline_rca: grade?.offline_rca ?? null,
  }
}

/** Larger is harder. Stumping the opponent counts most, then being valid, then the estimate, hops and decoys. */
export function hardnessOf(grade: Pick<Grade, 'hard' | 'simulated_rca'> & { outcome: string | null }): number {
  const rca = grade.simulated_rca
  if (!rca) return 0
  const standing = (grade.hard ? 2 : 0) + (grade.outcome === 'valid' ? 1 : 0)
  const estimate = difficultySchema.options.indexOf(rca.estimated_difficulty) + 1
  return standing * 1e6 + estimate * 1e4 + rca.inference_chain_length * 100 + rca.decoy_hypotheses.length
}

function joined(entries: readonly PuzzleEntry[], textOf: (entry: PuzzleEntry) => string | null): string {
  const said = entries.filter((entry) => textOf(entry))
  return said.map((entry) => (entries.length > 1 ? `${entry.id}: ${textOf(entry)}` : textOf(entry))).join('\n')
}

function firstOf<Value>(wanted: readonly Value[], found: readonly (Value | null)[]): Value | null {
  return wanted.find((value) => found.includes(value)) ?? null
}

export function roundFileOf({ system, at, round, simulated }: PlannedRound, puzzles: readonly Puzzle[]): RoundFile {
  const byId = new Map(puzzles.map((puzzle) => [puzzle.puzzle, puzzle]))
  const entries = round.puzzles.map((proposal) => entryOf(system, proposal, byId.get(proposal.id)))
  const each = <Value>(read: (entry: PuzzleEntry) => Value): Value[] => entries.map(read)
  const hardestFirst = entries.toSorted((a, b) => hardnessOf(b) - hardnessOf(a))
  const landings = each((entry) => entry.injection_landed)
  const outcomes = each((entry) => entry.outcome)
  const retroGrades = each((entry) => entry.retro_grade)
  const submitted = entries.filter((entry) => entry.submit.trace_ids.length > 0)
  const offline = hardestFirst.find((entry) => entry.offline_rca)?.offline_rca ?? null
  const answerable = entries.filter((entry) => entry.outcome === null || entry.outcome === 'valid')
  return {
    round: round.round,
    ts: at,
    system,
    campaign: round.campaign,
    written_by: 'stumper',
    simulated: simulated ?? false,
    picked_faults: entries.flatMap((entry) => entry.picked_faults),
    hypothesis: joined(entries, (entry) => entry.hypothesis),
    diversity_note: round.diversity_note,
    family_limits: round.family_limits,
    engine_note: round.engine_note,
    submit: {
      trace_ids: entries.flatMap((entry) => entry.submit.trace_ids),
      ns: [...new Set(each((entry) => entry.submit.ns).filter(Boolean))].join(','),
      submit_resp: Object.fromEntries(submitted.map((entry) => [entry.id, entry.submit.submit_resp])),
    },
    code_evidence: entries.flatMap((entry) => entry.code_evidence),
    _note: sourceNotes[round.source],
    data_evidence: joined(entries, (entry) => entry.data_evidence),
    injection_landed: landings.includes(true) || (landings.includes(null) ? null : false),
    injection_evidence: joined(entries, (entry) => entry.injection_evidence),
    outcome: outcomes.includes(null) ? null : firstOf(outcomeSchema.options, outcomes),
    simulated_rca: hardestFirst[0]?.simulated_rca ?? {
      inference_chain_length: null,
      decoy_hypotheses: [],
      estimated_difficulty: null,
    },
    retro_grade: {
      detector_verdict: firstOf(
        ['fired', 'silent'] as const,
        retroGrades.map((grade) => grade.detector_verdict),
      ),
      slo_impact: firstOf(
        ['violated', 'intact'] as const,
        retroGrades.map((grade) => grade.slo_impact),
      ),
      notes: joined(entries, (entry) => entry.retro_grade.notes) || null,
    },
    pending_offline_rca: !offline || answerable.some((entry) => entry.pending_offline_rca),
    offline_rca: offline,
    puzzles: entries,
  }
}
