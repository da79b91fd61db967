import { join } from 'node:path'
import { EventLog, pause, streamName } from '@stumper/runtime'
import { startSandbox } from '@stumper/sandbox'
import { startNats } from '@stumper/sandbox/servers'
import { generateLog } from './regrade/generated-log.ts'
import { simulatedPuzzles } from './regrade/simulated-puzzles.ts'
import { buildBundle } from './rig/bundle.ts'
import { filesWritten, heapArgs, heapMegabytes, restartMs } from './rig/footprint.ts'
import { Replica } from './rig/replica.ts'
import { inScratchFolder } from './rig/scratch.ts'
import { reportTarget } from './targets.ts'

const services = ['planner', 'applier', 'verifier', 'grader', 'console']
const sizes = [1000, 5000, 10_000] as const
const restarts = 3
/** Bounded caches may still be filling at 1,000 puzzles, so growth is judged over the second half. */
const allowedGrowth = 1.1

async function everyoneCaughtUp(log: EventLog, consoleUrl: string | undefined): Promise<void> {
  await filesWritten(consoleUrl)
  for (;;) {
    const consumers = await log.manager.consumers.list(streamName).next()
    if (consumers.every((consumer) => consumer.num_pending + consumer.num_ack_pending === 0)) return
    await pause(500)
  }
}

await buildBundle()
const pool = await simulatedPuzzles(40)
await inScratchFolder(async (folder, defer) => {
  const sandbox = await startSandbox({ system: 'shop', seed: 1, stateDir: join(folder, 'sandbox'), env: {} })
  defer(() => sandbox.stop())
  const heaps: number[][] = []
  const envs: Record<string, string>[] = []
  for (const puzzles of sizes) {
    const nats = await startNats({ storeDir: join(folder, `nats-${puzzles}`) })
    defer(() => nats.stop())
    const platform = Object.entries(sandbox.env).filter(([name]) => /^(AEGIS|CLICKHOUSE)_/.test(name))
    const env = {
      ...Object.fromEntries(platform),
      NATS_URL: nats.url,
      STUMPER_STATE_DIR: join(folder, `state-${puzzles}`),
    }
    const log = await EventLog.open(env)
    defer(() => log.close())
    await generateLog(log, { puzzles, pool })
    const replicas = services.map((service) => new Replica(service, env, heapArgs))
    defer(() => Promise.all(replicas.map((replica) => replica.stop())))
    const urls = await Promise.all(replicas.map((replica) => replica.ready))
    for (const [n, url] of urls.entries())
      if (!url) throw new Error(`The ${services[n]} did not start: ${replicas[n]?.log}`)
    await everyoneCaughtUp(log, urls.at(-1))
    const heap = await Promise.all(replicas.map(heapMegabytes))
    console.log(
      `Heap after ${puzzles} puzzles: ${services.map((name, n) => `${name} ${heap[n]?.toFixed(1)} MB`).join(', ')}`,
    )
    await Promise.all(replicas.map((replica) => replica.stop()))
    heaps.push(heap)
    envs.push(env)
  }
  for (const [n, service] of services.entries()) {
    reportTarget(
      `${service}: heap at 10,000 against 5,000`,
      (heaps[2]?.[n] ?? 0) / (heaps[1]?.[n] ?? 0),
      '<=',
      allowedGrowth,
    )
    const best = { small: Number.POSITIVE_INFINITY, large: Number.POSITIVE_INFINITY }
    for (let round = 0; round < restarts; round++) {
      best.small = Math.min(best.small, await restartMs(service, envs[0] ?? {}))
      best.large = Math.min(best.large, await restartMs(service, envs[2] ?? {}))
    }
    const times = `${best.large.toFixed(0)} ms against ${best.small.toFixed(0)} ms`
    reportTarget(`${service}: restart at 10,000 against 1,000 (${times})`, best.large / best.small, '<=', 2)
  }
})
