// One pass over a log, in a process of its own: pass.ts <read|regrade> <NATS URL>
import { puzzlesAtOnce, regrade } from '@stumper/grading'
import { EventLog } from '@stumper/runtime'
import { profilesSchema } from '@stumper/shared'

export interface Pass {
  puzzles: number
  changed: number
  seconds: number
  cpuSeconds: number
  /** The most that stayed on the heap after a collection. Measured only under --expose-gc. */
  liveMb: number
}

/** Decodes every event and each puzzle's profiles, as many at once as a re-grade does. */
async function read(log: EventLog): Promise<{ puzzles: number; changed: number }> {
  const reading: Promise<unknown>[] = []
  let puzzles = 0
  for await (const event of log.events({ system: 'shop' })) {
    if (event.type !== 'puzzle.verified' || !event.data.profiles) continue
    puzzles++
    reading.push(log.objects.get(event.data.profiles).then((stored) => profilesSchema.parse(stored)))
    if (reading.length >= puzzlesAtOnce) await reading.shift()
  }
  await Promise.all(reading)
  return { puzzles, changed: 0 }
}

async function regradeAll(log: EventLog): Promise<{ puzzles: number; changed: number }> {
  for await (const line of regrade(log, 'shop', {}, { env: {} })) if ('puzzles' in line) return line
  throw new Error('the re-grade gave no summary')
}

const [kind, NATS_URL] = process.argv.slice(2)
const log = await EventLog.open({ NATS_URL })
let liveBytes = 0
const sampling = setInterval(() => {
  if (!globalThis.gc) return
  globalThis.gc()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  liveBytes = Math.max(liveBytes, heapUsed + arrayBuffers)
}, 3000)
const [startedMs, cpuBefore] = [performance.now(), process.cpuUsage()]
const counts = await (kind === 'read' ? read(log) : regradeAll(log))
const { user, system } = process.cpuUsage(cpuBefore)
const pass: Pass = {
  ...counts,
  seconds: (performance.now() - startedMs) / 1000,
  cpuSeconds: (user + system) / 1e6,
  liveMb: liveBytes / 2 ** 20,
}
clearInterval(sampling)
await log.close()
console.log(JSON.stringify(pass))
