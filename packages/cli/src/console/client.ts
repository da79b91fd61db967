import { createInterface } from 'node:readline'
import { errorSchema } from '@stumper/console/wire'
import { backoffMs, pause, withoutCredentials } from '@stumper/runtime'
import { BadInput, codeOf, exitCodes, messageOf, parseSystemName, StumperError, Unreachable } from '@stumper/shared'
import { type Dispatcher, request } from 'undici'
import { z } from 'zod'
import { type ServerOptions, serverOf } from './options.ts'

export interface Call {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH'
  /** Such as `/api/systems`; see `systemPath`. */
  path: string
  query?: Readonly<Record<string, string | number | boolean | undefined>>
  body?: unknown
  signal?: AbortSignal
  /** The console may work for minutes before it answers. */
  slow?: boolean
}

/** The longest silence of a console that is working. A re-grade of a long log may have nothing to say for minutes. */
const silenceMs = { reply: 60_000, stream: 1_800_000 }
const retries = 3
const failedLineSchema = z.strictObject({ failed: errorSchema.extend({ status: z.number() }) })

export function systemPath(system: string, ...parts: (string | number)[]): string {
  return ['/api/systems', parseSystemName(system), ...parts.map((part) => encodeURIComponent(part))].join('/')
}

function errorOf(status: number, message: string): StumperError {
  if (status < 500) return new BadInput(message)
  return status === 500 ? new StumperError(message, exitCodes.checkFailed) : new Unreachable(message)
}

export class ConsoleClient {
  readonly url: string
  readonly #token: string | undefined

  constructor(url: string, token = process.env.STUMPER_CONSOLE_TOKEN?.trim()) {
    const address = url.includes('://') ? url : `http://${url}`
    if (!/^https?:/i.test(address) || !URL.canParse(address))
      throw new BadInput("Write the console's address as http://host:port.")
    if (token && /[^\x21-\x7e]/.test(token))
      throw new BadInput('STUMPER_CONSOLE_TOKEN must be printable ASCII characters, with no space.')
    this.url = withoutCredentials(address).replace(/\/+$/, '')
    this.#token = token
  }

  async json<Schema extends z.ZodType>(call: Call, schema: Schema): Promise<z.output<Schema>> {
    return this.#parse(await this.text(call), schema)
  }

  async text(call: Call): Promise<string> {
    const body = await this.#send(call, call.slow ? silenceMs.stream : silenceMs.reply)
    return body.text().catch((error) => Promise.reject(this.#lost(error)))
  }

  /** The values of a route that answers with JSON lines, as they come. */
  async *lines<Schema extends z.ZodType>(call: Call, schema: Schema): AsyncGenerator<z.output<Schema>> {
    const input = await this.#send(call, silenceMs.stream)
    try {
      for await (const line of createInterface({ input })) {
        if (!line.startsWith('{"failed":')) yield this.#parse(line, schema)
        else {
          const { failed } = this.#parse(line, failedLineSchema)
          throw errorOf(failed.status, failed.error)
        }
      }
    } catch (error) {
      throw error instanceof StumperError ? error : this.#lost(error)
    } finally {
      input.destroy()
    }
  }

  #parse<Schema extends z.ZodType>(text: string, schema: Schema): z.output<Schema> {
    try {
      return schema.parse(JSON.parse(text))
    } catch (cause) {
      throw new BadInput(`${this.url} does not answer as this release's console does. Check the address.`, { cause })
    }
  }

  #lost(error: unknown): Unreachable {
    return new Unreachable(`Cannot reach the console at ${this.url} (${codeOf(error) ?? messageOf(error)}).`, {
      cause: error,
    })
  }

  /** Reads are tried again. A write is repeated only if it surely never left. */
  async #send(call: Call, timeoutMs: number): Promise<Dispatcher.ResponseData['body']> {
    const { method = call.body === undefined ? 'GET' : 'POST', signal } = call
    const given = Object.entries(call.query ?? {}).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, String(value)]],
    )
    const url = `${this.url}${call.path}?${new URLSearchParams(given)}`
    const body = JSON.stringify(call.body)
    const headers = {
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
      ...(body && { 'content-type': 'application/json' }),
    }
    for (let tried = 0; ; tried++) {
      try {
        const reply = await request(url, {
          method,
          headers,
          body,
          signal,
          headersTimeout: timeoutMs,
          bodyTimeout: timeoutMs,
          reset: true,
        })
        if (reply.statusCode < 300) return reply.body
        const said = errorSchema.safeParse(await reply.body.json().catch(messageOf)).data?.error
        throw errorOf(
          reply.statusCode,
          said ?? `${this.url} answered ${reply.statusCode}. Check that it is a stumper console.`,
        )
      } catch (error) {
        signal?.throwIfAborted()
        const failure = error instanceof StumperError ? error : this.#lost(error)
        const repeatable = failure instanceof Unreachable && (method === 'GET' || codeOf(error) === 'ECONNREFUSED')
        if (!repeatable || tried >= retries) throw failure
        await pause(backoffMs(tried, 200, 2000), signal)
      }
    }
  }
}

/** The deployed console that `--server` or STUMPER_CONSOLE_URL names, if any. */
export function consoleClient(options: ServerOptions): ConsoleClient | undefined {
  const url = serverOf(options)
  return url === undefined ? undefined : new ConsoleClient(url)
}
