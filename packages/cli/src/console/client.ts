import { createInterface } from 'node:readline'
import {
  type Caller,
  errorSchema,
  type HttpMethod,
  type LogOperation,
  only,
  routeOf,
  type SystemStatus,
  statusSchema,
} from '@stumper/operations/table'
import { withoutCredentials } from '@stumper/runtime'
import { BadInput, codeOf, exitCodes, messageOf, parseSystemName, StumperError, Unreachable } from '@stumper/shared'
import pRetry from 'p-retry'
import { type Dispatcher, request } from 'undici'
import { z } from 'zod'
import type { ServerOptions } from '../session/options.ts'

interface ApiRequest {
  method: HttpMethod
  path: string
  body?: string
  signal?: AbortSignal
  silenceMs: number
}

/** The longest silence of a console that is working. A re-grade of a long log may have nothing to say for minutes. */
const silenceMs = { reply: 60_000, stream: 1_800_000 }
const retries = 3
const failedLineSchema = z.strictObject({ failed: errorSchema.extend({ status: z.number() }) })

function requestOf(operation: LogOperation, system: string, input: object): Omit<ApiRequest, 'signal'> {
  const { method, path, inPath, inQuery } = routeOf(operation)
  const given = new Map(Object.entries(input).filter(([, value]) => value !== undefined))
  const filled = path.replace(/([:*])(\w+)/g, (_, kind: string, name: string) => {
    const encoded = encodeURIComponent(given.get(name))
    return kind === '*' ? encoded.replaceAll('%2F', '/') : encoded
  })
  const query = new URLSearchParams(inQuery.flatMap((name) => (given.has(name) ? [[name, given.get(name)]] : [])))
  const body = [...given].filter(([name]) => !inPath.includes(name) && !inQuery.includes(name))
  return {
    method,
    path: `/api/systems/${parseSystemName(system)}${filled}?${query}`,
    body: method === 'GET' ? undefined : JSON.stringify(Object.fromEntries(body)),
    silenceMs: operation.reply ? silenceMs.stream : silenceMs.reply,
  }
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

  callerFor(system: string, signal?: AbortSignal): Caller {
    return (operation, input) =>
      this.#results({ ...requestOf(operation, system, input), signal }, operation.output, operation.reply)
  }

  allSystems(): Promise<SystemStatus[]> {
    return only(
      this.#results({ method: 'GET', path: '/api/systems', silenceMs: silenceMs.reply }, z.array(statusSchema)),
    )
  }

  async *#results<Output>(
    sent: ApiRequest,
    schema: z.ZodType<Output>,
    reply?: LogOperation['reply'],
  ): AsyncGenerator<Output> {
    const input = await this.#send(sent)
    try {
      if (reply === 'text') yield schema.parse(await input.text())
      else if (!reply) yield this.#parse(await input.text(), schema)
      else
        for await (const line of createInterface({ input })) {
          const failure = line.startsWith('{"failed":') && this.#parse(line, failedLineSchema).failed
          if (failure) throw errorOf(failure.status, failure.error)
          yield this.#parse(line, schema)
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
    return new Unreachable(
      `Cannot reach the console at ${new URL(this.url).origin} (${codeOf(error) ?? messageOf(error)}).`,
      {
        cause: error,
      },
    )
  }

  /** Reads are tried again. A write is repeated only if it surely never left. */
  #send({ method, path, body, signal, silenceMs }: ApiRequest): Promise<Dispatcher.ResponseData['body']> {
    const headers = {
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
      ...(body && { 'content-type': 'application/json' }),
    }
    const options = { method, headers, body, signal, headersTimeout: silenceMs, bodyTimeout: silenceMs, reset: true }
    const attempt = async (): Promise<Dispatcher.ResponseData['body']> => {
      const reply = await request(`${this.url}${path}`, options).catch((error) => Promise.reject(this.#lost(error)))
      if (reply.statusCode < 300) return reply.body
      const said = errorSchema.safeParse(await reply.body.json().catch(messageOf)).data?.error
      throw errorOf(
        reply.statusCode,
        said ?? `${this.url} answered ${reply.statusCode}. Check that it is a stumper console.`,
      )
    }
    const shouldRetry = (error: Error): boolean =>
      error instanceof Unreachable && (method === 'GET' || codeOf(error.cause) === 'ECONNREFUSED')
    return pRetry(attempt, { retries, minTimeout: 100, randomize: true, shouldRetry, signal })
  }
}

/** The deployed console that `--server` or STUMPER_CONSOLE_URL names. A state directory on the command line wins over the latter. */
export function deployedConsole({ server, stateDir, sandbox }: ServerOptions): ConsoleClient | undefined {
  const url = server ?? (stateDir || sandbox ? undefined : process.env.STUMPER_CONSOLE_URL || undefined)
  return url === undefined ? undefined : new ConsoleClient(url)
}
