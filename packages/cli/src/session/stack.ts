import { hostname } from 'node:os'
import { dirname, join } from 'node:path'
import { backends } from '@stumper/backends'
import type { StartContext } from '@stumper/operations'
import {
  awaitLock,
  type Defer,
  type Environment,
  inUse,
  lockHolderOf,
  withCleanups,
  withoutCredentials,
} from '@stumper/runtime'
import { type BackendName, BadInput, parseSystemName, type SystemState } from '@stumper/shared'
import { withdrawFaults } from '../faults/withdraw.ts'
import { claimServers, openLog, stateFolder, withAddresses } from './campaign-log.ts'
import { consoleAddressOf } from './console-address.ts'
import { startFolderNats } from './folder-nats.ts'
import { endSoonAfter, watchInterruption } from './interruption.ts'
import { startLabServers } from './lab.ts'
import type { PlatformOptions, StateOptions } from './options.ts'
import { startServiceProcess } from './service-process.ts'
import { type ServiceName, serviceNames } from './services.ts'
import { say } from './terminal.ts'

export interface StackOptions extends StateOptions, PlatformOptions {
  backend?: BackendName
  /** Where the sandbox's aegis listens. */
  address?: { host: string; port: number }
}

export interface StackRequest {
  system: string
  options: StackOptions
  /** All five by default. */
  services?: readonly ServiceName[]
  /** Settings for the services, over this process's own. */
  env?: Environment
  /** The backend that will inject, and how many puzzles at once. By default the flag's backend, and one. */
  injecting?(state: SystemState): { backend?: BackendName; atOnce: number }
  /** Runs once the servers are up and before any service starts. */
  prepare?(stack: Stack): Promise<void>
}

export interface Stack extends StartContext {
  /** Aborts on Ctrl-C, with `Interrupted` as its reason, or when a service or NATS cannot be kept up. */
  signal: AbortSignal
}

type Addresses = Record<string, string>

export const runsOnLab = (backend: BackendName = 'aegis'): boolean => backends[backend].traits.startedByCommand === true

/** Refuses flags that belong to different platforms. */
export function requireOnePlatform({ sandbox, catalog, observed, systemFile, backend }: StackOptions): void {
  if (!sandbox && (catalog || observed))
    throw new BadInput('--catalog and --observed describe a system for the sandbox to simulate. Add --sandbox.')
  if (sandbox && runsOnLab(backend))
    throw new BadInput(`--sandbox simulates a system, and the backend ${backend} runs a real one. Leave one out.`)
  if (systemFile && !runsOnLab(backend))
    throw new BadInput(`--system-file describes a system for the lab to run. Leave out --backend ${backend}.`)
}

/** The sandbox, if asked for, and NATS, unless NATS_URL names one. The caller holds the folder's `servers` lock. */
export async function startServers(
  system: string,
  options: StackOptions,
  folder: string,
  defer: Defer,
  lost?: AbortController,
): Promise<Addresses> {
  requireOnePlatform(options)
  const addresses: Addresses = {}
  if (options.sandbox) {
    // chdb runs each query on a thread of libuv's pool, whose default of four would stall the fifth.
    process.env.UV_THREADPOOL_SIZE ??= '16'
    const { startSandbox } = await import('@stumper/sandbox')
    const { catalog: catalogDir, observed: observedFile, seed = 1, backend, address } = options
    const stateDir = join(folder, '.sandbox')
    const sandbox = await startSandbox({
      system,
      catalogDir,
      observedFile,
      seed,
      stateDir,
      backend,
      address,
      env: process.env,
    })
    defer(() => sandbox.stop())
    Object.assign(addresses, sandbox.env, { STUMPER_SIMULATED: '1' })
  }
  if (!process.env.NATS_URL) addresses.NATS_URL = await startFolderNats(folder, defer, lost)
  return addresses
}

async function serversFor(
  system: string,
  options: StackOptions,
  folder: string,
  lost: AbortController,
  defer: Defer,
): Promise<Addresses> {
  if (!options.sandbox && process.env.NATS_URL) return {}
  const claim = await claimServers(folder, 'run')
  if (!('release' in claim)) {
    if (claim.role === 'sandbox') return claim.addresses ?? {}
    throw inUse(folder, 'servers', claim)
  }
  defer(claim.release)
  const addresses = await startServers(system, options, folder, defer, lost)
  await claim.publish(addresses)
  return addresses
}

async function startServices(
  names: readonly ServiceName[],
  stack: Stack,
  lost: AbortController,
  defer: Defer,
): Promise<Addresses> {
  const address = await consoleAddressOf(stack.folder, stack.env)
  const start = async (name: ServiceName) => {
    const own = {
      ...stack.env,
      ...(name === 'console' ? address.env : { STUMPER_HOST: '127.0.0.1', STUMPER_PORT: '0' }),
    }
    return { name, ...(await startServiceProcess(name, own, (error) => lost.abort(error))) }
  }
  const outcomes = await Promise.allSettled(names.map(start))
  const started = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []))
  const console = started.find(({ name }) => name === 'console')
  // The console stops last, so that the files show all that the others appended.
  defer(() => console?.stop())
  defer(() => withdrawFaults(stack))
  defer(() => Promise.all(started.filter((service) => service !== console).map((service) => service.stop())))
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason
  return console ? { STUMPER_CONSOLE_URL: address.signedIn(console.url) } : {}
}

/** Holds the system's folder and runs the servers and services on this machine for as long as `work` takes. */
export function withStack<Result>(request: StackRequest, work: (stack: Stack) => Promise<Result>): Promise<Result> {
  const { options } = request
  const system = parseSystemName(request.system)
  requireOnePlatform(options)
  return withCleanups(async (defer) => {
    const folder = stateFolder(system, options)
    const interruption = watchInterruption(defer)
    const { signal } = interruption
    endSoonAfter(signal, defer)
    const holder = await lockHolderOf(folder, 'run')
    const dashboard = holder?.role === 'dashboard' && holder.host === hostname() ? holder.pid : undefined
    if (dashboard) {
      say('Taking over from the dashboard that serves this state directory.')
      process.kill(dashboard, 'SIGTERM')
    }
    const lock = await awaitLock(folder, 'run', 'run', ({ role, pid }) => role !== 'command' && pid !== dashboard)
    if (!('release' in lock)) throw inUse(folder, 'run', lock)
    defer(lock.release)

    const addresses = await serversFor(system, options, folder, interruption, defer)
    const opened = await openLog(withAddresses(process.env, addresses), { system, folder }, defer)
    const { backend, atOnce } = request.injecting?.(opened.systems.get(system)) ?? { ...options, atOnce: 1 }
    if (runsOnLab(backend))
      Object.assign(
        addresses,
        await startLabServers({ ...options, system, folder, copies: atOnce }, defer, interruption),
      )
    const env = {
      ...withAddresses(process.env, addresses),
      ...request.env,
      STUMPER_STATE_DIR: dirname(folder),
      STUMPER_CONSOLE_SYSTEMS: system,
    }
    const logPlace = process.env.NATS_URL ? 'at NATS_URL' : `of ${folder}`
    const stack: Stack = { ...opened, system, env, folder, signal, say, hosted: { logPlace } }
    await request.prepare?.(stack)
    signal.throwIfAborted()
    const served = await startServices(request.services ?? serviceNames, stack, interruption, defer)
    await lock.publish({ NATS_URL: withoutCredentials(stack.env.NATS_URL ?? ''), ...addresses, ...served })
    return work({ ...stack, env: { ...env, ...served } })
  })
}
