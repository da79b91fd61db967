import { inUse, listenSettings, loadSettings, pause, withCleanups } from '@stumper/runtime'
import { parseSystemName } from '@stumper/shared'
import { claimServers, stateFolder } from '../session/campaign-log.ts'
import { Interrupted, watchInterruption } from '../session/interruption.ts'
import { type StackOptions, startServers } from '../session/stack.ts'
import { printJson, say } from '../session/terminal.ts'

export function runSandbox(name: string, given: StackOptions): Promise<void> {
  const system = parseSystemName(name)
  const { STUMPER_HOST: host, STUMPER_PORT: port } = loadSettings(listenSettings, process.env)
  const options = { ...given, sandbox: true, address: { host, port } }
  return withCleanups(async (defer) => {
    const folder = stateFolder(system, options)
    const interruption = watchInterruption(defer)
    const { signal } = interruption
    const lock = await claimServers(folder, 'sandbox')
    if (!('release' in lock)) throw inUse(folder, 'servers', lock)
    defer(lock.release)
    const addresses = await startServers(system, options, folder, defer, interruption)
    await lock.publish(addresses)
    printJson({ NATS_URL: process.env.NATS_URL, ...addresses })
    const run = `stumper run ${system} --sandbox${given.stateDir ? ` --state-dir ${given.stateDir}` : ''}`
    say(`The simulated ${system} is up, until Ctrl-C. Give the variables above to stumper serve, or try: ${run}`)
    while (!signal.aborted) await pause(Number.POSITIVE_INFINITY, signal)
    if (!(signal.reason instanceof Interrupted)) throw signal.reason
  })
}
