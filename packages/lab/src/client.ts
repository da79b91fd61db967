import { messageOf, Unreachable } from '@stumper/shared'
import { request } from 'undici'
import { z } from 'zod'
import type { Start } from './runs/runs.ts'
import {
  type Cost,
  costSchema,
  type LabFacts,
  labFactsSchema,
  type NormalWindow,
  normalWindowSchema,
  type RunRequest,
  type RunState,
  runStateSchema,
} from './wire.ts'

const startSchema = z.union([
  z.object({ state: runStateSchema }),
  z.object({ refused: z.string() }),
  z.object({ busy: z.string() }),
])

export class LabClient {
  readonly #url: string

  constructor(url: string) {
    this.#url = url
  }

  facts(signal?: AbortSignal): Promise<LabFacts> {
    return this.#ask('GET', '', labFactsSchema, signal)
  }

  /** Waits, if it must, until a copy has had a whole window without a fault. */
  normalWindow(signal?: AbortSignal): Promise<NormalWindow> {
    return this.#ask('GET', '/normal-window', normalWindowSchema, signal)
  }

  /** Safe to repeat: a label that the lab knows is not started again. */
  start(label: string, run: RunRequest, signal?: AbortSignal): Promise<Start> {
    return this.#ask('PUT', `/runs/${label}`, startSchema, signal, run)
  }

  state(label: string, signal?: AbortSignal): Promise<RunState | null> {
    return this.#ask('GET', `/runs/${label}`, runStateSchema.nullable(), signal)
  }

  cancel(label: string, signal?: AbortSignal): Promise<RunState | null> {
    return this.#ask('DELETE', `/runs/${label}`, runStateSchema.nullable(), signal)
  }

  /** The calls that each leaf met. For tests and benchmarks alone: a verdict must come from the telemetry. */
  callsMet(label: string): Promise<number[]> {
    return this.#ask('GET', `/runs/${label}/calls-met`, z.array(z.number()))
  }

  cost(): Promise<Cost> {
    return this.#ask('GET', '/cost', costSchema)
  }

  async #ask<Reply>(
    method: 'GET' | 'PUT' | 'DELETE',
    path: string,
    schema: z.ZodType<Reply>,
    signal?: AbortSignal,
    json?: object,
  ): Promise<Reply> {
    const sent = json && { body: JSON.stringify(json), headers: { 'content-type': 'application/json' } }
    try {
      const { statusCode, body } = await request(this.#url + path, { method, signal, headersTimeout: 0, ...sent })
      if (statusCode !== 200) throw new Error(`${statusCode} ${(await body.text()).slice(0, 500)}`)
      return schema.parse(await body.json())
    } catch (error) {
      signal?.throwIfAborted()
      throw new Unreachable(`The lab at ${new URL(this.#url).host} does not answer: ${messageOf(error)}.`, {
        cause: error,
      })
    }
  }
}
