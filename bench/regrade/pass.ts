// One pass over a log, in a process of its own: pass.ts <read|regrade> <NATS URL> <puzzles>
import { puzzlesAtOnce, regrade } from '@stumper/operations'
import { regradeSchema } from '@stumper/operations/table'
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

const [kind, NATS_URL, count] = process.argv.slice(2)
/** As many in a short pass as in a long one: the most of more samples is larger, whatever the trend. */
const samples = 40
let liveBytes = 0

function sampleMemory(puzzles: number): void {
  if (!globalThis.gc || puzzles % Math.ceil(Number(count) / samples) !== 0) return
  globalThis.gc()
  // Dead buffers are freed in the background, and count as live until the next collection waits for that.
  globalThis.gc()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  liveBytes = Math.max(liveBytes, heapUsed + arrayBuffers)
}

/** Decodes every event and each puzzle's profiles, as many at once as a re-grade does. */
async function read(log: EventLog): Promise<{ puzzles: number; changed: number }> {
  const reading: Promise<unknown>[] = []
  let puzzles = 0
  for await (const event of log.events({ system: 'shop' })) {
    if (event.type !== 'puzzle.verified' || !event.data.profiles) continue
    sampleMemory(++puzzles)
    reading.push(log.objects.get(event.data.profiles).then((stored) => profilesSchema.parse(stored)))
    if (reading.length >= puzzlesAtOnce) await reading.shift()
  }
  await Promise.all(reading)
  return { puzzles, changed: 0 }
}

async function regradeAll(log: EventLog): Promise<{ puzzles: number; changed: number }> {
  for await (const line of regrade({ log, system: 'shop', env: {}, onProgress: sampleMemory }, regradeSchema.parse({})))
    if ('puzzles' in line) return line
  throw new Error('the re-grade gave no summary')
}

const log = await EventLog.open({ NATS_URL })
const [startedMs, cpuBefore] = [performance.now(), process.cpuUsage()]
const counts = await (kind === 'read' ? read(log) : regradeAll(log))
const { user, system } = process.cpuUsage(cpuBefore)
const pass: Pass = {
  ...counts,
  seconds: (performance.now() - startedMs) / 1000,
  cpuSeconds: (user + system) / 1e6,
  liveMb: liveBytes / 2 ** 20,
}
await log.close()
console.log(JSON.stringify(pass))
