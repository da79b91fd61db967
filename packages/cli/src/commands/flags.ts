import { BadInput, parseSystemName, type Window } from '@stumper/shared'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { repeated, type ServerOptions, seconds, wholeNumber } from '../session/options.ts'

export interface ReplayFlags extends ServerOptions {
  rounds?: { from?: number; to?: number }
  rules?: string
  entrance?: string
  judge?: string
  dryRun?: boolean
  json?: boolean
}

export interface OpponentChoice {
  opponent?: string[]
  passEnv?: string[]
  allowPath?: string[]
  unconfined?: boolean
  timeout?: number
}

export interface OpponentFlags extends OpponentChoice {
  jobs: number
  json?: boolean
}

/** `7`, `3-9`, `12-` or `-5`. */
export function roundRange(text: string): { from?: number; to?: number } {
  const [, from, dash, to] = /^(\d{1,9})?\s*(-|\.\.)?\s*(\d{1,9})?$/.exec(text.trim()) ?? []
  if (!(from ?? to) || (!dash && to) || Number(from) > Number(to))
    throw new InvalidArgumentError('Give a round or a range, such as 7, 3-9 or 12-.')
  const numberOf = (digits?: string): number | undefined => (digits === undefined ? undefined : Number(digits))
  return { from: numberOf(from), to: numberOf(dash ? to : from) }
}

/** A time with no zone is in UTC, like every time in the state directory. */
export function instant(text: string): string {
  const [, day, time = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|[+-]\d\d:?\d\d)?$/i.exec(text.trim()) ?? []
  const at = new Date(`${day}T${time}${zone.toUpperCase()}`)
  // Date would read 30 February as a day in March.
  if (Number.isNaN(at.getTime()) || !new Date(`${day}T00:00Z`).toISOString().startsWith(day ?? ''))
    throw new InvalidArgumentError(
      'Give a time such as 2026-07-09, "2026-07-09 22:00" (UTC) or 2026-07-09T22:00+08:00.',
    )
  return at.toISOString()
}

/** `START..END`, each in epoch seconds or milliseconds, or as `instant` reads it. */
export function timeWindow(text: string): Window {
  const [start_ms = 0, end_ms = 0, extra] = text.split('..').map((time) => {
    if (!/^\s*\d+(\.\d+)?\s*$/.test(time)) return Date.parse(instant(time))
    return Math.round(Number(time) * (Number(time) < 1e11 ? 1000 : 1))
  })
  if (extra === undefined && start_ms < end_ms && end_ms < 9e12) return { start_ms, end_ms }
  throw new InvalidArgumentError(
    'Give a start and a later end, such as 1700000000..1700000060 or 2026-07-09T22:00Z..2026-07-09T22:05Z.',
  )
}

export const passEnvOption = (): Option =>
  new Option(
    '--pass-env <name>',
    "hand this variable to the opponents, such as a model's key or address; may be repeated",
  ).argParser(repeated)
export const allowPathOption = (): Option =>
  new Option('--allow-path <path>', 'let the opponents read this file or folder too; may be repeated').argParser(
    repeated,
  )
export const unconfinedOption = (): Option =>
  new Option('--unconfined', 'let the opponents reach all that you can, and mark their scores')

export function opponentOptions(command: Command): Command {
  return command
    .option(
      '--opponent <name=command>',
      'a command that solves a puzzle, "model:NAME" or "example"; may be repeated',
      repeated,
    )
    .addOption(passEnvOption())
    .addOption(allowPathOption())
    .addOption(unconfinedOption())
    .option('--timeout <seconds>', 'how long a command may take over one puzzle (default: 600)', seconds)
    .option('--jobs <n>', 'puzzles worked on at once', wholeNumber(1, 64), 1)
}

/** The settings that these flags stand for. A flag wins over its variable. */
export function opponentEnv({
  opponent,
  passEnv,
  allowPath,
  unconfined,
  timeout,
}: OpponentChoice): Record<string, string> {
  return {
    ...(opponent && { STUMPER_OPPONENTS: opponent.join('\n') }),
    ...(passEnv && { STUMPER_OPPONENT_ENV: passEnv.join(',') }),
    ...(allowPath && { STUMPER_OPPONENT_PATHS: allowPath.join(',') }),
    ...(unconfined && { STUMPER_OPPONENT_UNCONFINED: '1' }),
    ...(timeout !== undefined && { STUMPER_OPPONENT_TIMEOUT_S: String(timeout) }),
  }
}

/** A fault as aegis's flat spec, from JSON or from `NetworkDelay app=cart latency=300`. */
export function faultSpecs(text: string, earlier: unknown[] = []): unknown[] {
  if (text.trimStart().startsWith('{')) {
    try {
      return [...earlier, JSON.parse(text)]
    } catch (cause) {
      throw new BadInput('The fault starts like JSON, and is not valid JSON.', { cause })
    }
  }
  const words = text.trim().split(/\s+/)
  const fields = words.map((word, place) => {
    const [, name, value] = /^(\w+)=(.*)$/.exec(word) ?? []
    if (name === undefined && place > 0)
      throw new BadInput(`Cannot read ${JSON.stringify(word)} in the fault. Write a type, and then field=value.`)
    return [name === 'service' ? 'app' : name === 'type' || name === undefined ? 'chaos_type' : name, value ?? word]
  })
  return [...earlier, Object.fromEntries(fields)]
}

export function systemCommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .argument('<system>', 'the system, such as ts', parseSystemName)
    .option('--json', 'write JSON lines')
}
