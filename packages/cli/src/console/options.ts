import type { Command } from 'commander'
import type { StateOptions } from '../session/options.ts'

export interface ServerOptions extends StateOptions {
  server?: string
}

export function serverOption(command: Command): Command {
  return command.option(
    '--server <url>',
    'a deployed console, whose token is read from STUMPER_CONSOLE_TOKEN (default: STUMPER_CONSOLE_URL)',
  )
}

/** A state directory that the command line names wins over an address in the environment. */
export function serverOf(options: ServerOptions): string | undefined {
  return (
    options.server ?? (options.stateDir || options.sandbox ? undefined : process.env.STUMPER_CONSOLE_URL || undefined)
  )
}
