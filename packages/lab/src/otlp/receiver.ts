import { randomBytes } from 'node:crypto'
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import { gunzipSync } from 'node:zlib'
import { listen, stopListening } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import { decodeProtobuf, type Origin, rowsOf } from '@stumper/telemetry/otlp'
import getRawBody from 'raw-body'
import { z } from 'zod'
import { gaugeRow, outputRow } from './process-rows.ts'
import { type Destination, type Loss, RowWriter } from './row-writer.ts'

export const mostRequestBytes = 16 * 2 ** 20
const flushEveryMs = 4000

const routeSchema = z.tuple([
  z.string(),
  z.string(),
  z.string(),
  z.literal('v1'),
  z.enum(['traces', 'logs', 'metrics']),
])

/** What one service of one copy has exported. */
export interface Source {
  /** The end of its newest span, in epoch milliseconds. 0 before the first. */
  newestSpanMs: number
  /** The service names that its spans carry. */
  names: string[]
  exportsLogs: boolean
  /** Why its last export was refused. */
  refusal?: string
}

export interface Observations {
  gauges: { origin: Origin; atMs: number; metric: string; value: number }[]
  output: { origin: Origin; atMs: number; line: string }[]
}

/** Takes OTLP over HTTP, as protobuf or JSON, at `<url>/<namespace>/<service>/<pod>/v1/<signal>`. */
export class Receiver {
  readonly #writer = new RowWriter()
  readonly #server: Server = createServer({ keepAliveTimeout: 120_000 })
  /** Only the lab's own processes are told it, so nobody else on the machine can add a span. */
  readonly #secret = `/${randomBytes(16).toString('hex')}/`
  readonly #sources = new Map<string, Record<string, Source>>()
  #timer: NodeJS.Timeout | undefined

  async start(clickHouse: Destination): Promise<string> {
    await this.#writer.open(clickHouse)
    this.#server.on('request', (request, response) => void this.#answer(request, response))
    this.#timer = setInterval(() => void this.#writer.flush(), flushEveryMs)
    return `http://127.0.0.1:${await listen(this.#server)}${this.#secret.slice(0, -1)}`
  }

  sources(namespace: string): Record<string, Source> {
    const sources = this.#sources.get(namespace) ?? {}
    this.#sources.set(namespace, sources)
    return sources
  }

  /** Adds what the lab itself saw. Output counts only from a service that exports no logs, or it would be there twice. */
  observe({ gauges, output }: Observations): void {
    this.#writer.add(gauges.map(({ origin, atMs, metric, value }) => gaugeRow(origin, atMs, metric, value)))
    const unexported = output.filter(({ origin }) => !this.#sourceOf(origin).exportsLogs)
    this.#writer.add(unexported.map(({ origin, atMs, line }) => outputRow(origin, atMs, line)))
  }

  /** Stores all that has come, and gives the last loss, if there ever was one. */
  async flush(): Promise<Loss | undefined> {
    await this.#writer.flush()
    return this.#writer.lastLoss
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer)
    await stopListening(this.#server)
    await this.#writer.close()
  }

  #sourceOf({ namespace, service }: Origin): Source {
    const sources = this.sources(namespace)
    const known = Object.hasOwn(sources, service) ? sources[service] : undefined
    sources[service] = known ?? { newestSpanMs: 0, names: [], exportsLogs: false }
    return sources[service]
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = request.url?.startsWith(this.#secret) ? request.url.slice(this.#secret.length) : ''
    const { data: route } = routeSchema.safeParse(path.split('/').filter(Boolean))
    if (!route || request.method !== 'POST') return void response.writeHead(404).end()
    const [namespace, service, pod, , signal] = route
    const origin = { namespace, service, pod }
    const source = this.#sourceOf(origin)
    const isJson = request.headers['content-type']?.includes('json')
    try {
      const sent = await getRawBody(request, { limit: mostRequestBytes })
      const zipped = request.headers['content-encoding'] === 'gzip'
      const body = zipped ? gunzipSync(sent, { maxOutputLength: mostRequestBytes }) : sent
      const rows = rowsOf(signal, isJson ? JSON.parse(body.toString()) : decodeProtobuf(signal, body), origin)
      this.#writer.add(rows)
      if (signal === 'logs' && rows.length > 0) source.exportsLogs = true
      if (signal === 'traces')
        for (const { atMs, columns } of rows) {
          source.newestSpanMs = Math.max(source.newestSpanMs, atMs)
          if (source.names.length < 10 && !source.names.includes(columns.ServiceName))
            source.names.push(columns.ServiceName)
        }
      response.writeHead(200, { 'content-type': isJson ? 'application/json' : 'application/x-protobuf' })
      response.end(isJson ? '{}' : '')
    } catch (error) {
      const why = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, ' ') : messageOf(error)
      source.refusal = `This is not OTLP of at most ${mostRequestBytes / 2 ** 20} MiB: ${why.slice(0, 300)}`
      // A sender that was killed in mid-request is the fault at work, and no loss of ours.
      if (!request.readableAborted && signal === 'traces')
        this.#writer.lastLoss = { atMs: Date.now(), reason: `an export of ${service} was refused` }
      response.writeHead(400, { connection: 'close' }).end(source.refusal)
    }
  }
}
