import { createInterface } from 'node:readline'
import { spawnGroup } from '@stumper/runtime'
import { Unreachable } from '@stumper/shared'

export interface ServerProcess {
  /** The groups of the line that showed it ready. */
  ready: RegExpExecArray
  pid: number
  exited: Promise<unknown>
  /** With SIGTERM, unless another signal is given. */
  stop(signal?: NodeJS.Signals): Promise<void>
}

const stopMs = 5000

/** Starts a server that never outlives this process, and waits until it logs `readyLine`. */
export async function startServerProcess(
  program: string,
  args: string[],
  readyLine: RegExp,
  { onLine, cwd }: { onLine?: (line: string) => void; cwd?: string } = {},
): Promise<ServerProcess> {
  const { pid, stdout, stderr, ended, kill } = spawnGroup([program, ...args], { graceful: true, cwd })
  const ready = await new Promise<RegExpExecArray>((resolve, reject) => {
    let last = ''
    for (const input of [stdout, stderr])
      createInterface({ input }).on('line', (line) => {
        if (!/Exiting|Shutdown|Terminated/.test(line)) last = line
        onLine?.(line)
        const match = readyLine.exec(line)
        if (match) resolve(match)
      })
    void ended.then(() => reject(new Unreachable(`${program} did not start: ${last}`)))
  })
  const stop = async (signal: NodeJS.Signals = 'SIGTERM'): Promise<void> => {
    kill(signal)
    const impatience = setTimeout(kill, stopMs)
    await ended
    clearTimeout(impatience)
  }
  return { ready, pid, exited: ended, stop }
}
