import { existsSync } from 'node:fs'
import { join } from 'node:path'
import {
  awaitLock,
  type Defer,
  type Environment,
  EventLog,
  type FolderLock,
  type Holder,
  holderOf,
  Systems,
  withCleanups,
} from '@stumper/runtime'
import { startNats } from '@stumper/sandbox/servers'
import { BadInput, Unreachable } from '@stumper/shared'
import { type StateOptions, stateFolder } from './options.ts'
import { say } from './terminal.ts'

export interface CampaignLog {
  log: EventLog
  systems: Systems
  /** This process's variables, with the addresses that a live run or sandbox has left in the folder. */
  env: Environment
  folder: string
}

export const natsStoreOf = (folder: string): string => join(folder, '.nats')

/** The lock on the folder's servers, or a lasting holder whose servers are up. */
export function claimServers(folder: string, role: Holder['role']): Promise<FolderLock | Holder> {
  return awaitLock(folder, 'servers', role, (holder) => holder.addresses !== null && holder.role !== 'command')
}

export async function startFolderNats(folder: string, defer: Defer, lost?: AbortController): Promise<string> {
  const nats = await startNats({ storeDir: natsStoreOf(folder), say })
  defer(() => nats.stop())
  // Clients would otherwise wait for ever for a server that nobody starts again.
  const giveUp = (): void => lost?.abort(new Unreachable('The local NATS server has ended. The same command resumes.'))
  nats.exited?.then(giveUp, giveUp)
  return nats.url
}

export async function openLog(env: Environment, defer: Defer): Promise<{ log: EventLog; systems: Systems }> {
  const log = await EventLog.open(env)
  defer(() => log.close())
  const systems = await Systems.open(log)
  defer(() => systems.close())
  return { log, systems }
}

/** Settings for a real platform must never travel along with the addresses of the sandbox or the lab. */
export function withAddresses(env: Environment, addresses: Readonly<Record<string, string>>): Environment {
  const platform = /^(AEGIS_|CLICKHOUSE_|STUMPER_(KUBECONFIG|AEGIS_BENCHMARK|LAB_URL)$)/
  const isOurs = addresses.STUMPER_SIMULATED === '1' || 'STUMPER_LAB_URL' in addresses
  const own = Object.entries(env).filter(([name, value]) => value && !(isOurs && platform.test(name)))
  return { ...addresses, ...Object.fromEntries(own) }
}

/**
 * Opens a system's event log: at NATS_URL, else on the servers of the process that holds its folder, else on a
 * local server for as long as `work` takes. A folder with no log is bad input, unless `create` is set.
 */
export function withCampaignLog<Result>(
  system: string,
  options: StateOptions & { create?: boolean },
  work: (campaignLog: CampaignLog) => Promise<Result>,
): Promise<Result> {
  return withCleanups(async (defer) => {
    const folder = stateFolder(system, options)
    const run = await holderOf(folder, 'run')
    let env = withAddresses(process.env, run?.addresses ?? {})
    if (!env.NATS_URL) {
      if (!options.create && !existsSync(natsStoreOf(folder)))
        throw new BadInput(`${folder} holds no campaign. Check --state-dir and --sandbox, or set NATS_URL.`)
      const claim = await claimServers(folder, 'command')
      if ('release' in claim) {
        defer(claim.release)
        env = { ...env, NATS_URL: await startFolderNats(folder, defer) }
      } else env = withAddresses(env, claim.addresses ?? {})
    }
    return work({ ...(await openLog(env, defer)), env, folder })
  })
}
