import { spawn } from 'node:child_process'
import type { Environment } from '@stumper/runtime'
import { codeOf, compareMeasured, type ProbeOfType } from '@stumper/shared'
import { type Check, maxOutputBytes } from './check.ts'
import { type OwnProbeSettings, requireCommand } from './settings.ts'

/** The applier's own credentials are none of a command's business. */
const ownVariable = /^(AEGIS|NATS|CLICKHOUSE|STUMPER(?!_PROBE))_/

function outputOf(probe: ProbeOfType<'command'>, env: Environment, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    const { command, cwd } = probe
    // A process group of its own lets a time-out end the shell's children too.
    const child = spawn(command, { shell: true, cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] })
    const end = (problem?: unknown): void => {
      signal.removeEventListener('abort', abort)
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL')
      } catch (error) {
        if (codeOf(error) !== 'ESRCH') reject(error)
      }
      if (problem) reject(problem)
    }
    const abort = (): void => end(signal.reason)
    signal.addEventListener('abort', abort)
    let stdout = ''
    let stderr = ''
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      stdout += text
      if (stdout.length > maxOutputBytes) end(new Error(`the command printed more than ${maxOutputBytes} bytes`))
    })
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-200)
    })
    child.on('error', end)
    child.on('exit', () => end())
    child.on('close', (code, killedBy) => {
      if (code === 0) resolve(stdout.trim())
      else reject(new Error(`the command ended with ${killedBy ?? `exit code ${code}`} ${stderr}`.trim()))
    })
  })
}

export function commandCheck(settings: OwnProbeSettings, env: Environment): Check<ProbeOfType<'command'>> {
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !ownVariable.test(name)))
  return async (probe, { puzzle, namespace, phase, signal }) => {
    requireCommand(settings, probe)
    const own = { STUMPER_SYSTEM: puzzle.system, STUMPER_NAMESPACE: namespace ?? '', STUMPER_PHASE: phase }
    return compareMeasured('the output', await outputOf(probe, { ...inherited, ...own }, signal), probe.comparator)
  }
}
