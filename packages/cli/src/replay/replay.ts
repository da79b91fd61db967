import type { Agreement } from '@stumper/analysis'
import { ask } from '@stumper/operations'
import { askedCriteria } from '@stumper/operations/grading'
import { type LogOperation, operations, type ReportLine } from '@stumper/operations/table'
import { BadInput, type Criteria, opponentLabel } from '@stumper/shared'
import type { z } from 'zod'
import { type OpponentFlags, opponentEnv, type ReplayFlags } from '../commands/flags.ts'
import { perform, withLog } from '../console/perform.ts'
import { printJson, say } from '../session/terminal.ts'
import { printChanges } from './print-changes.ts'
import { printAgreement, printAttempts } from './print-scores.ts'

async function agreements(system: string, flags: ReplayFlags): Promise<(Agreement & { simulated: boolean })[]> {
  return perform(operations.calibration, system, {}, flags, async (results) => {
    const rows = []
    for await (const row of results) rows.push(row)
    return rows
  })
}

/** The criteria that the flags and this command's own environment name. A deployed console is sent them too. */
async function criteriaToSend(system: string, flags: ReplayFlags): Promise<Partial<Criteria>> {
  const { rules = process.env.STUMPER_RULES, judge, entrance } = flags
  const env = { ...process.env, STUMPER_RULES: rules, ...(judge && { STUMPER_JUDGE: judge }) }
  const asked = { ...askedCriteria(env, system), ...(entrance !== undefined && { entrance }) }
  if (!judge) return asked
  // A misspelt judge would quietly hand every puzzle to whoever comes first by name.
  const known = new Set((await agreements(system, flags)).flatMap((row) => [row.opponent, opponentLabel(row)]))
  if (asked.judges?.some((name) => known.has(name))) return asked
  throw new BadInput(
    `${judge} has answered no recent valid puzzle of ${system}. Those who have: ${[...known].join(', ') || 'nobody'}.`,
  )
}

export async function replay(
  name: 'regrade' | 'reverify' | 'exclude',
  system: string,
  puzzles: string[],
  flags: ReplayFlags,
): Promise<void> {
  const operation: LogOperation<z.ZodObject, ReportLine> = operations[name]
  const criteria = name === 'exclude' ? {} : await criteriaToSend(system, flags)
  const given = Object.entries({ ...flags, ...criteria, puzzles, dry_run: flags.dryRun })
  const input = Object.fromEntries(given.filter(([field]) => field in operation.input.shape))
  await perform(operation, system, input, flags, (lines) => printChanges(lines, flags))
}

export async function reportCalibration(system: string, flags: ReplayFlags): Promise<void> {
  const rows = await agreements(system, flags)
  if (rows.length === 0)
    return say(`No opponent has answered a valid puzzle of ${system}. Try stumper ask, or run with --opponent.`)
  if (flags.json) for (const row of rows) printJson(row)
  else printAgreement(rows)
  if (rows[0]?.simulated) say('These figures are simulated: the puzzles ran in the sandbox.')
}

export function askPuzzles(
  system: string,
  puzzles: string[],
  flags: ReplayFlags & OpponentFlags & { algorithm?: string[]; again?: boolean },
): Promise<void> {
  const { rounds, again = false, jobs: atOnce, algorithm } = flags
  const algorithms = algorithm?.join(',') ?? process.env.STUMPER_LATER_ALGORITHMS
  return withLog(system, { ...flags, writes: true, needs: algorithms ? 'aegis' : 'telemetry' }, async (context) => {
    const env = { ...context.env, ...opponentEnv(flags), ...(algorithms && { STUMPER_LATER_ALGORITHMS: algorithms }) }
    const attempts = await printAttempts(ask({ ...context, env }, { puzzles, rounds, again, atOnce }), flags.json)
    if (attempts === 0 && !process.exitCode) say('No valid puzzle is waiting for an answer from these opponents.')
  })
}
