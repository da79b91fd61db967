import { type Environment, spawnGroup } from '@stumper/runtime'
import { compareMeasured, type ProbeOfType } from '@stumper/shared'
import { type Check, maxOutputBytes } from './check.ts'
import { type OwnProbeSettings, requireCommand } from './settings.ts'

/** The applier's own credentials are none of a command's business. */
const ownVariable = /^(AEGIS|NATS|CLICKHOUSE|STUMPER(?!_PROBE))_/

async function outputOf(
  { command, cwd }: ProbeOfType<'command'>,
  env: Environment,
  signal: AbortSignal,
): Promise<string> {
  const group = spawnGroup(['/bin/sh', '-c', command], { cwd, env })
  signal.addEventListener('abort', () => group.kill())
  group.stdin.end()
  let [stdout, stderr] = ['', '']
  group.stdout.setEncoding('utf8').on('data', (text: string) => {
    stdout += text
    if (stdout.length > maxOutputBytes) group.kill()
  })
  group.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-200)
  })
  const { code, signal: killedBy } = await group.ended
  if (stdout.length > maxOutputBytes) throw new Error(`the command printed more than ${maxOutputBytes} bytes`)
  if (code !== 0) throw new Error(`the command ended with ${killedBy ?? `exit code ${code}`} ${stderr}`.trim())
  return stdout.trim()
}

export function commandCheck(settings: OwnProbeSettings, env: Environment): Check<ProbeOfType<'command'>> {
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !ownVariable.test(name)))
  return async (probe, { puzzle, namespace, phase, signal }) => {
    requireCommand(settings, probe)
    const own = { STUMPER_SYSTEM: puzzle.system, STUMPER_NAMESPACE: namespace ?? '', STUMPER_PHASE: phase }
    return compareMeasured('the output', await outputOf(probe, { ...inherited, ...own }, signal), probe.comparator)
  }
}
