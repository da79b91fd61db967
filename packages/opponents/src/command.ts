import { type ChildProcess, spawn } from 'node:child_process'
import { codeOf, messageOf } from '@stumper/shared'

export interface Exit {
  output: string
  stderr: string
  error: string | null
  timedOut: boolean
}

const charactersKept = 1_000_000
/** A helper that left the process group may hold the pipes open for ever. */
const pipeGraceMs = 2000

/** Ends the group when its input closes, as it does if this process is killed. */
function watchOver(group: number): ChildProcess {
  const script = 'read _; kill -s KILL -- "-$0"'
  const watchdog = spawn('/bin/sh', ['-c', script, String(group)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env: {},
  })
  return watchdog.on('error', messageOf)
}

/** Never rejects. Of each output it keeps the end. */
export function runCommand(
  [program = '', ...args]: readonly string[],
  place: { cwd: string; env: Record<string, string | undefined> },
  input: string,
  { timeoutMs, signal }: { timeoutMs: number; signal?: AbortSignal },
): Promise<Exit> {
  return new Promise((resolve) => {
    const exit: Exit = { output: '', stderr: '', error: null, timedOut: false }
    // A process group of its own, so that whatever it starts ends with it.
    const child = spawn(program, args, { ...place, detached: true })
    const watchdog = child.pid ? watchOver(child.pid) : undefined
    const end = (): void => {
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL')
      } catch (error) {
        if (codeOf(error) !== 'ESRCH') child.kill('SIGKILL')
      }
    }
    const timer = setTimeout(() => {
      exit.timedOut = true
      exit.error = `it gave no answer within ${timeoutMs / 1000} s`
      end()
    }, timeoutMs)
    signal?.addEventListener('abort', end)
    if (signal?.aborted) end()
    for (const [name, stream] of [['output', child.stdout] as const, ['stderr', child.stderr] as const])
      stream.setEncoding('utf8').on('data', (text: string) => {
        exit[name] = (exit[name] + text).slice(-charactersKept)
      })
    // A command need not read its input.
    child.stdin.on('error', messageOf).end(input)
    child.on('error', (error) => {
      exit.error = `it could not start (${messageOf(error)})`
    })
    child.on('exit', (code, killedBy) => {
      clearTimeout(timer)
      if (code !== 0) exit.error ??= killedBy ? `it was ended by ${killedBy}` : `it exited with code ${code}`
      end()
      setTimeout(() => {
        child.stdout.destroy()
        child.stderr.destroy()
      }, pipeGraceMs).unref()
    })
    child.on('close', () => {
      watchdog?.kill()
      clearTimeout(timer)
      signal?.removeEventListener('abort', end)
      resolve(exit)
    })
  })
}
