import type { PuzzleRef } from '@stumper/shared'
import { type DestinationStream, type Logger, pino } from 'pino'
import { redactorOf } from './secrets.ts'
import type { Environment } from './settings.ts'

export type { Logger }

/** JSON lines on standard error, which leaves standard output to results. */
export function createLogger(service: string, level: string, env: Environment, to?: DestinationStream): Logger {
  return pino(
    {
      level,
      base: { service, pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: redactorOf(env) },
    },
    to ?? process.stderr,
  )
}

export function puzzleLogger(logger: Logger, { system, campaign, puzzle }: PuzzleRef): Logger {
  return logger.child({ system, campaign, puzzle })
}
