import { join } from 'node:path'
import { EventLog, Systems } from '@stumper/runtime'
import { startSandbox } from '@stumper/sandbox'
import { startNats } from '@stumper/sandbox/servers'
import { campaignConfigSchema, liveCampaign, type Round } from '@stumper/shared'
import { buildBundle } from './rig/bundle.ts'
import { Replica } from './rig/replica.ts'
import { inScratchFolder } from './rig/scratch.ts'
import { reportTarget } from './targets.ts'

interface Setup {
  appliers: number
  rounds: number
  /** How far a puzzle's length may stray from 5 s, as a share of it. */
  spread: number
  /** Plays these rounds instead of the planner's, each only once the one before has ended. */
  lockStep?: Round[]
}

interface Measured {
  perMinute: number
  busy: number
  rounds: Round[]
}

const system = 'shop'
const kOuter = 4

async function playInLockStep(systems: Systems, rounds: Round[]): Promise<void> {
  for (const data of rounds) {
    await systems.update(system, () => ({ type: 'round.planned', data }))
    await systems.proposePlanned(system)
    await systems.view.until(() =>
      systems.get(system).open.every(({ stage }) => stage === 'finished' || stage === 'verified'),
    )
  }
}

/** A slot counts as busy from a puzzle's accepted submit to its end, over the time until the last one was submitted. */
async function measure(log: EventLog, slots: number): Promise<Measured> {
  const spans = new Map<string, { from: number; to: number }>()
  const rounds: Round[] = []
  for await (const event of log.events()) {
    const at = Date.parse(event.at)
    if (event.type === 'round.planned') rounds.push(event.data)
    if (event.type === 'puzzle.submitted') spans.set(event.puzzle, { from: at, to: at })
    const span = event.type === 'puzzle.finished' ? spans.get(event.puzzle) : undefined
    if (span) span.to = at
  }
  const all = [...spans.values()]
  const first = Math.min(...all.map(({ from }) => from))
  const lastSubmit = Math.max(...all.map(({ from }) => from))
  const busyMs = all.reduce((sum, { from, to }) => sum + Math.min(to, lastSubmit) - from, 0)
  const perMinute = (all.length * 60_000) / (Math.max(...all.map(({ to }) => to)) - first)
  return { perMinute, busy: busyMs / (slots * (lastSubmit - first)), rounds }
}

function run({ appliers, rounds, spread, lockStep }: Setup): Promise<Measured> {
  return inScratchFolder(async (folder, defer) => {
    const nats = await startNats({ storeDir: join(folder, 'nats') })
    defer(() => nats.stop())
    const settings = {
      STUMPER_SANDBOX_SPANS: '500',
      STUMPER_SANDBOX_PUZZLE_S: '5',
    }
    const sandbox = await startSandbox({
      system,
      seed: 1,
      stateDir: join(folder, 'sandbox'),
      env: settings,
      tuning: { spread },
    })
    defer(() => sandbox.stop())
    const env = { ...sandbox.env, NATS_URL: nats.url, STUMPER_SLOTS: '1', STUMPER_RAMP: 'false' }
    const log = await EventLog.open(env)
    defer(() => log.close())
    const systems = await Systems.open(log)
    defer(() => systems.close())
    const services = ['planner', 'verifier', 'grader', ...Array.from({ length: appliers }, () => 'applier')]
    const replicas = services.map((service) => new Replica(service, env))
    defer(() => Promise.all(replicas.map((replica) => replica.stop())))
    await Promise.all(replicas.map((replica) => replica.ready))

    const config = campaignConfigSchema.parse({
      rounds,
      k_outer: kOuter,
      batches: false,
      authored: lockStep !== undefined,
    })
    await systems.command(system, { do: 'start', campaign: 'replicas', config })
    if (lockStep) await playInLockStep(systems, lockStep)
    await systems.view.until(() => liveCampaign(systems.get(system))?.status !== 'running')
    const measured = await measure(log, appliers)
    const name = `${appliers} applier${appliers > 1 ? 's' : ''}, spread ${spread}${lockStep ? ', lock-step' : ''}`
    console.log(
      `${name}: ${measured.perMinute.toFixed(1)} puzzles a minute, slots ${(measured.busy * 100).toFixed(1)}% busy (simulated)`,
    )
    return measured
  })
}

await buildBundle()
const one = await run({ appliers: 1, rounds: 2, spread: 0 })
const four = await run({ appliers: 4, rounds: 8, spread: 0 })
const rolling = await run({ appliers: 4, rounds: 10, spread: 0.8 })
await run({ appliers: 4, rounds: 10, spread: 0.8, lockStep: rolling.rounds })
reportTarget('four appliers against one', four.perMinute / one.perMinute, '>=', 3.5)
reportTarget('share of slot time that is busy when lengths vary', rolling.busy, '>=', 0.9)
