import { pause, retry, waitMs } from '@stumper/runtime'
import { BadInput, messageOf, nullableList } from '@stumper/shared'
import { z } from 'zod'
import { AegisAnswered, isTransient, NoReply, ProxyAnswered } from './errors.ts'
import type { AegisSettings } from './settings.ts'
import { SignIn } from './sign-in/index.ts'
import { adviceOnRefusal } from './sign-in/refusal.ts'
import type { TokenSource } from './sign-in/token-source.ts'
import { type Outgoing, Transport } from './transport.ts'
import { dataOf, errorOf, type Reply } from './wire.ts'

export type QueryParams = Record<string, string | number>
const projectSchema = z.object({ id: z.number(), name: z.string() })

const pageSize = 100
const longestRetryWaitMs = 30_000

/** A signed-in connection to aegis. Paths under `/v1beta` go to its chaos service. */
export class Aegis {
  readonly settings: AegisSettings
  readonly #server: string
  readonly #chaosServer: string
  readonly #transport: Transport
  readonly #signIn: SignIn
  readonly #retries: number
  #closed = false
  #projectId: number | undefined

  /** A failed read is tried again `retries` times. A write never is. */
  constructor(settings: AegisSettings, warn: (message: string) => void = console.warn, retries = 4) {
    if (!settings.AEGIS_SERVER) throw new BadInput('AEGIS_SERVER is not set. Set it, or try --sandbox.')
    this.settings = settings
    this.#retries = retries
    this.#server = settings.AEGIS_SERVER.replace(/(\/api\/v2)?\/*$/, '')
    this.#chaosServer = settings.AEGIS_CHAOS_SERVER?.replace(/\/*$/, '') ?? `${this.#server}/v1beta/chaos`
    this.#transport = new Transport(settings)
    this.#signIn = new SignIn({ settings, server: this.#server, transport: this.#transport })
    if (settings.AEGIS_INSECURE_SKIP_VERIFY)
      warn("AEGIS_INSECURE_SKIP_VERIFY is set: aegis's certificate is not checked. Prefer AEGIS_CA_CERT.")
  }

  /** aegis's own time, as its latest reply gave it. */
  nowMs(): number {
    return this.#transport.clock.nowMs()
  }

  get tokenSource(): Pick<TokenSource, 'name' | 'renews'> {
    return this.#signIn.source
  }

  async signIn(signal?: AbortSignal): Promise<void> {
    await this.retrying(() => this.#signIn.token(signal), signal)
  }

  async projectId(signal?: AbortSignal): Promise<number> {
    if (this.#projectId !== undefined) return this.#projectId
    const wanted = this.settings.AEGIS_PROJECT
    const projects = await this.list('/api/v2/projects', {}, projectSchema, signal)
    this.#projectId = projects.find(({ name }) => name === wanted)?.id
    if (this.#projectId !== undefined) return this.#projectId
    const known = projects.map(({ name }) => name).join(', ') || 'none'
    throw new BadInput(`aegis has no project ${JSON.stringify(wanted)}. Set AEGIS_PROJECT to one of: ${known}.`)
  }

  get<Schema extends z.ZodType>(path: string, schema: Schema, signal?: AbortSignal): Promise<z.output<Schema>> {
    return this.retrying(async () => dataOf(callOf('GET', path), await this.send(path, { signal }), schema), signal)
  }

  /** Sent once, whatever happens. */
  async write<Schema extends z.ZodType>(
    method: 'POST' | 'DELETE',
    path: string,
    body: unknown,
    schema: Schema,
    signal?: AbortSignal,
  ): Promise<z.output<Schema>> {
    const headers = { 'Content-Type': 'application/json' }
    const reply = await this.send(path, { method, headers, body: JSON.stringify(body), signal })
    return dataOf(callOf(method, path), reply, schema)
  }

  /** The items of a paged list, each once, though new ones may push them onto the next page meanwhile. */
  async *items<Item extends { id: string | number }>(
    path: string,
    query: QueryParams,
    item: z.ZodType<Item>,
    signal?: AbortSignal,
  ): AsyncGenerator<Item> {
    const seen = new Set<string | number>()
    for (let page = 1; ; page++) {
      const url = withQuery(path, { ...query, page, size: pageSize })
      const { items } = await this.get(url, z.object({ items: nullableList(item) }), signal)
      const fresh = items.filter(({ id }) => !seen.has(id) && seen.add(id))
      yield* fresh
      if (items.length < pageSize || fresh.length === 0) return
    }
  }

  async list<Item extends { id: string | number }>(
    path: string,
    query: QueryParams,
    item: z.ZodType<Item>,
    signal?: AbortSignal,
  ): Promise<Item[]> {
    const all: Item[] = []
    for await (const one of this.items(path, query, item, signal)) all.push(one)
    return all
  }

  /** For reads only. */
  retrying<Result>(read: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const when = async (error: unknown): Promise<boolean> => {
      if (!isTransient(error) || this.#closed) return false
      const askedMs = error instanceof AegisAnswered || error instanceof ProxyAnswered ? error.retryAfterMs : 0
      if (askedMs) await pause(Math.min(askedMs, longestRetryWaitMs), signal)
      return true
    }
    const firstMs = waitMs(this.settings, 'aegisRetry')
    return retry({ retries: this.#retries, firstMs, ceilingMs: longestRetryWaitMs, signal, when }, read)
  }

  /** A 401 comes before any handler runs, so even a write can be sent once more with a new token. */
  async send(path: string, outgoing: Partial<Outgoing>): Promise<Reply> {
    const { method = 'GET', signal } = outgoing
    const url = (path.startsWith('/v1beta/') ? this.#chaosServer : this.#server) + path
    for (let renewed = false; ; renewed = true) {
      const token = await this.#signIn.token(signal).catch((error) => {
        throw method !== 'GET' && isTransient(error) ? new NoReply(messageOf(error), false, { cause: error }) : error
      })
      const headers = { ...outgoing.headers, Authorization: `Bearer ${token}` }
      const reply = await this.#transport.send({ ...outgoing, method, url, headers })
      if (reply.status !== 401 && reply.status !== 403) return reply
      if (reply.status === 401 && !renewed && this.#signIn.forget(token)) continue
      const advice = adviceOnRefusal(reply.status, token, this.#signIn.source)
      const call = callOf(method, path)
      throw new BadInput(`aegis refused ${call} (${reply.status} ${errorOf(call, reply).reason}). ${advice}.`)
    }
  }

  async close(): Promise<void> {
    this.#closed = true
    await this.#transport.close()
  }
}

export function withQuery(path: string, query: QueryParams): string {
  return `${path}?${new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]))}`
}

export function callOf(method: string, path: string): string {
  return `${method} ${path.replace(/\?.*/, '')}`
}
