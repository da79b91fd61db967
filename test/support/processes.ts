import { spawnSync } from 'node:child_process'

/** A zombie has ended, though nobody may have collected it yet. */
export function isRunning(pid: number): boolean {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim())
}
