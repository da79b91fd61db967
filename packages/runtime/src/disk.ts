import { statfs } from 'node:fs/promises'

/** Below the first, no new puzzle starts, and those in flight still have room to end. Work goes on above the second. */
export const diskRoom = { pauseBytes: 100 * 2 ** 20, resumeBytes: 150 * 2 ** 20 }

/** Infinite for a folder that is not there. */
export function freeBytes(folder: string): Promise<number> {
  return statfs(folder).then(
    ({ bavail, bsize }) => bavail * bsize,
    () => Number.POSITIVE_INFINITY,
  )
}

export function lackOfRoom(folder: string, free: number): string {
  return `The disk of ${folder} has ${Math.floor(free / 2 ** 20)} MiB free. Work goes on by itself once it has ${diskRoom.resumeBytes / 2 ** 20}.`
}
