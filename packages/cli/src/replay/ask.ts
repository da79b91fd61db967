import { type AskOptions, ask } from '@stumper/operations'
import { say } from '../session/terminal.ts'
import { changingLog } from './changing-log.ts'
import type { CampaignFlags } from './flags.ts'
import { printAttempts } from './print-scores.ts'

export function askPuzzles(
  system: string,
  flags: CampaignFlags & AskOptions,
  named: Record<string, string>,
): Promise<void> {
  const needs = (named.STUMPER_LATER_ALGORITHMS ?? process.env.STUMPER_LATER_ALGORITHMS) ? 'aegis' : 'telemetry'
  return changingLog(system, { ...flags, needs }, async (log, { env, signal }) => {
    const attempts = await printAttempts(ask(log, system, flags, { env: { ...env, ...named }, signal }), flags.json)
    if (attempts === 0 && !process.exitCode) say('No valid puzzle is waiting for an answer from these opponents.')
  })
}
