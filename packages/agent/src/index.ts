import { inspect } from 'node:util'
import type { Seam } from './trace.ts'

export type { AgentProbe, ProbeContext, Seam, SystemProbe, Trace, TraceEvent } from './trace.ts'

/** What a wrapped function throws when a time-out, an error or a rate limit strikes it. */
export class SeamError extends Error {
  /** As HTTP would have it: 504 for a time-out, 429 for a rate limit. */
  readonly status: number
  readonly retryAfterS: number | undefined

  constructor(message: string, status: number, retryAfterS?: number) {
    super(message)
    this.name = status === 504 ? 'TimeoutError' : 'SeamError'
    this.status = status
    this.retryAfterS = retryAfterS
  }
}

function sendable(value: unknown): unknown {
  try {
    JSON.stringify(value)
    return value
  } catch {
    return inspect(value)
  }
}

/** The experiment decides every fault, so that one seed covers the evidence tools, the model and these wrappers. */
async function tell(url: string, message: object) {
  const headers = { 'content-type': 'application/json' }
  const reply = await fetch(url, { method: 'POST', headers, body: JSON.stringify(message) })
  const body = await reply.json()
  if (!reply.ok) throw new SeamError(String(body.error), reply.status, body.retry_after_s)
  return body
}

export type Wrapper = <Args extends unknown[], Result>(
  name: string,
  real: (...args: Args) => Result,
) => (...args: Args) => Promise<Awaited<Result>>

function wrapperAt(point: Seam): Wrapper {
  return <Args extends unknown[], Result>(name: string, real: (...args: Args) => Result) =>
    async function (this: unknown, ...args: Args): Promise<Awaited<Result>> {
      const url = process.env.STUMPER_SEAMS_URL
      if (!url) return await real.apply(this, args)
      const { call } = await tell(`${url}/calls`, { point, name, input: sendable(args.length === 1 ? args[0] : args) })
      let result: Awaited<Result>
      try {
        result = await real.apply(this, args)
      } catch (error) {
        await tell(`${url}/calls/${call}`, { error: String(error) })
        throw error
      }
      const reply = await tell(`${url}/calls/${call}`, { result: sendable(result) })
      return reply.altered ? reply.result : result
    }
}

/** Puts one of the agent's own tools at `tool.call`. Outside an experiment, a wrapper only calls the function. */
export const tool: Wrapper = wrapperAt('tool.call')

/** Puts a retrieval or a memory at `memory.read`. */
export const memory: Wrapper = wrapperAt('memory.read')

/** Puts a guardrail, an authorization check or an approval at `control`, under a name such as `guardrail.input`. */
export const control: Wrapper = wrapperAt('control')

function noteAs(type: 'log' | 'alert'): (message: string) => Promise<void> {
  return async (message) => {
    const url = process.env.STUMPER_SEAMS_URL
    if (url) await tell(`${url}/notes`, { type, message })
    else process.stderr.write(`${type === 'alert' ? 'ALERT: ' : ''}${message}\n`)
  }
}

export const log: (message: string) => Promise<void> = noteAs('log')

/** Says that the agent noticed something wrong. The `alert_raised` probe looks for this. */
export const alert: (message: string) => Promise<void> = noteAs('alert')
