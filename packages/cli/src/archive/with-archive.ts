import { existsSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Archive, localArchive } from '@stumper/operations'
import { type Environment, withCleanups } from '@stumper/runtime'
import { exitCodes, StumperError } from '@stumper/shared'
import { consoleClient, systemPath } from '../console/client.ts'
import type { ServerOptions } from '../console/options.ts'
import { requireHistory, updateFiles } from '../replay/changing-log.ts'
import { natsStoreOf, withCampaignLog } from '../session/campaign-log.ts'
import { watchInterruption } from '../session/interruption.ts'
import { stateFolder } from '../session/options.ts'

export interface OpenArchive {
  archive: Archive
  env: Environment
  signal: AbortSignal
  /** The state directory, unless the log is behind a deployed console. */
  folder?: string
}

export interface Access {
  /** The system need have no log yet. */
  create: boolean
  writes: boolean
}

/** The system's log behind a deployed console, or else opened here. */
export function withArchive<Result>(
  system: string,
  options: ServerOptions,
  { create, writes }: Access,
  work: (open: OpenArchive) => Promise<Result>,
): Promise<Result> {
  return withCleanups(async (defer) => {
    const { signal } = watchInterruption(defer)
    const interruptible = (open: Omit<OpenArchive, 'signal'>): Promise<Result> =>
      work({ ...open, signal }).catch((error) => {
        if (!signal.aborted) throw error
        throw new StumperError('Interrupted. The same command does the rest.', exitCodes.checkFailed)
      })
    const client = consoleClient(options)
    if (client) {
      const archive: Archive = (call, body) =>
        client.lines({ path: systemPath(system, 'archive', call.name), body, signal }, call.line)
      return interruptible({ archive, env: process.env })
    }
    const folder = stateFolder(system, options)
    // A dry run must not leave even an empty log behind.
    const scratch =
      create && !writes && !existsSync(natsStoreOf(folder)) ? await mkdtemp(join(tmpdir(), 'stumper-dry-')) : undefined
    if (scratch) defer(() => rm(scratch, { recursive: true, force: true }))
    return withCampaignLog(
      system,
      { ...options, create, stateDir: scratch ?? options.stateDir },
      ({ log, systems, env }) =>
        withCleanups(async (defer) => {
          if (!create)
            requireHistory(
              systems.all().map((state) => state.system),
              system,
            )
          if (writes)
            defer(async () => {
              await systems.view.caughtUp()
              if (systems.get(system).seq > 0) await updateFiles(log, system, folder)
            })
          return interruptible({ archive: localArchive({ log, systems, env, signal }, system), env, folder })
        }),
    )
  })
}
