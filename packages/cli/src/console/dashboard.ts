import { once } from 'node:events'
import { inUse, tryLock, withCleanups, withoutCredentials } from '@stumper/runtime'
import { joinServers, openLog, requireLog, stateFolder, withAddresses } from '../session/campaign-log.ts'
import { consoleAddressOf } from '../session/console-address.ts'
import { watchInterruption } from '../session/interruption.ts'
import type { StateOptions } from '../session/options.ts'
import { say } from '../session/terminal.ts'
import { runningConsole, startLocalConsole } from './with-console.ts'

/** Serves a state directory's dashboard until stopped. Other commands attach to it as they would to a run. */
export function serveDashboard(system: string, options: StateOptions & { port?: number }): Promise<void> {
  return withCleanups(async (defer) => {
    const running = await runningConsole(system, options)
    if (running) {
      process.stdout.write(`${running.url}\n`)
      return say('That dashboard is already being served.')
    }
    const folder = stateFolder(system, options)
    requireLog(folder)
    const { signal } = watchInterruption(defer)
    const lock = await tryLock(folder, 'run', 'dashboard')
    if (!('release' in lock)) throw inUse(folder, 'run', lock)
    defer(lock.release)
    const addresses = process.env.NATS_URL ? {} : await joinServers(folder, 'dashboard', defer)
    const env = withAddresses(process.env, addresses, options)
    const address = await consoleAddressOf(folder, { ...env, STUMPER_PORT: options.port?.toString() })
    await withCleanups((close) => openLog(env, { system, folder }, close))
    const served = await startLocalConsole(system, options, { ...env, ...address.env })
    const url = address.signedIn(served.url)
    defer(served.stop)
    await lock.publish({
      NATS_URL: withoutCredentials(env.NATS_URL ?? ''),
      ...addresses,
      STUMPER_CONSOLE_URL: url,
    })
    process.stdout.write(`${url}\n`)
    say('Serving the dashboard. Ctrl-C stops it.')
    if (!signal.aborted) await Promise.race([once(signal, 'abort'), served.done])
    say('The dashboard has stopped.')
  })
}
