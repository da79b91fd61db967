import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { parseSystemName } from '@stumper/shared'
import { type Command, InvalidArgumentError, Option } from 'commander'

export interface StateOptions {
  stateDir?: string
  sandbox?: boolean
}

export interface PlatformOptions {
  catalog?: string
  observed?: string
  seed?: number
  systemFile?: string
}

export function stateOptions(command: Command): Command {
  return command
    .option('--state-dir <dir>', 'parent of the <system> folder (default: ~/.aegisctl/injection-author)')
    .option('--sandbox', 'use the simulated platform, with ./.stumper as the default state directory')
}

export function platformOptions(command: Command): Command {
  return command
    .option('--catalog <dir>', "a real system's point manifests, for the sandbox to simulate")
    .option('--observed <file>', "that system's observed call graph")
    .option('--seed <n>', 'the seed of every random choice (default: 1)', wholeNumber(0))
}

export function systemFileOption(): Option {
  return new Option(
    '--system-file <file>',
    'your own application, for the lab to run; implies --backend local',
  ).implies({
    backend: 'local',
  })
}

/** Parses a flag's value. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text)
    const range = max === Number.MAX_SAFE_INTEGER ? `${min} or more` : `from ${min} to ${max}`
    throw new InvalidArgumentError(`Give a whole number, ${range}.`)
  }
}

export function seconds(text: string): number {
  if (/^\d{1,7}(\.\d+)?$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Give a number of seconds.')
}

/** `stumper sandbox` sets STUMPER_SIMULATED among the variables that it prints. */
export function isSimulated(options: StateOptions): boolean {
  return options.sandbox === true || process.env.STUMPER_SIMULATED === '1'
}

/** Simulated rounds get a default of their own, so that they never mix with real ones. */
export function stateFolder(system: string, options: StateOptions): string {
  const fallback = isSimulated(options) ? '.stumper' : join(homedir(), '.aegisctl', 'injection-author')
  const given = options.stateDir ?? process.env.STUMPER_STATE_DIR
  return resolve(given?.replace(/^~(?=\/|$)/, homedir()) || fallback, parseSystemName(system))
}
