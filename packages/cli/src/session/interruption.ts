import { setMaxListeners } from 'node:events'
import type { Defer } from '@stumper/runtime'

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
    firstAt ??= Date.now()
    controller.abort(new Interrupted(`stopped by ${name}`))
    if (Date.now() - firstAt > sameKeystrokeMs) process.kill(process.pid, 'SIGKILL')
  }
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, interrupt)
    defer(() => process.off(name, interrupt))
  }
  return controller
}
