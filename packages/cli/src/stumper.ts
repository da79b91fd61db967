#!/usr/bin/env node
import { codeOf, exitCodes, messageOf, StumperError } from '@stumper/shared'
import { CommanderError } from 'commander'
import { createProgram } from './program.ts'

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? exitCodes.done : exitCodes.badInput
  const detail = process.env.STUMPER_LOG_LEVEL === 'debug' && error instanceof Error ? error.stack : undefined
  process.stderr.write(`error: ${detail ?? messageOf(error).replace(/\s*\n\s*/g, ' ')}\n`)
  return error instanceof StumperError ? error.exitCode : exitCodes.checkFailed
}

// A reader such as `head` may leave early. The command still has to finish and clean up.
for (const stream of [process.stdout, process.stderr])
  stream.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE') throw error
  })

try {
  await createProgram().parseAsync()
} catch (error) {
  process.exitCode = report(error)
  // The NATS client leaves its socket open when a server that is no NATS lets it time out.
  setTimeout(() => process.exit(), 2000).unref()
}
