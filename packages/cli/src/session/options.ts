import { backendSchema, campaignConfigSchema, maxKOuter, parseCapOverrides } from '@stumper/shared'
import { type Command, InvalidArgumentError, Option } from 'commander'

export interface StateOptions {
  stateDir?: string
  sandbox?: boolean
}

export interface ServerOptions extends StateOptions {
  server?: string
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

/** For a command that works on a state directory or on a deployed console. */
export function serverOptions(command: Command): Command {
  return stateOptions(command).option(
    '--server <url>',
    'a deployed console, whose token is read from STUMPER_CONSOLE_TOKEN (default: STUMPER_CONSOLE_URL)',
  )
}

export function backendOption(description = 'what injects the faults (default: aegis)'): Option {
  return new Option('--backend <name>', description).choices(backendSchema.options)
}

export function paceOptions(command: Command): Command {
  return command
    .option('--rounds <n>', "the campaign's total rounds (default: until stopped)", wholeNumber(1))
    .option('--k-outer <n>', 'puzzles in a round, and the most in flight (default: 4)', wholeNumber(1, maxKOuter))
    .option('--sleep <seconds>', 'the least time between two plans (default: 0)', seconds)
}

export function capOptions(command: Command): Command {
  const modes = campaignConfigSchema.shape.caps.unwrap().options
  return command
    .addOption(new Option('--caps <mode>', "share missing families' room (default), or pause").choices(modes))
    .option('--cap <family=percent,...>', 'family caps, as in network=40,pod=10', parseCapOverrides)
}

/** What `run` and `campaign start` both take. */
export function campaignOptions(command: Command): Command {
  const strategies = campaignConfigSchema.shape.strategy.unwrap().options
  return capOptions(paceOptions(command))
    .addOption(new Option('--strategy <name>', 'how faults are picked (default: learned)').choices(strategies))
    .option('--batches', 'try batches again on a platform that has refused them')
    .option('--no-batches', 'give every puzzle one leaf')
    .addOption(backendOption())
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

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value]
