import { rateSchema } from '@stumper/analysis'
import { backendSchema, type ExitCode, exitCodes, outcomeSchema, probeResultSchema } from '@stumper/shared'
import { z } from 'zod'

export const reportFormat = 'stumper-report'
/** Goes up when an older release could no longer read a report. A new field leaves it alone. */
export const reportVersion = 1

const runSchema = z.object({
  run: z.int(),
  /** A puzzle's id, or a datapack's name. */
  puzzle: z.string(),
  status: z.enum(['passed', 'failed', 'inconclusive']),
  reason: z.string(),
  /** The leaves that ran, or the faults that fired at the opponent's seams. */
  faults: z.array(z.string()),
  outcome: outcomeSchema.optional(),
  probes: z.array(probeResultSchema),
  /** With --traces: the opponent's baseline and fault traces, or all that the log holds of the puzzle. */
  traces: z.unknown().optional(),
})
export type ExperimentRun = z.infer<typeof runSchema>

/** One experiment, or one opponent in one experiment. */
const resultSchema = z.object({
  experiment: z.string(),
  opponent: z.string().nullable(),
  opponent_version: z.string().nullable(),
  file: z.string(),
  hypothesis: z.string(),
  system: z.string().nullable(),
  backend: backendSchema.nullable(),
  simulated: z.boolean(),
  verdict: z.enum(['held', 'weakness', 'inconclusive']),
  reason: z.string(),
  notes: z.array(z.string()),
  /** Runs whose probes all passed without the fault. */
  baseline: rateSchema,
  /** Conclusive runs whose probes all passed under the fault. */
  under_fault: rateSchema,
  inconclusive: z.int(),
  probes: z.array(
    z.object({ name: z.string(), detection: z.boolean(), baseline: rateSchema, under_fault: rateSchema }),
  ),
  duration_ms: z.number(),
  runs: z.array(runSchema),
})
export type ExperimentResult = z.infer<typeof resultSchema>

export const reportSchema = z.object({
  format: z.literal(reportFormat),
  version: z.literal(reportVersion),
  created_at: z.string(),
  seed: z.number(),
  /** False when the command was interrupted or failed, and some runs are missing. */
  complete: z.boolean(),
  results: z.array(resultSchema),
})
export type Report = z.infer<typeof reportSchema>

export function titleOf({ experiment, opponent }: Pick<ExperimentResult, 'experiment' | 'opponent'>): string {
  return opponent === null ? experiment : `${experiment} / ${opponent}`
}

/** A weakness is the news, so it wins over an inconclusive experiment beside it. */
export function exitCodeOf(results: readonly ExperimentResult[]): ExitCode {
  if (results.some(({ verdict }) => verdict === 'weakness')) return exitCodes.checkFailed
  return results.every(({ verdict }) => verdict === 'held') ? exitCodes.done : exitCodes.badInput
}
