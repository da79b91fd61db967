import {
  type ExcludeOptions,
  exclude,
  excludeOptionsSchema,
  type ReverifyOptions,
  regrade,
  regradeOptionsSchema,
  reportLineSchema,
  reverify,
  reverifyOptionsSchema,
} from '@stumper/operations'
import { BadInput } from '@stumper/shared'
import { consoleClient, systemPath } from '../console/client.ts'
import type { ServerOptions } from '../console/options.ts'
import { requireJudge } from './calibration.ts'
import { changingLog } from './changing-log.ts'
import type { CampaignFlags } from './flags.ts'
import { printChanges, showProgress } from './print-changes.ts'

const replays = {
  regrade: { run: regrade, schema: regradeOptionsSchema },
  reverify: { run: reverify, schema: reverifyOptionsSchema },
  exclude: { run: exclude, schema: excludeOptionsSchema },
}

/** On a deployed console if one is named, and otherwise on the log itself. */
export async function replay(
  name: keyof typeof replays,
  system: string,
  flags: CampaignFlags & ServerOptions & ReverifyOptions & ExcludeOptions & { judge?: string; dryRun?: boolean },
): Promise<void> {
  const { run, schema } = replays[name]
  const { data: options, error } = schema.safeParse({ ...flags, dry_run: flags.dryRun })
  if (!options) throw new BadInput(`Bad ${error.issues[0]?.path[0]?.toString()}: ${error.issues[0]?.message}.`)
  const client = consoleClient(flags)
  if (client && (flags.judge || process.env.STUMPER_RULES))
    throw new BadInput(
      'A deployed console grades by its own STUMPER_RULES and STUMPER_JUDGE. Set them there, not here.',
    )
  if (client)
    return printChanges(client.lines({ path: systemPath(system, name), body: options }, reportLineSchema), flags)
  const source = flags.source === 'datapack' ? 'aegis' : 'telemetry'
  return changingLog(
    system,
    { ...flags, needs: name === 'reverify' ? source : undefined },
    async (log, { env, signal }) => {
      if (flags.judge) await requireJudge(log, system, flags.judge)
      const judged = flags.judge ? { ...env, STUMPER_JUDGE: flags.judge } : env
      return printChanges(run(log, system, options, { env: judged, signal, onProgress: showProgress }), flags)
    },
  )
}
