import { type ExcludeOptions, exclude, type ReverifyOptions, regrade, reverify } from '@stumper/grading'
import { changingLog } from './changing-log.ts'
import type { CampaignFlags } from './flags.ts'
import { printChanges } from './print-changes.ts'

const cores = { regrade, reverify, exclude }

export function replay(
  name: keyof typeof cores,
  system: string,
  flags: CampaignFlags & ReverifyOptions & ExcludeOptions & { judge?: string },
): Promise<void> {
  return changingLog(system, flags, (log, { env, signal }) => {
    const judged = flags.judge ? { ...env, STUMPER_JUDGE: flags.judge } : env
    return printChanges(cores[name](log, system, flags, { env: judged, signal }), flags)
  })
}
