import { existsSync } from 'node:fs'
import { cp } from 'node:fs/promises'
import { join } from 'node:path'
import {
  DamagedLog,
  EventLog,
  forgetWitness,
  inUse,
  requireLogOfFolder,
  runningServices,
  Systems,
  systemSubject,
  tryLock,
  withCleanups,
} from '@stumper/runtime'
import { BadInput, counted, isLive } from '@stumper/shared'
import { joinServers, stateFolder, withAddresses } from '../session/campaign-log.ts'
import type { StateOptions } from '../session/options.ts'
import { printJson, say } from '../session/terminal.ts'

const readByPeople = ['rounds', 'metadata.json', 'memory.md', 'loop.log', 'aegisctl_gaps.md']

async function damageOf(log: EventLog, folder: string, system: string): Promise<string | undefined> {
  if ((await log.health.restoring()).includes(system)) return 'a restore did not end'
  const ofFolder = (error: unknown): string | Promise<never> =>
    error instanceof DamagedLog ? error.missing : Promise.reject(error)
  return (await log.health.missing()) ?? requireLogOfFolder(log, folder, system).then(() => undefined, ofFolder)
}

/**
 * Goes on with what is left of a damaged log. The files may be the only record of what it lost, so they are copied
 * first. Its campaigns are stopped, since nobody can tell which of their open puzzles were injected.
 */
export function recoverLog(system: string, options: StateOptions & { json?: boolean }): Promise<void> {
  return withCleanups(async (defer) => {
    const folder = stateFolder(system, options)
    if (!process.env.NATS_URL && !existsSync(folder))
      throw new BadInput(`${folder} does not exist. Check --state-dir and --sandbox.`)
    const lock = await tryLock(folder, 'run', 'command')
    if (!('release' in lock)) throw inUse(folder, 'run', lock)
    defer(lock.release)
    const addresses = process.env.NATS_URL ? {} : await joinServers(folder, 'command', defer)
    const log = await EventLog.open(withAddresses(process.env, addresses))
    defer(() => log.close())
    const damage = await damageOf(log, folder, system)
    if (!damage)
      return options.json ? printJson({ damage: null }) : say('The log is whole. There is nothing to recover.')
    const running = await runningServices(log)
    if (running.length > 0) throw new BadInput(`First stop: ${[...new Set(running)].sort().join(', ')}.`)

    const copy = join(folder, `before-recovery-${Date.now()}`)
    for (const name of readByPeople.filter((one) => existsSync(join(folder, one))))
      await cp(join(folder, name), join(copy, name), { recursive: true })
    // Until the campaigns are stopped, this keeps everything else off the log, even if we die.
    await log.health.setRestoring(system, true)
    await log.health.acceptLoss()
    const gap = {
      key: `lost-events-${Date.now()}`,
      wanted: 'read the whole event log',
      issue: damage,
      workaround: `stumper recover stopped its campaigns, and kept the files in ${copy}`,
      severity: 'high' as const,
    }
    const lastSeq = (await log.entriesOf(systemSubject(system))).at(-1)?.seq ?? 0
    await log.appendToSystem(system, { type: 'gap.noticed', data: gap }, lastSeq)
    const systems = await Systems.open(log)
    defer(() => systems.close())
    const live = systems
      .all()
      .flatMap((state) => state.campaigns.filter(isLive).map(({ id }) => ({ name: state.system, id })))
    for (const { name, id } of live)
      await systems.command(name, { do: 'stop', campaign: id, reason: 'the log lost events' })
    await forgetWitness(folder)
    await log.health.setRestoring(system, false)
    await (await import('@stumper/console')).syncStateFolder(log, system, folder)
    if (options.json) return printJson({ damage, copy, stopped: live.map(({ id }) => id) })
    say(
      `The log goes on from what is left (${damage}). Stopped ${counted(live.length, 'campaign')}; the next run starts a new one.`,
    )
    say(`The files as they were are in ${copy}.`)
  })
}
