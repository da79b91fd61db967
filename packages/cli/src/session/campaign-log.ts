import { existsSync } from 'node:fs'
import type { OperationContext } from '@stumper/operations/table'
import {
  awaitLock,
  type Defer,
  type Environment,
  EventLog,
  type FolderLock,
  isSimulated,
  type LockHolder,
  lockHolderOf,
  requireLogOfFolder,
  Systems,
  stateFolderOf,
  withCleanups,
} from '@stumper/runtime'
import { BadInput, parseSystemName } from '@stumper/shared'
import { natsStoreOf, startFolderNats } from './folder-nats.ts'
import type { StateOptions } from './options.ts'
import { say } from './terminal.ts'

export function usesSandbox(options: StateOptions): boolean {
  return options.sandbox === true || isSimulated(process.env)
}

export function stateFolder(system: string, options: StateOptions): string {
  return stateFolderOf(options.stateDir ?? process.env.STUMPER_STATE_DIR, parseSystemName(system), usesSandbox(options))
}

/** The lock on the folder's servers, or a lasting holder whose servers are up. */
export function claimServers(folder: string, role: LockHolder['role']): Promise<FolderLock | LockHolder> {
  return awaitLock(folder, 'servers', role, (holder) => holder.addresses !== null && holder.role !== 'command')
}

/** Refuses a log that has lost events, or whose restore has not ended, unless the caller is to restore it. */
export async function openLog(
  env: Environment,
  { system, folder, restores }: { system: string; folder: string; restores?: boolean },
  defer: Defer,
): Promise<{ log: EventLog; systems: Systems }> {
  const log = await EventLog.open(env)
  defer(() => log.close())
  await log.health.requireWhole(system)
  if (!restores) {
    await log.health.requireRestored()
    await requireLogOfFolder(log, folder, system)
  }
  const systems = await Systems.open(log)
  defer(() => systems.close())
  return { log, systems }
}

const platformSetting = /^(AEGIS_|CLICKHOUSE_|STUMPER_(KUBECONFIG|AEGIS_BENCHMARK|LAB_URL|SIMULATED)$)/

/** Settings for a real platform never travel with the sandbox or the lab, and only those say whether they are simulated. */
export function withAddresses(env: Environment, addresses: Environment, { sandbox }: StateOptions = {}): Environment {
  const isOurs = isSimulated(addresses) || 'STUMPER_LAB_URL' in addresses || (sandbox && !isSimulated(env))
  const own = Object.entries(env).filter(([name, value]) => value && !(isOurs && platformSetting.test(name)))
  return { ...addresses, ...Object.fromEntries(own) }
}

export function hasLog(folder: string): boolean {
  return Boolean(process.env.NATS_URL) || existsSync(natsStoreOf(folder))
}

export function requireLog(folder: string): void {
  if (!hasLog(folder))
    throw new BadInput(`${folder} holds no campaign. Check --state-dir and --sandbox, or set NATS_URL.`)
}

/** The addresses of the servers that hold the folder. If there are none, it starts NATS on the folder's log. */
export async function joinServers(
  folder: string,
  role: LockHolder['role'],
  defer: Defer,
): Promise<Record<string, string>> {
  const claim = await claimServers(folder, role)
  if (!('release' in claim)) return claim.addresses ?? {}
  defer(claim.release)
  const addresses = { NATS_URL: await startFolderNats(folder, defer) }
  await claim.publish(addresses)
  return addresses
}

/**
 * Opens a system's event log: at NATS_URL, else on the servers of the process that holds its folder, else on a
 * local server for as long as `work` takes. A folder with no log is bad input, unless `create` is set.
 * The context's `env` also has the addresses that a live run or sandbox has left in the folder.
 */
export function withCampaignLog<Result>(
  system: string,
  options: StateOptions & { create?: boolean; restores?: boolean },
  work: (context: OperationContext, defer: Defer) => Promise<Result>,
): Promise<Result> {
  return withCleanups(async (defer) => {
    const folder = stateFolder(system, options)
    let env = withAddresses(process.env, (await lockHolderOf(folder, 'run'))?.addresses ?? {}, options)
    if (!env.NATS_URL) {
      if (!options.create) requireLog(folder)
      env = withAddresses(env, await joinServers(folder, 'command', defer))
    }
    return work(
      {
        ...(await openLog(env, { ...options, system, folder }, defer)),
        system: parseSystemName(system),
        env,
        folder,
        say,
      },
      defer,
    )
  })
}
