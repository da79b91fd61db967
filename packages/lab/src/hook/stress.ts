import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import type { Remove } from './messages.ts'

const sliceMs = 20

/**
 * Spins on the service's own thread. Each worker takes its share of a slice before the service gets a turn, as
 * stressors do that share one core with it.
 */
export function burnCpu(loadPercent: number, workers: number): Remove {
  const busyMs = (sliceMs * loadPercent) / 100
  let timer: NodeJS.Timeout
  const spin = (): void => {
    const untilMs = performance.now() + busyMs * workers
    while (performance.now() < untilMs);
    timer = setTimeout(spin, sliceMs - busyMs)
  }
  timer = setTimeout(spin)
  return () => {
    clearTimeout(timer)
    return 0
  }
}

const hog = `const { workerData } = require('node:worker_threads')
const memory = Buffer.alloc(workerData * 2 ** 20, 1)
setInterval(() => { for (let at = 0; at < memory.length; at += 4096) memory[at]++ }, 500)`

/**
 * Takes the memory in a thread of the process, and keeps touching it. It is one block, so that ending the thread gives it
 * back to the system. The allocator would keep many small ones.
 */
export async function holdMemory(mebibytes: number): Promise<Remove> {
  const thread = new Worker(hog, { eval: true, workerData: mebibytes, execArgv: [], env: {} })
  await once(thread, 'online')
  return async () => {
    await thread.terminate()
    return 0
  }
}
