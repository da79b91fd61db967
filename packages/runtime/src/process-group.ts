import { spawn } from 'node:child_process'
import { Duplex, type Readable, type Writable } from 'node:stream'
import { codeOf } from '@stumper/shared'
import type { Environment } from './settings.ts'

export interface ProcessGroup {
  /** Of the program, and of its group. */
  pid: number
  stdin: Writable
  stdout: Readable
  stderr: Readable
  /** A two-way pipe, which the program has as descriptor 4. */
  channel: Duplex
  /** Resolves once the program has ended, the rest of its group is killed, and its output has been read. */
  ended: Promise<{ code: number | null; signal: NodeJS.Signals | null }>
  /** SIGKILL goes to the whole group, and any other signal to the program alone. */
  kill(signal?: NodeJS.Signals): void
}

/** A watcher sends the group the signal `$1` when descriptor 3 closes, which the kernel sees to even if we die by SIGKILL. */
const tether = `(trap '' TERM; read _ <&3; kill -s "$1" 0; n=0; while [ $((n += 1)) -le 25 ] && kill -0 $$; do sleep 0.2; done; kill -s KILL 0) <&- >&- 2>&- 4>&- & shift; exec "$@" 3<&-`
/** A descendant that left the group may hold the output open. */
const drainMs = 1000

/**
 * Starts a program, with no shell expansion, in a session of its own. Neither it nor its children outlive this process,
 * and Ctrl-C reaches only us. A program that cannot be found ends with code 127. If we die, a `graceful` group gets
 * SIGTERM five seconds before SIGKILL, so that a server can close its files.
 */
export function spawnGroup(
  argv: readonly string[],
  { graceful, ...options }: { cwd?: string; env?: Environment; graceful?: boolean } = {},
): ProcessGroup {
  const child = spawn('/bin/sh', ['-c', tether, 'sh', graceful ? 'TERM' : 'KILL', ...argv], {
    ...options,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe', 'pipe'],
  })
  child.on('error', () => 'a failed start leaves no pid, and is thrown below')
  const { pid, stdin, stdout, stderr } = child
  const channel = child.stdio[4]
  if (pid === undefined || !(channel instanceof Duplex))
    throw new Error(`${argv[0]} cannot be started in ${options.cwd ?? process.cwd()}.`)
  for (const pipe of child.stdio) pipe?.on('error', () => 'the program has gone, which `ended` reports')
  let running = true
  const kill = (signal: NodeJS.Signals = 'SIGKILL'): void => {
    try {
      if (running) process.kill(signal === 'SIGKILL' ? -pid : pid, signal)
    } catch (error) {
      if (codeOf(error) !== 'ESRCH') throw error
    }
  }
  child.once('exit', () => {
    kill()
    running = false
    setTimeout(() => child.stdio.map((pipe) => pipe?.destroy()), drainMs).unref()
  })
  const ended: ProcessGroup['ended'] = new Promise((resolve) =>
    child.once('close', (code, signal) => resolve({ code, signal })),
  )
  return { pid, stdin, stdout, stderr, channel, ended, kill }
}
