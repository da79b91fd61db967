import { createServer } from 'node:http'
import type { System } from '@stumper/lab'
import { Copy } from '@stumper/lab/copy'
import { listen, pause, stopListening, withCleanups } from '@stumper/runtime'
import { durationMs } from '@stumper/shared'
import { median } from 'simple-statistics'
import { z } from 'zod'
import { withLab } from './rig.ts'

export const overheadSchema = z.object({
  directMs: z.number(),
  throughLabMs: z.number(),
  labCores: z.number(),
  applicationCores: z.number(),
  clickHouseCores: z.number(),
})
export type Overhead = z.infer<typeof overheadSchema>

/** Node's compiler takes this long to settle, and both arms get the same. */
const settleMs = 15_000
const windows = 3
const turns = 2

/** The same processes, load and exports, with no proxy, and with a sink that throws each export away unread. */
function wiredDirectly(system: System, seed: number): Promise<number[]> {
  return withCleanups(async (defer) => {
    const sink = createServer((request, response) => request.resume().on('end', () => response.end()))
    const otlpUrl = `http://127.0.0.1:${await listen(sink)}`
    defer(() => stopListening(sink))
    const copy = await Copy.create({ system, seed, otlpUrl, namespace: `${system.name}0`, withoutProxies: true })
    defer(() => copy.stop())
    await copy.start()
    await pause(settleMs + durationMs(system.warmup))
    const start_ms = Date.now()
    await pause(windows * durationMs(system.window))
    return copy.load.within({ start_ms, end_ms: Date.now() }).flatMap(({ tookMs }) => tookMs ?? [])
  })
}

function throughLab(system: System, seed: number) {
  return withLab({ system, seed, copies: 1 }, async ({ lab }) => {
    await pause(settleMs)
    const [first, ownBefore, latenciesMs] = [await lab.cost(), process.cpuUsage(), [] as number[]]
    let last = first
    for (let window = 0; window < windows; window++) {
      await pause(durationMs(system.window))
      last = await lab.cost()
      latenciesMs.push(...last.latenciesMs)
    }
    const { user, system: kernel } = process.cpuUsage(ownBefore)
    const cores = (cpuMs: number): number => cpuMs / (windows * durationMs(system.window))
    return {
      latenciesMs,
      labCores: cores(last.lab.cpuMs - first.lab.cpuMs),
      applicationCores: cores(last.application.cpuMs - first.application.cpuMs),
      clickHouseCores: cores((user + kernel) / 1000),
    }
  })
}

/** The two arms take turns, each alone on the machine and under the same seeded load. */
export async function measureOverhead(system: System, seed: number): Promise<Overhead> {
  const direct: number[] = []
  const inLab: Awaited<ReturnType<typeof throughLab>>[] = []
  for (let turn = 0; turn < turns; turn++) {
    direct.push(...(await wiredDirectly(system, seed + turn)))
    inLab.push(await throughLab(system, seed + turn))
  }
  const mean = (field: 'labCores' | 'applicationCores' | 'clickHouseCores'): number =>
    inLab.reduce((sum, arm) => sum + arm[field], 0) / turns
  return {
    directMs: median(direct),
    throughLabMs: median(inLab.flatMap(({ latenciesMs }) => latenciesMs)),
    labCores: mean('labCores'),
    applicationCores: mean('applicationCores'),
    clickHouseCores: mean('clickHouseCores'),
  }
}
