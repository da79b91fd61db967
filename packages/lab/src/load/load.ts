import { pause } from '@stumper/runtime'
import { codeOf, durationMs, messageOf, type Random, type Window } from '@stumper/shared'
import { Pool } from 'undici'
import type { System } from '../system/format.ts'
import { type PlannedRequest, plannedRequests } from './requests.ts'

export interface SentRequest {
  /** In epoch milliseconds. */
  atMs: number
  /** The method and the path as the system file has them. */
  name: string
  /** Undefined while it is under way. */
  tookMs?: number
  /** A status from 400 up, or why there was none. */
  failure?: string
  ended: Promise<void>
}

/** After a longer stall, the requests that fell due are not made up for. */
const catchUpMs = 1000

/** Sends the users' requests to one copy's entrance. It adds no trace context, so the entrance's spans are the roots. */
export class Load {
  sent = 0
  readonly #load: System['load']
  readonly #pool: Pool
  readonly #keptMs: number
  readonly #stopping = new AbortController()
  readonly #recent: SentRequest[] = []

  constructor(load: System['load'], port: number, keptMs: number) {
    this.#load = load
    this.#keptMs = keptMs
    this.#pool = new Pool(`http://127.0.0.1:${port}`)
  }

  async run(random: Random): Promise<void> {
    const { signal } = this.#stopping
    let dueMs = performance.now()
    for (const planned of plannedRequests(this.#load, random)) {
      dueMs = Math.max(dueMs, performance.now() - catchUpMs) + planned.afterMs
      if (dueMs > performance.now()) await pause(dueMs - performance.now(), signal)
      if (signal.aborted) return
      this.#send(planned)
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    await this.#pool.destroy()
  }

  /** The requests that started in the window, if it is recent enough to be kept. */
  within({ start_ms, end_ms }: Window): SentRequest[] {
    return this.#recent.filter(({ atMs }) => atMs >= start_ms && atMs < end_ms)
  }

  #send({ template: { method, path: pattern }, path, headers, body }: PlannedRequest): void {
    const startedMs = performance.now()
    const exchange = async (): Promise<string | undefined> => {
      const signal = AbortSignal.timeout(durationMs(this.#load.timeout))
      const reply = await this.#pool.request({ method, path, headers, body, signal })
      for await (const _chunk of reply.body);
      return reply.statusCode >= 400 ? String(reply.statusCode) : undefined
    }
    const request: SentRequest = {
      atMs: Date.now(),
      name: `${method} ${pattern}`,
      ended: exchange()
        .catch((error) => (typeof codeOf(error) === 'string' ? String(codeOf(error)) : messageOf(error)))
        .then((failure) => void Object.assign(request, { failure, tookMs: performance.now() - startedMs })),
    }
    this.sent++
    this.#recent.push(request)
    while ((this.#recent[0]?.atMs ?? request.atMs) < request.atMs - this.#keptMs) this.#recent.shift()
  }
}
