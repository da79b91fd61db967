import { BadInput, messageOf } from '@stumper/shared'
import { split } from 'shlex'
import { type ProcessGroup, spawnGroup } from './process-group.ts'
import type { Environment } from './settings.ts'

export interface Exit {
  output: string
  stderr: string
  error: string | null
  timedOut: boolean
}

const charactersKept = 1_000_000

/** Splits a command line into words as a shell would. No shell runs it, so nothing in it is expanded. */
export function splitCommand(text: string): string[] {
  const operator = /(?<=^|\s)(\|\|?|&&|;|[<>]>?)(?=\s|$)/.exec(text.replace(/"[^"]*"|'[^']*'/g, '_'))?.[0]
  if (operator) throw new BadInput(`No shell reads the command, so ${operator} has no meaning. Put it in a script.`)
  try {
    return split(text)
  } catch (cause) {
    throw new BadInput('The command has a quote that is never closed, or ends in a backslash.', { cause })
  }
}

/** Runs a command in a process group of its own, and keeps the end of each output. A failure is in `error`. */
export async function runCommand(
  argv: readonly string[],
  place: { cwd: string; env: Environment },
  input: string,
  { timeoutMs, signal }: { timeoutMs: number; signal?: AbortSignal },
): Promise<Exit> {
  const exit: Exit = { output: '', stderr: '', error: null, timedOut: false }
  let child: ProcessGroup
  try {
    child = spawnGroup(argv, place)
  } catch (error) {
    return { ...exit, error: `it could not start (${messageOf(error)})` }
  }
  const kill = (): void => child.kill()
  const timer = setTimeout(() => {
    exit.timedOut = true
    kill()
  }, timeoutMs)
  signal?.addEventListener('abort', kill)
  if (signal?.aborted) kill()
  for (const [name, stream] of [['output', child.stdout] as const, ['stderr', child.stderr] as const])
    stream.setEncoding('utf8').on('data', (text: string) => {
      exit[name] = (exit[name] + text).slice(-charactersKept)
    })
  child.stdin.end(input)
  const { code, signal: killedBy } = await child.ended
  clearTimeout(timer)
  signal?.removeEventListener('abort', kill)
  if (code === 0) return { ...exit, timedOut: false }
  if (exit.timedOut) return { ...exit, error: `it gave no answer within ${timeoutMs / 1000} s` }
  if (code === 126 || code === 127) return { ...exit, error: `it could not start (exit code ${code})` }
  return { ...exit, error: killedBy ? `it was ended by ${killedBy}` : `it exited with code ${code}` }
}
