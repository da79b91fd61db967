import { cp } from 'node:fs/promises'
import { join } from 'node:path'
import { EventLog, replaceFile, Systems } from '@stumper/runtime'
import { startSandbox } from '@stumper/sandbox'
import { campaignConfigSchema, decideCampaign, liveCampaign, messageOf, seededRandom } from '@stumper/shared'
import { filesWritten } from '../rig/footprint.ts'
import { startNatsNodes } from '../rig/nats-nodes.ts'
import { Replica } from '../rig/replica.ts'
import { inScratchFolder } from '../rig/scratch.ts'
import { startUnrulyProxy } from '../rig/unruly-proxy.ts'
import { type Audit, audit } from './audit.ts'
import { scheduleOf } from './mayhem.ts'
import type { Victims } from './victims.ts'

export interface FaultCampaign {
  seed: number
  puzzles: number
  kills: number
  moreNatsKills?: number
  natsNodes: number
  natsProgram?: string
  /** It fails, with the services' logs, if it has not ended by then. */
  giveUpAfterMs: number
  /** An earlier campaign's `keepIn`, whose log and sandbox this one goes on with. */
  startFrom?: string
  keepIn?: string
  say?(line: string): void
}

export interface FaultReport extends Audit {
  acts: Record<string, number>
  killedAtCommit: number
  repliesDropped: number
}

const system = 'shop'
const kOuter = 5
const services = ['planner', 'planner', 'applier', 'applier', 'verifier', 'verifier', 'grader', 'grader', 'console']

const sandboxSettings = {
  STUMPER_SANDBOX_SPANS: '600',
  STUMPER_SANDBOX_PUZZLE_S: '0.6',
  STUMPER_SANDBOX_FAILURES: 'build-failed=0.04,restart-failed=0.03',
}

const serviceSettings = { STUMPER_SLOTS: '3', STUMPER_RAMP: 'false' }

/** Runs a campaign on real processes while killing, stalling and cutting them off, and audits what it left. */
export function runFaultCampaign(plan: FaultCampaign): Promise<FaultReport> {
  return inScratchFolder(async (folder, defer) => {
    const { seed, startFrom, keepIn } = plan
    const copying = { recursive: true, verbatimSymlinks: true }
    if (startFrom) await cp(startFrom, folder, copying)
    if (keepIn) defer(() => cp(folder, keepIn, copying))
    const nats = await startNatsNodes(folder, plan.natsNodes, plan.natsProgram)
    defer(() => nats.stop())
    const sandbox = await startSandbox({ system, seed, stateDir: join(folder, 'sandbox'), env: sandboxSettings })
    defer(() => sandbox.stop())
    const aegis = await startUnrulyProxy(sandbox.env.AEGIS_SERVER ?? '')
    defer(() => aegis.stop())
    const clickHouse = await startUnrulyProxy(sandbox.env.CLICKHOUSE_URL ?? '')
    defer(() => clickHouse.stop())
    const env = {
      ...sandbox.env,
      ...serviceSettings,
      AEGIS_SERVER: aegis.url,
      CLICKHOUSE_URL: clickHouse.url,
      NATS_URL: nats.url,
      STUMPER_LOG_REPLICAS: String(plan.natsNodes),
      STUMPER_STATE_DIR: join(folder, 'live'),
      FALSE_WORLD: join(folder, 'world.json'),
    }
    const world = { offsetMs: 0, isFull: false }
    const setWorld: Victims['setWorld'] = (changes) =>
      replaceFile(env.FALSE_WORLD, JSON.stringify(Object.assign(world, changes)))
    await setWorld({})
    const log = await EventLog.open(env)
    defer(() => log.close())
    const systems = await Systems.open(log)
    defer(() => systems.close())
    const replicas = services.map(
      (service) => new Replica(service, env, ['--import', join(import.meta.dirname, 'false-world.mjs')]),
    )
    defer(() => Promise.all(replicas.map((replica) => replica.stop('SIGKILL'))))

    const atCommit: (() => Promise<unknown>)[] = []
    let killedAtCommit = 0
    sandbox.afterCommit(async () => {
      if (await atCommit.shift()?.()) killedAtCommit++
    })
    const random = seededRandom('faults', seed)
    const broken: string[] = []
    const victims: Victims = {
      systems,
      folder,
      env,
      setWorld,
      submissions: () => sandbox.record().length,
      broken: (promise) => broken.push(promise),
      replicas,
      nats,
      log,
      aegis,
      clickHouse,
      random,
      atNextCommit: (act) => atCommit.push(act),
    }
    let submitted = 0
    systems.view.onEvent((event) => {
      if (event?.type === 'puzzle.submitted') submitted++
      // The planner may rightly pause such a campaign. This one is about delivery, so it goes on.
      if (event?.type === 'campaign.paused' && event.data.kind !== 'disk-full')
        systems.command(system, { do: 'resume', reason: 'fault test' }).catch(messageOf)
    })

    const giveUp = AbortSignal.timeout(plan.giveUpAfterMs)
    const hasEnded = (): boolean => !liveCampaign(systems.get(system))
    const until = (holds: () => boolean): Promise<void> =>
      systems.view.until(holds, giveUp).catch(() => {
        const logs = replicas.map((replica) => `${replica.service}:\n${replica.log}`).join('\n')
        throw new Error(`The campaign hangs with ${JSON.stringify(systems.get(system).open)}\n${logs}`)
      })
    await Promise.all(replicas.map((replica) => replica.ready))
    // It gets its end only after the last act, so that every act meets a running campaign however slow the machine is.
    const config = campaignConfigSchema.parse({ k_outer: kOuter, seed, simulated: true })
    await systems.command(system, { do: 'start', campaign: `faults-${seed}`, config })

    const schedule = scheduleOf(plan.kills, random, plan.moreNatsKills)
    const acts: Record<string, number> = {}
    for (const [index, [name, act]] of schedule.entries()) {
      await until(() => submitted > (0.8 * plan.puzzles * index) / schedule.length)
      plan.say?.(`${submitted} submitted: ${name}`)
      await act(victims)
      acts[name] = (acts[name] ?? 0) + 1
    }
    // One more round serves the acts that wait for a submit.
    await systems.update(system, (state) => {
      const rounds = Math.max(Math.ceil(plan.puzzles / kOuter), (liveCampaign(state)?.rounds_planned ?? 0) + 1)
      return decideCampaign(state, { do: 'change', changes: { rounds } })
    })
    await until(hasEnded)
    // The files follow the log, and a console whose NATS node has just died takes seconds to find another.
    await filesWritten(await replicas.at(-1)?.whenReady())
    await Promise.all(replicas.map((replica) => replica.stop()))
    const found = await inScratchFolder((rebuilt) =>
      audit(log, system, sandbox.record(), { live: join(folder, 'live', system), rebuilt }),
    )
    return {
      ...found,
      violations: [...broken, ...found.violations],
      acts,
      killedAtCommit,
      repliesDropped: aegis.dropped + clickHouse.dropped,
    }
  })
}
