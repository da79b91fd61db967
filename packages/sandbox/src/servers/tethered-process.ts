import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { codeOf, Unreachable } from '@stumper/shared'

export interface TetheredProcess {
  /** The groups of the line that showed it ready. */
  ready: RegExpExecArray
  pid: number
  exited: Promise<unknown>
  stop(signal?: NodeJS.Signals): Promise<void>
}

/** Runs the program, prints its pid, and ends it when standard input closes, as it does even if we are killed. */
const tether = `exec 3<&0
"$@" </dev/null >&2 3<&- & child=$!
echo $child
(read _ <&3; kill $child) >/dev/null 2>&1 & watcher=$!
wait $child; kill $watcher 2>/dev/null`

/** Starts a server that never outlives this process. It has its own process group, so Ctrl-C leaves the order of stops to us. */
export async function startTethered(program: string, args: string[], readyLine: RegExp): Promise<TetheredProcess> {
  const shell = spawn('/bin/sh', ['-c', tether, 'sh', program, ...args], { detached: true })
  const exited = once(shell, 'close')
  const [pidText] = await once(shell.stdout, 'data')
  const pid = Number(String(pidText))
  const ready = await new Promise<RegExpExecArray>((resolve, reject) => {
    let last = ''
    createInterface({ input: shell.stderr }).on('line', (line) => {
      if (!/Exiting|Shutdown|Terminated/.test(line)) last = line
      const match = readyLine.exec(line)
      if (match) resolve(match)
    })
    exited.then(() => reject(new Unreachable(`${program} did not start: ${last}`)), reject)
  })
  const stop = async (signal: NodeJS.Signals = 'SIGTERM'): Promise<void> => {
    try {
      if (shell.exitCode === null && shell.signalCode === null) process.kill(pid, signal)
    } catch (error) {
      if (codeOf(error) !== 'ESRCH') throw error
    }
    await exited
  }
  return { ready, pid, exited, stop }
}
