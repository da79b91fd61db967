import { setMaxListeners } from 'node:events'
import type { Defer } from '@stumper/runtime'
import { say } from './terminal.ts'

export class Interrupted extends Error {}

/** The shell's code for a command that Ctrl-C ended. */
export const interruptedCode = 130

/** npm passes on a Ctrl-C that the terminal has already delivered, so a repeat this soon is the same one. */
const sameKeystrokeMs = 1000

/** Aborts on SIGINT, SIGTERM or SIGHUP. A second signal ends the process at once; its children follow by themselves. */
export function watchInterruption(defer: Defer): AbortController {
  const controller = new AbortController()
  setMaxListeners(0, controller.signal)
  let firstAt: number | undefined
  const interrupt = (name: NodeJS.Signals): void => {
    firstAt ??= performance.now()
    controller.abort(new Interrupted(`stopped by ${name}`))
    if (performance.now() - firstAt > sameKeystrokeMs) process.kill(process.pid, 'SIGKILL')
  }
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, interrupt)
    defer(() => process.off(name, interrupt))
  }
  return controller
}

/** The servers that are left then take up to five seconds more to go. */
const longestStopMs = 24_000

/** A stop that hangs, as on a log that cannot be written, is cut off. That is as safe as a crash. */
export function endSoonAfter(signal: AbortSignal, defer: Defer): void {
  let timer: NodeJS.Timeout | undefined
  const giveUp = (): void => {
    say('The stop could not be recorded in time. The same command goes on from what the log holds.')
    process.kill(process.pid, 'SIGKILL')
  }
  const start = (): void => {
    timer = setTimeout(giveUp, longestStopMs)
  }
  signal.addEventListener('abort', start)
  defer(() => {
    signal.removeEventListener('abort', start)
    clearTimeout(timer)
  })
}
