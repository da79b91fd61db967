import { X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { rootCertificates } from 'node:tls'
import { ServerClock, waitMs, withoutCredentials, withTimeout } from '@stumper/runtime'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import { Agent, buildConnector, request } from 'undici'
import { NoReply } from './errors.ts'
import type { AegisSettings } from './settings.ts'
import type { Reply } from './wire.ts'

export interface Outgoing {
  method: 'GET' | 'POST' | 'DELETE'
  url: string
  headers: Record<string, string>
  body?: string
  signal?: AbortSignal
  /** Takes the body of a successful reply, which may then last as long as it keeps coming. */
  sink?: (body: Readable, status: number) => Promise<void>
}

const largestReplyBytes = 64 * 2 ** 20

function trustedCertificates(file: string): string[] {
  try {
    const bundle = readFileSync(file, 'utf8')
    new X509Certificate(bundle)
    return [...rootCertificates, bundle]
  } catch (error) {
    throw new BadInput(`AEGIS_CA_CERT names ${file}, which is no readable PEM certificate: ${messageOf(error)}.`)
  }
}

class NotConnected extends Error {}

function noReply(url: string, error: unknown): NoReply {
  const server = withoutCredentials(new URL(url).origin)
  if (!(error instanceof NotConnected))
    return new NoReply(`aegis at ${server} did not reply: ${messageOf(error)}.`, true, { cause: error })
  const code = String(codeOf(error.cause) ?? '')
  const advice = /CERT|SIGNATURE/.test(code) ? 'For a private CA, set AEGIS_CA_CERT' : 'Check AEGIS_SERVER'
  return new NoReply(`aegis at ${server} cannot be reached: ${error.message}. ${advice}.`, false, { cause: error })
}

/** One HTTP exchange at a time, within the time-out, and never repeated. */
export class Transport {
  readonly clock = new ServerClock()
  readonly #timeoutMs: number
  readonly #reads: Agent
  readonly #writes: Agent

  constructor(settings: AegisSettings) {
    this.#timeoutMs = waitMs(settings, 'aegisTimeout')
    const connector = buildConnector({
      ca: settings.AEGIS_CA_CERT ? trustedCertificates(settings.AEGIS_CA_CERT) : undefined,
      rejectUnauthorized: !settings.AEGIS_INSECURE_SKIP_VERIFY,
      timeout: Math.min(10_000, this.#timeoutMs / 2),
    })
    const connect: buildConnector.connector = (options, done) =>
      connector(options, (...result) => {
        const [cause] = result
        if (cause) done(new NotConnected(cause.message || String(codeOf(cause)), { cause }), null)
        else done(...result)
      })
    const shared = { connect, headersTimeout: 0, bodyTimeout: this.#timeoutMs }
    this.#reads = new Agent(shared)
    // On a kept connection that the server has just closed, nobody could tell whether a write arrived.
    this.#writes = new Agent({ ...shared, pipelining: 0 })
  }

  async send({ method, url, headers, body, signal, sink }: Outgoing): Promise<Reply> {
    const limit = { ms: this.#timeoutMs, message: `no answer within ${this.#timeoutMs / 1000} s`, signal }
    try {
      return await withTimeout(limit, async (limited, stopClock) => {
        const dispatcher = method === 'GET' ? this.#reads : this.#writes
        const askedMs = performance.now()
        const reply = await request(url, { method, headers, body, dispatcher, signal: limited })
        this.clock.note(reply.headers.date?.toString(), askedMs)
        const status = reply.statusCode
        if (!sink || status >= 300)
          return { status, retryAfter: reply.headers['retry-after']?.toString(), text: await textOf(reply.body) }
        stopClock()
        // Unheard, an error before the sink begins to read would end the process. Its first read throws it again.
        await sink(reply.body.on('error', messageOf), status)
        return { status, text: '' }
      })
    } catch (error) {
      signal?.throwIfAborted()
      // An error with a path is the sink's, from the disk.
      throw error instanceof Error && 'path' in error ? error : noReply(url, error)
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#reads.destroy(), this.#writes.destroy()])
  }
}

async function textOf(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of body) {
    bytes += chunk.length
    if (bytes > largestReplyBytes) throw new Error('the reply is larger than 64 MiB')
    chunks.push(chunk)
  }
  return Buffer.concat(chunks).toString()
}
