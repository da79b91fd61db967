import { hostname } from 'node:os'
import { dirname } from 'node:path'
import type { Surroundings } from '@stumper/operations'
import { awaitLock, type EventLog, withCleanups } from '@stumper/runtime'
import { BadInput, exitCodes, StumperError } from '@stumper/shared'
import { withCampaignLog } from '../session/campaign-log.ts'
import { hasEndedSandbox, reopenTelemetry } from '../session/ended-platform.ts'
import { watchInterruption } from '../session/interruption.ts'
import type { StateOptions } from '../session/options.ts'

/** The folder has one writer at a time. A run or a dashboard that holds it writes the files itself. */
export async function updateFiles(log: EventLog, system: string, folder: string): Promise<void> {
  const { syncStateFolder } = await import('@stumper/console')
  const claim = await awaitLock(folder, 'run', 'command', ({ role, host }) => role !== 'command' || host !== hostname())
  if ('release' in claim) await syncStateFolder(log, system, folder).finally(claim.release)
}

/** Runs work that may append to a system's log, and then brings the state directory up to date, also after Ctrl-C. */
export function changingLog(
  system: string,
  options: StateOptions & { dryRun?: boolean; needs?: 'telemetry' | 'aegis' },
  work: (log: EventLog, surroundings: Surroundings) => Promise<void>,
): Promise<void> {
  return withCleanups((defer) => {
    const { signal } = watchInterruption(defer)
    return withCampaignLog(system, options, ({ log, systems, env, folder }) =>
      withCleanups(async (defer) => {
        requireHistory(systems.view.systems(), system)
        if (!options.dryRun) defer(() => updateFiles(log, system, folder))
        if (options.needs === 'aegis' && hasEndedSandbox(folder, env, options))
          throw new BadInput(
            `This needs the sandbox at work. Start it first: stumper sandbox ${system} --state-dir ${dirname(folder)}`,
          )
        const withTelemetry = options.needs ? await reopenTelemetry(folder, env, options, defer) : env
        await work(log, { env: withTelemetry, signal }).catch((error) => {
          if (!signal.aborted) throw error
          throw new StumperError(
            'Interrupted. What was done is kept, and the same command does the rest.',
            exitCodes.checkFailed,
          )
        })
      }),
    )
  })
}

export function requireHistory(known: readonly string[], system: string): void {
  if (!known.includes(system))
    throw new BadInput(`The log holds nothing of ${system}. Its systems: ${known.join(', ') || 'none'}.`)
}
