import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { withPlatformOf } from '@stumper/backends'
import { withDefaults } from '@stumper/backends/local'
import type { System } from '@stumper/lab'
import { pause } from '@stumper/runtime'
import { describeLeaf, type Ending, familyOf, type Leaf, type Point, pointKey } from '@stumper/shared'
import { buildProfile, writeDatapack } from '@stumper/telemetry'
import { addCase, readCases } from './cases.ts'
import { drawCase } from './faults.ts'
import { type Rig, withLab } from './rig.ts'

/** In a fixed order, so that a seed gives the same faults each time. The entrance's own outage is no puzzle. */
async function pointsOf({ url, lab, clickHouse }: Rig, { name, entrance }: System): Promise<Point[]> {
  const profiles = [await buildProfile(clickHouse, await lab.normalWindow())]
  const context = { system: name, env: { STUMPER_LAB_URL: url }, warn: console.error }
  const entries = await withPlatformOf('local', context, (platform) => platform.catalog({ profiles }))
  return entries
    .map(({ point }) => point)
    .filter((point) => familyOf(point) !== 'pod' || point.app !== entrance)
    .sort((a, b) => pointKey(a).localeCompare(pointKey(b)))
}

async function run({ lab }: Rig, label: string, namespace: string, fault: Leaf): Promise<Ending> {
  for (; ; await pause(200)) {
    const reply = await lab.start(label, { namespace, leaves: [withDefaults(fault)] })
    if ('refused' in reply) throw new Error(reply.refused)
    if ('state' in reply && reply.state.ending) return reply.state.ending
  }
}

/** Injects each fault that the folder has no case of yet, in two copies side by side, and keeps its datapack. */
export async function injectMissing(system: System, folder: string, count: number, seed: number): Promise<void> {
  const nameOf = (index: number): string => `fault-${String(index + 1).padStart(3, '0')}`
  const done = new Set(readCases(folder).map(({ name }) => name))
  const missing = Array.from({ length: count }, (_, index) => index).filter((index) => !done.has(nameOf(index)))
  if (missing.length === 0) return
  await withLab({ system, copies: 2, seed }, async (rig) => {
    const { lab, clickHouse } = rig
    const lab_start = new Date().toISOString()
    const points = await pointsOf(rig, system)
    const work = async (namespace: string): Promise<void> => {
      for (let index = missing.shift(); index !== undefined; index = missing.shift()) {
        const [name, drawn] = [nameOf(index), drawCase(points, seed, index)]
        const { windows, failure, disturbance } = await run(rig, name, namespace, drawn.fault)
        if (!windows) throw new Error(`${describeLeaf(drawn.fault)}: ${failure?.detail} Run it again to go on.`)
        const [calls_met = 0] = await lab.callsMet(name)
        const lab_memory_bytes = (await lab.cost()).lab.memoryBytes
        console.error(`${name}: ${describeLeaf(drawn.fault)} met ${calls_met} calls. ${disturbance ?? ''}`)
        const subject = { system: system.name, namespace, windows, leaves: [drawn.fault], disturbance }
        await rm(join(folder, name), { recursive: true, force: true })
        await writeDatapack(clickHouse, subject, join(folder, name))
        addCase(folder, { name, ...drawn, calls_met, disturbance, lab_start, lab_memory_bytes })
      }
    }
    await Promise.all((await lab.facts()).copies.map(({ namespace }) => work(namespace)))
  })
}
