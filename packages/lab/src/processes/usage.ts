import { readFileSync } from 'node:fs'
import { codeOf } from '@stumper/shared'

export interface Usage {
  /** CPU time so far. */
  cpuMs: number
  memoryBytes: number
  /** Time so far that its main thread was ready to run and had no core. */
  waitMs: number
}

/** Linux reports CPU time in hundredths of a second on every architecture. */
const msPerTick = 10

function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1')
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return ''
    throw error
  }
}

/** Undefined once the process has gone, and on a system without /proc. */
export function usageOf(pid: number): Usage | undefined {
  const stat = readProc(pid, 'stat')
  if (!stat) return undefined
  // The program's name comes second, in brackets, and may hold anything.
  const [user = 0, system = 0] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 13)
    .map(Number)
  return {
    cpuMs: (user + system) * msPerTick,
    memoryBytes: 1024 * Number(/VmRSS:\s*(\d+)/.exec(readProc(pid, 'status'))?.[1] ?? 0),
    waitMs: Number(readProc(pid, 'schedstat').split(' ')[1] ?? 0) / 1e6,
  }
}

export function sumOfUsage(usages: readonly (Usage | undefined)[]): Usage {
  const total = (field: keyof Usage): number => usages.reduce((sum, usage) => sum + (usage?.[field] ?? 0), 0)
  return { cpuMs: total('cpuMs'), memoryBytes: total('memoryBytes'), waitMs: total('waitMs') }
}

/** With its descendants, as a service may be started by a script or a build tool. */
export function usageOfTree(pid: number): Usage | undefined {
  const own = usageOf(pid)
  const children = readProc(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number)
  return own && sumOfUsage([own, ...children.map(usageOfTree)])
}
