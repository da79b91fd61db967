import { execFileSync } from 'node:child_process'

export interface Process {
  pid: number
  parent: number
  command: string
}

/** A zombie has ended, though nobody may have collected it yet. */
function livingProcesses(): Process[] {
  const rows = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n')
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state?.startsWith('Z'))
    .map(([pid, parent, , ...words]) => ({ pid: Number(pid), parent: Number(parent), command: words.join(' ') }))
}

export function descendantsOf(pid: number | undefined, all = livingProcesses()): Process[] {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)])
}

export function stillAlive(processes: readonly Pick<Process, 'pid'>[]): Process[] {
  return livingProcesses().filter(({ pid }) => processes.some((one) => one.pid === pid))
}
