import { existsSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { hostname, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { type Caller, type LogOperation, localCaller, type OperationContext } from '@stumper/operations/table'
import { awaitLock, type Defer, withCleanups } from '@stumper/runtime'
import { BadInput, exitCodes, StumperError } from '@stumper/shared'
import type { z } from 'zod'
import { showProgress } from '../replay/print-changes.ts'
import { stateFolder, withCampaignLog } from '../session/campaign-log.ts'
import { hasEndedSandbox, offlineCatalogOf, reopenTelemetry } from '../session/ended-platform.ts'
import { natsStoreOf } from '../session/folder-nats.ts'
import { watchInterruption } from '../session/interruption.ts'
import type { ServerOptions } from '../session/options.ts'
import { deployedConsole } from './client.ts'
import { withConsole } from './with-console.ts'

export interface LogUse extends ServerOptions {
  /** The log need hold nothing of the system. With `create`, there need be no log at all. */
  anySystem?: boolean
  create?: boolean
  writes?: boolean
  restores?: boolean
  needs?: 'telemetry' | 'aegis'
  /** Ends the work, as Ctrl-C does. */
  signal?: AbortSignal
}

/** The folder has one writer at a time. A run or a dashboard that holds it writes the files itself. */
async function updateFiles({ log, systems, system, folder }: OperationContext): Promise<void> {
  await systems.view.caughtUp()
  if (systems.get(system).seq === 0 || (await log.health.restoring()).length > 0) return
  const { syncStateFolder } = await import('@stumper/console')
  const claim = await awaitLock(folder, 'run', 'command', ({ role, host }) => role !== 'command' || host !== hostname())
  if ('release' in claim) await syncStateFolder(log, system, folder).finally(claim.release)
}

function interruptible<Result>(
  use: LogUse,
  work: (signal: AbortSignal, defer: Defer) => Promise<Result>,
): Promise<Result> {
  return withCleanups((defer) => {
    const signal = use.signal ?? watchInterruption(defer).signal
    return work(signal, defer).catch((error) => {
      if (!signal.aborted) throw error
      throw new StumperError(
        'Interrupted. What was done is kept, and the same command does the rest.',
        exitCodes.checkFailed,
      )
    })
  })
}

/** Opens the system's log here. After work that writes, also after Ctrl-C, it brings the state directory up to date. */
export function withLog<Result>(
  system: string,
  use: LogUse,
  work: (context: OperationContext) => Promise<Result>,
): Promise<Result> {
  return interruptible(use, async (signal, deferLast) => {
    const folder = stateFolder(system, use)
    // A dry run must not leave even an empty log behind.
    const isScratch = use.create && !use.writes && !existsSync(natsStoreOf(folder))
    const stateDir = isScratch ? await mkdtemp(join(tmpdir(), 'stumper-dry-')) : use.stateDir
    if (isScratch && stateDir) deferLast(() => rm(stateDir, { recursive: true, force: true }))
    return withCampaignLog(system, { ...use, stateDir }, async (opened, defer) => {
      const known = opened.systems.view.systems()
      if (!use.anySystem && !known.includes(opened.system))
        throw new BadInput(`The log holds nothing of ${system}. Its systems: ${known.join(', ') || 'none'}.`)
      if (use.writes) defer(() => updateFiles(opened))
      if (use.needs === 'aegis' && hasEndedSandbox(folder, opened.env, use))
        throw new BadInput(
          `This needs the sandbox at work. Start it first: stumper sandbox ${system} --state-dir ${dirname(folder)}`,
        )
      const env = use.needs ? await reopenTelemetry(folder, opened.env, use, defer) : opened.env
      const offlineCatalog = offlineCatalogOf(opened.system, use)
      return work({ ...opened, folder, env, signal, offlineCatalog, onProgress: showProgress })
    })
  })
}

/** What a command has of the place where its operations run. A deployed console has no folder here. */
export type Place = Pick<OperationContext, 'env' | 'signal'> & { folder?: string }

/** Calls operations on the deployed console if one is named, and otherwise on the log itself. */
export function withCaller<Result>(
  system: string,
  use: LogUse,
  work: (call: Caller, place: Place) => Promise<Result>,
): Promise<Result> {
  const client = deployedConsole(use)
  if (client)
    return interruptible(use, (signal) => work(client.callerFor(system, signal), { env: process.env, signal }))
  return withLog(system, use, (context) => work(localCaller(context), context))
}

/**
 * Performs one operation, for a command or an MCP tool, and hands its results to `take`. `note` tells the user when the
 * operation will have no effect until a run starts.
 */
export function perform<Input extends z.ZodObject, Output, Result>(
  operation: LogOperation<Input, Output>,
  system: string,
  input: z.input<Input>,
  options: ServerOptions & Pick<LogUse, 'signal'>,
  take: (results: AsyncIterable<Output>, note?: string) => Promise<Result>,
): Promise<Result> {
  const note = `No run holds this state directory, so nothing moves until you start stumper run ${system}.`
  if (!operation.run)
    return withConsole(system, options, (client, idle) =>
      take(client.callerFor(system, options.signal)(operation, input), idle ? note : undefined),
    )
  const { dry_run, source }: { dry_run?: unknown; source?: unknown } = input
  const writes = operation.access !== 'reads' && !dry_run
  const needs = operation.doors.command === 'reverify' ? (source === 'datapack' ? 'aegis' : 'telemetry') : undefined
  const use: LogUse = { ...options, anySystem: operation.anySystem, writes, needs }
  return withCaller(system, use, (call) => take(call(operation, input)))
}
