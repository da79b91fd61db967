import { z } from 'zod'
import { answerSchema } from './answer.ts'
import { backendSchema, campaignConfigSchema, idSchema, maxKOuter, pauseSchema } from './campaign.ts'
import { criteriaSchema, gradeSchema, outcomeSchema, verificationSchema } from './grade.ts'
import { endingSchema, submissionSchema } from './injection.ts'
import { leafSchema } from './leaf.ts'
import { proposalSchema, roundSchema } from './proposal.ts'

/** Goes up when an older release could no longer read an event. A new optional field leaves it alone. */
export const schemaVersion = 1
export const maxEventBytes = 64 * 1024

function event<Type extends string, Data extends z.ZodType>(type: Type, data: Data) {
  return z.object({ type: z.literal(type), data })
}

const ofCampaign = z.object({ campaign: idSchema })

export const gapSchema = z.object({
  /** Gaps with one key are one line in `aegisctl_gaps.md`. */
  key: z.string(),
  wanted: z.string(),
  issue: z.string(),
  workaround: z.string(),
  severity: z.enum(['low', 'medium', 'high']),
})
export type Gap = z.infer<typeof gapSchema>

/** A round that the playbook's loop wrote. Its results are self-reported. */
export const importedRoundSchema = z.object({
  file: z.string(),
  sha256: z.string(),
  round: z.number().int(),
  ts: z.string().nullable(),
  puzzles: z.array(
    z.object({
      trace_id: z.string().nullable(),
      leaves: z.array(leafSchema),
      outcome: outcomeSchema.nullable(),
      hard: z.boolean().nullable(),
    }),
  ),
})
export type ImportedRound = z.infer<typeof importedRoundSchema>

export const systemEventSchema = z.discriminatedUnion('type', [
  event('campaign.started', ofCampaign.extend({ config: campaignConfigSchema, first_round: z.number().int() })),
  event(
    'campaign.changed',
    ofCampaign.extend({
      k_outer: z.number().int().min(1).max(maxKOuter).optional(),
      rounds: z.number().int().min(1).nullable().optional(),
      sleep_s: z.number().min(0).optional(),
      criteria: criteriaSchema.optional(),
    }),
  ),
  event('campaign.paused', ofCampaign.extend(pauseSchema.shape)),
  event('campaign.resumed', ofCampaign.extend({ reason: z.string() })),
  event('campaign.stopped', ofCampaign.extend({ reason: z.string() })),
  /** Every round is planned and every puzzle has an outcome. */
  event('campaign.finished', ofCampaign),
  event('round.planned', roundSchema),
  /** Retries and trials join a round that exists, so they do not use up the campaign's rounds. */
  event('round.extended', roundSchema.pick({ campaign: true, round: true, puzzles: true })),
  event('round.imported', importedRoundSchema),
  /** Someone asks for a puzzle of their own. The planner puts it in a round or refuses it. */
  event('proposal.requested', ofCampaign.extend({ id: idSchema, leaves: z.array(leafSchema), hypothesis: z.string() })),
  event('proposal.refused', ofCampaign.extend({ id: idSchema, reasons: z.array(z.string()) })),
  /** All that people have written in `memory.md`, without the distilled lessons. */
  event('memory.edited', z.object({ text: z.string() })),
  event('gap.noticed', gapSchema),
])
export type SystemEvent = z.infer<typeof systemEventSchema>

export const puzzleEventSchema = z.discriminatedUnion('type', [
  event('puzzle.proposed', proposalSchema),
  /** The intent, recorded before each send. `label` finds the submission if the reply is lost. */
  event(
    'puzzle.submitting',
    z.object({
      label: z.string(),
      backend: backendSchema,
      namespace: z.string().nullable(),
      attempt: z.number().int(),
      /** The platform's own time, from which to search for the label. */
      platform_ms: z.number().optional(),
    }),
  ),
  /** The platform itself turned the last send down and holds nothing under its label, so another send is safe. */
  event('puzzle.deferred', z.object({ reason: z.string() })),
  event('puzzle.submitted', submissionSchema),
  event('puzzle.finished', endingSchema),
  /** `profiles` names an object in the store, and is null when there was no telemetry to read. */
  event(
    'puzzle.verified',
    verificationSchema.extend({ profiles: z.string().nullable(), criteria: criteriaSchema.optional() }),
  ),
  event('puzzle.graded', z.object({ revision: z.number().int().min(1), grade: gradeSchema })),
  event('puzzle.answered', answerSchema),
  /** Takes back an imported answer, as if it had never been given. */
  event('puzzle.retracted', answerSchema),
  /** Takes the puzzle out of learning and exports, or puts it back. */
  event('puzzle.excluded', z.object({ excluded: z.boolean(), reason: z.string() })),
])
export type PuzzleEvent = z.infer<typeof puzzleEventSchema>

export type StumperEvent = SystemEvent | PuzzleEvent
export type EventData<Type extends StumperEvent['type']> = Extract<StumperEvent, { type: Type }>['data']

/** An event as it is appended: fields that have a default may be left out. */
export type NewSystemEvent = z.input<typeof systemEventSchema>
export type NewPuzzleEvent = z.input<typeof puzzleEventSchema>

export interface PuzzleRef {
  system: string
  campaign: string
  puzzle: string
}

/** Where an event stands in the log, and when it was written (RFC 3339, UTC). */
export interface Position {
  seq: number
  at: string
}

export type RecordedSystemEvent = SystemEvent & Position & { system: string; puzzle?: undefined }
export type RecordedPuzzleEvent = PuzzleEvent & Position & PuzzleRef
/** `event.puzzle === undefined` tells the two apart. */
export type RecordedEvent = RecordedSystemEvent | RecordedPuzzleEvent
