import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { gunzip } from 'node:zlib'
import { sameSecret } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import type { EmbeddedClickHouse, SqlStatement } from './embedded.ts'

const notSettings =
  /^(query|query_id|database|default_format|user|password|role|session_\w+|wait_end_of_query|buffer_size|(de)?compress)$/

async function statementOf(request: IncomingMessage, query: URLSearchParams): Promise<SqlStatement> {
  const sent = await buffer(request)
  const body = request.headers['content-encoding'] === 'gzip' ? await promisify(gunzip)(sent) : sent
  const head = query.get('query')
  const settings = [...query].filter(([name]) => /^\w+$/.test(name) && !notSettings.test(name))
  if (request.method === 'GET') settings.push(['readonly', '1'])
  return {
    text: head === null ? body : Buffer.concat([Buffer.from(`${head}\n`), body]),
    database: query.get('database') ?? undefined,
    defaultFormat: query.get('default_format') ?? 'TabSeparated',
    settings,
  }
}

function passwordOf({ headers }: IncomingMessage, query: URLSearchParams): string {
  const pair = Buffer.from(headers.authorization?.replace(/^Basic /i, '') ?? '', 'base64').toString()
  return headers['x-clickhouse-key']?.toString() ?? query.get('password') ?? pair.slice(pair.indexOf(':') + 1)
}

async function answer(
  engine: EmbeddedClickHouse,
  password: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  if (request.headers.origin || request.headers['sec-fetch-site']) {
    response.writeHead(403).end('Browsers may not query the sandbox.\n')
    return
  }
  try {
    const url = new URL(request.url ?? '/', 'http://127.0.0.1')
    if (url.pathname !== '/ping' && !sameSecret(passwordOf(request, url.searchParams), password)) {
      const refusal = 'Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)'
      response.writeHead(403, { 'X-ClickHouse-Exception-Code': '516' }).end(refusal)
      return
    }
    const statement = await statementOf(request, url.searchParams)
    const isPing = url.pathname === '/ping' || statement.text.length === 0
    const result = isPing ? 'Ok.\n' : await engine.run(statement)
    response.writeHead(200, { 'X-ClickHouse-Query-Id': encodeURI(url.searchParams.get('query_id') ?? '') }).end(result)
  } catch (error) {
    const message = messageOf(error)
    response.writeHead(500, { 'X-ClickHouse-Exception-Code': /Code: (\d+)/.exec(message)?.[1] ?? '0' }).end(message)
  }
}

/** As much of ClickHouse's HTTP interface as its official client uses. */
export function httpFront(engine: EmbeddedClickHouse, password: string): Server {
  // Query parameters travel in the URL, and ClickHouse allows that 1 MiB.
  const limits = { maxHeaderSize: 2 ** 20, keepAliveTimeout: 60_000 }
  return createServer(limits, (request, response) => void answer(engine, password, request, response))
}
