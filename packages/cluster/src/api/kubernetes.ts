import type { IncomingMessage } from 'node:http'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { retry, ServerClock, waitMs, withTimeout } from '@stumper/runtime'
import { exitCodes, messageOf, parseJson, StumperError, Unreachable } from '@stumper/shared'
import { z } from 'zod'
import type { KubernetesSettings } from '../settings.ts'
import { type Connection, type KubeRequest, openConnection } from './connection.ts'
import {
  type Collection,
  type KubeObject,
  kubeObjectSchema,
  listSchema,
  pathOf,
  type WatchEvent,
  watchEventSchema,
} from './objects.ts'

/** The API server itself said no, and would say so again. */
export class KubernetesRefused extends StumperError {
  readonly status: number

  constructor(status: number, reason: string) {
    super(`Kubernetes answered ${status}: ${reason}`, exitCodes.badInput)
    this.status = status
  }
}

export function isRefusal(error: unknown, ...statuses: number[]): error is KubernetesRefused {
  return error instanceof KubernetesRefused && (statuses.length === 0 || statuses.includes(error.status))
}

/** Undefined in place of a refusal with one of these statuses. */
export async function unlessRefused<Value>(work: Promise<Value>, ...statuses: number[]): Promise<Value | undefined> {
  try {
    return await work
  } catch (error) {
    if (isRefusal(error, ...statuses)) return undefined
    throw error
  }
}

export interface CallOptions {
  signal?: AbortSignal
}

export interface Selection extends CallOptions {
  labelSelector?: string
  fieldSelector?: string
}

const statusSchema = z.object({ message: z.string() })

export class Kubernetes {
  readonly #connection: Connection
  readonly #timeoutMs: number
  readonly #clock = new ServerClock()

  constructor(connection: Connection, timeoutMs: number) {
    this.#connection = connection
    this.#timeoutMs = timeoutMs
  }

  get server(): string {
    return this.#connection.server
  }

  /** The cluster's time, which its telemetry and other replicas share. */
  nowMs(): number {
    return this.#clock.nowMs()
  }

  async #open(call: KubeRequest, signal?: AbortSignal): Promise<IncomingMessage> {
    const askedMs = performance.now()
    const response = await this.#connection.open(call, signal)
    this.#clock.note(response.headers.date, askedMs)
    const status = response.statusCode ?? 0
    if (status < 300) return response
    const body = await text(response)
    const reason = statusSchema.safeParse(parseJson(body)).data?.message ?? body.trim().slice(0, 200)
    throw status >= 500 || status === 429 ? new Error(`${status} ${reason}`) : new KubernetesRefused(status, reason)
  }

  /** Retries writes too: every object has a name, so a repeated create ends in 409 and never in a second object. */
  async request(call: KubeRequest, signal?: AbortSignal): Promise<unknown> {
    const limit = { ms: this.#timeoutMs, message: `no reply in ${this.#timeoutMs / 1000} s`, signal }
    const once = (): Promise<unknown> =>
      withTimeout(limit, async (limited) => JSON.parse(await text(await this.#open(call, limited))))
    try {
      return await retry(
        { retries: 2, firstMs: 200, ceilingMs: 2000, signal, when: (error) => !isRefusal(error) },
        once,
      )
    } catch (error) {
      signal?.throwIfAborted()
      throw isRefusal(error)
        ? error
        : new Unreachable(`Kubernetes at ${this.server} is unreachable: ${messageOf(error)}`)
    }
  }

  /** The objects, and the version from which a watch misses nothing. */
  async snapshot(at: Collection, selection: Selection = {}): Promise<{ items: KubeObject[]; version: string }> {
    const { signal, labelSelector, fieldSelector } = selection
    const call: KubeRequest = { method: 'GET', path: pathOf(at), query: { labelSelector, fieldSelector } }
    const { items, metadata } = listSchema.parse(await this.request(call, signal))
    return { items, version: metadata.resourceVersion }
  }

  async list(at: Collection, selection: Selection = {}): Promise<KubeObject[]> {
    return (await this.snapshot(at, selection)).items
  }

  async get(at: Collection, name: string, { signal }: CallOptions = {}): Promise<KubeObject | undefined> {
    const found = await unlessRefused(this.request({ method: 'GET', path: pathOf(at, name) }, signal), 404)
    return found === undefined ? undefined : kubeObjectSchema.parse(found)
  }

  /** Strict, because the server would otherwise drop a misspelt field and inject something else. */
  async create(at: Collection, body: object, options: CallOptions & { dryRun?: boolean } = {}): Promise<KubeObject> {
    const query = { fieldValidation: 'Strict', dryRun: options.dryRun ? 'All' : undefined }
    return kubeObjectSchema.parse(await this.request({ method: 'POST', path: pathOf(at), query, body }, options.signal))
  }

  /** A JSON merge patch. With `metadata.resourceVersion` in it, a concurrent change makes it fail with 409. */
  async patch(at: Collection, name: string, body: object, { signal }: CallOptions = {}): Promise<KubeObject> {
    const call: KubeRequest = { method: 'PATCH', path: pathOf(at, name), query: { fieldValidation: 'Strict' }, body }
    return kubeObjectSchema.parse(await this.request(call, signal))
  }

  /** False when there was no such object. One with finalizers stays until they are cleared. */
  async remove(at: Collection, name: string, { signal }: CallOptions = {}): Promise<boolean> {
    return (await unlessRefused(this.request({ method: 'DELETE', path: pathOf(at, name) }, signal), 404)) !== undefined
  }

  async removeAll(at: Collection, selection: Selection): Promise<void> {
    for (const { metadata } of await this.list(at, selection)) await this.remove(at, metadata.name, selection)
  }

  /** Changes after `version`, until the server ends the stream. It has no time limit: abort it. */
  async *watch(at: Collection, version: string, selection: Selection): AsyncGenerator<WatchEvent> {
    const query = { watch: 'true', resourceVersion: version, labelSelector: selection.labelSelector }
    const response = await this.#open({ method: 'GET', path: pathOf(at), query }, selection.signal)
    try {
      for await (const line of createInterface({ input: response })) {
        const event = watchEventSchema.parse(JSON.parse(line))
        if (event.type === 'ERROR') return
        yield event
      }
    } finally {
      response.destroy()
    }
  }
}

export async function connectKubernetes(settings: KubernetesSettings): Promise<Kubernetes> {
  return new Kubernetes(await openConnection(settings), waitMs(settings, 'kubeTimeout'))
}
