import { writeFile } from 'node:fs/promises'
import { codeOf } from '@stumper/shared'
import pRetry from 'p-retry'

/** Linux lets an ordinary user change one session's share in a tenth of a second, and answers EAGAIN otherwise. */
function setSessionNice(pid: number, nice: number): Promise<unknown> {
  return pRetry(() => writeFile(`/proc/${pid}/autogroup`, String(nice)), {
    minTimeout: 110,
    factor: 1,
    shouldRetry: (error) => codeOf(error) === 'EAGAIN',
  }).catch(() => 'the process has ended, or this system schedules no sessions')
}

/**
 * Lets a service run only on cores that nobody else wants, which keeps its stress from the others as a CPU limit
 * would. Gives the function that undoes it.
 */
export async function yieldCores(pid: number | undefined): Promise<() => Promise<unknown>> {
  if (pid) await setSessionNice(pid, 19)
  return async () => pid && setSessionNice(pid, 0)
}
