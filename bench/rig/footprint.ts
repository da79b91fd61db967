import { pause } from '@stumper/runtime'
import { Replica } from './replica.ts'

const heapOnSignal = `process.on('SIGUSR2', () => { gc(); gc(); console.error('heap=' + process.memoryUsage().heapUsed) })`
/** Lets `heapMegabytes` ask a replica that was started with them. */
export const heapArgs = ['--expose-gc', '--import', `data:text/javascript,${encodeURIComponent(heapOnSignal)}`]

export async function heapMegabytes(replica: Replica): Promise<number> {
  replica.log = ''
  if (replica.pid) process.kill(replica.pid, 'SIGUSR2')
  while (!/heap=\d+\n/.test(replica.log)) await pause(50)
  return Number(/heap=(\d+)/.exec(replica.log)?.[1]) / 2 ** 20
}

/** Resolves once the console has written every file of `shop`. */
export async function filesWritten(consoleUrl: string | undefined): Promise<void> {
  const reply = await fetch(`${consoleUrl}/api/systems/shop/files`)
  const text = await reply.text()
  if (!reply.ok) throw new Error(`The console did not write its files: ${text}`)
}

/** From the start of the process until it is ready, and for the console until its files are up to date. */
export async function restartMs(service: string, env: Record<string, string>): Promise<number> {
  const startedAt = performance.now()
  const replica = new Replica(service, env)
  try {
    const url = await replica.ready
    if (!url) throw new Error(`The ${service} did not start: ${replica.log}`)
    if (service === 'console') await filesWritten(url)
    return performance.now() - startedAt
  } finally {
    await replica.stop('SIGKILL')
  }
}
