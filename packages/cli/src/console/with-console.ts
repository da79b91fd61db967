import { randomUUID } from 'node:crypto'
import { dirname } from 'node:path'
import { type Environment, lockHolderOf, poll, startService } from '@stumper/runtime'
import { BadInput, parseSystemName } from '@stumper/shared'
import { stateFolder, usesSandbox, withCampaignLog } from '../session/campaign-log.ts'
import { offlineCatalogOf } from '../session/ended-platform.ts'
import type { ServerOptions, StateOptions } from '../session/options.ts'
import { ConsoleClient, deployedConsole } from './client.ts'

const startPatienceMs = 60_000

/** A console for one folder, on loopback. It only passes through, so it raises no alarm of its own. */
export async function startLocalConsole(system: string, options: StateOptions, env: Environment) {
  const { createConsole } = await import('@stumper/console')
  return startService(createConsole({ alarms: false, offlineCatalog: offlineCatalogOf(system, options) }), {
    STUMPER_LOG_LEVEL: 'error',
    ...env,
    STUMPER_STATE_DIR: dirname(stateFolder(system, options)),
    STUMPER_CONSOLE_SYSTEMS: parseSystemName(system),
    STUMPER_SIMULATED: String(usesSandbox(options)),
    STUMPER_HOST: '127.0.0.1',
  })
}

/** The console that is deployed, or that a live run on the system's folder serves. */
export async function runningConsole(system: string, options: ServerOptions): Promise<ConsoleClient | undefined> {
  const deployed = deployedConsole(options)
  if (deployed) return deployed
  const folder = stateFolder(system, options)
  const started = await poll({ everyMs: 200, withinMs: startPatienceMs }, async () => {
    const run = await lockHolderOf(folder, 'run')
    return run && !run.addresses ? undefined : { url: run?.addresses?.STUMPER_CONSOLE_URL }
  })
  if (!started) throw new BadInput(`The run on ${folder} is still starting. Try again in a moment.`)
  return started.url ? new ConsoleClient(started.url) : undefined
}

/** Uses a running console, or else one of its own for as long as `work` takes. `idle` says that no run holds the folder. */
export async function withConsole<Result>(
  system: string,
  options: ServerOptions,
  work: (client: ConsoleClient, idle: boolean) => Promise<Result>,
): Promise<Result> {
  const running = await runningConsole(system, options)
  const holder = deployedConsole(options) ? undefined : await lockHolderOf(stateFolder(system, options), 'run')
  if (running) return work(running, holder?.role === 'dashboard' && !process.env.NATS_URL)
  return withCampaignLog(system, options, async ({ env }, defer) => {
    const token = randomUUID()
    const own = await startLocalConsole(system, options, { ...env, STUMPER_CONSOLE_TOKEN: token, STUMPER_PORT: '0' })
    defer(own.stop)
    return work(new ConsoleClient(own.url, token), !process.env.NATS_URL)
  })
}
