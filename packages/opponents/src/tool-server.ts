import { randomBytes } from 'node:crypto'
import { hangUpOf } from '@stumper/runtime'
import { messageOf, mostCallsKept, type RecordedCall } from '@stumper/shared'
import { type FastifyReply, type FastifyRequest, fastify } from 'fastify'
import { z } from 'zod'
import { type EvidenceTool, ToolError } from './case.ts'

export interface ToolCall {
  name: string
  args: unknown
  /** Aborts when the caller hangs up or the run ends. */
  signal: AbortSignal
  /** What a model wrote before it. */
  says?: string
}

/** Wraps every tool call, over HTTP and MCP alike. It may throw a `ToolError`. */
export type Interceptor = (call: ToolCall, next: () => Promise<unknown>) => Promise<unknown>

export interface ToolListing {
  name: string
  description: string
  inputSchema: { type: 'object' } & Record<string, unknown>
  annotations?: object
}

export interface ToolServer {
  listing: ToolListing[]
  /** The first calls, over any protocol. */
  calls: readonly RecordedCall[]
  /** For a caller in this process. Gives the result or the error, as JSON. */
  call(call: ToolCall): Promise<string>
  toolsUrl: string
  mcpUrl: string
  /** Why a tool could not read its evidence, if one could not. */
  failure(): string | null
  close(): Promise<void>
}

type Answering = (call: ToolCall) => Promise<{ status: number; body: unknown; retryAfterS?: number }>

const largestRequestBytes = 64 * 1024

function listingOf(tools: readonly EvidenceTool[]): ToolListing[] {
  return tools.map(({ name, description, input }) => ({
    name,
    description,
    inputSchema: { ...z.toJSONSchema(input, { io: 'input' }), type: 'object' },
    annotations: { readOnlyHint: true },
  }))
}

/** Keeps no session: each request gets a server of its own. The SDK is loaded only for an opponent that uses it. */
async function answerMcp(
  tools: readonly EvidenceTool[],
  answer: Answering,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<void> {
  const [{ Server }, { StreamableHTTPServerTransport }, types] = await Promise.all([
    import('@modelcontextprotocol/sdk/server/index.js'),
    import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
    import('@modelcontextprotocol/sdk/types.js'),
  ])
  const signal = hangUpOf(reply.raw)
  const server = new Server({ name: 'evidence', version: '1' }, { capabilities: { tools: {} } })
  server.setRequestHandler(types.ListToolsRequestSchema, () => ({ tools: listingOf(tools) }))
  server.setRequestHandler(types.CallToolRequestSchema, async ({ params }) => {
    const { status, body } = await answer({ name: params.name, args: params.arguments ?? {}, signal })
    return { isError: status >= 400, content: [{ type: 'text', text: textOf(body) }] }
  })
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true })
  reply.raw.once('close', () => server.close().catch(messageOf))
  reply.hijack()
  await server.connect(transport)
  await transport.handleRequest(request.raw, reply.raw, request.body)
}

/** An interceptor that cuts a result short hands back text, which is sent as it is. */
function textOf(body: unknown): string {
  return typeof body === 'string' ? body : JSON.stringify(body ?? null)
}

/** Serves one case's tools on loopback, under a path that only its opponent is told. */
export async function serveTools(tools: readonly EvidenceTool[], intercept?: Interceptor): Promise<ToolServer> {
  let failure: string | null = null
  const calls: RecordedCall[] = []
  const answer: Answering = async (call) => {
    // Printable ASCII, so that the most calls fit in an event whatever they hold.
    const kept = (text: string, most: number): string => text.slice(0, most).replace(/[^ -~]/g, ' ')
    const says = call.says ? { says: kept(call.says, 200) } : {}
    if (calls.length < mostCallsKept)
      calls.push({ tool: kept(call.name, 60), args: kept(JSON.stringify(call.args), 200), ...says })
    const next = async (): Promise<unknown> => {
      const tool = tools.find(({ name }) => name === call.name)
      if (tool) return tool.call(call.args, call.signal)
      throw new ToolError(`There is no such tool. The tools are ${tools.map(({ name }) => name).join(', ')}.`, 404)
    }
    try {
      return { status: 200, body: await (intercept ? intercept(call, next) : next()) }
    } catch (error) {
      if (error instanceof ToolError) {
        const { status, message, retryAfterS } = error
        return { status, body: { error: message, retry_after_s: retryAfterS }, retryAfterS }
      }
      if (!call.signal.aborted) failure ??= messageOf(error)
      return { status: 503, body: { error: 'The evidence cannot be read just now.' } }
    }
  }

  const http = fastify({ forceCloseConnections: true, bodyLimit: largestRequestBytes })
  // `curl -d` and many small clients send JSON under another content type, or no body at all.
  http.removeAllContentTypeParsers()
  http.addContentTypeParser('*', { parseAs: 'string' }, async (_request: FastifyRequest, text: string) => {
    try {
      return JSON.parse(text.trim() || '{}')
    } catch {
      throw new ToolError('The arguments must be a JSON object.', 400)
    }
  })
  http.setErrorHandler((error, _request, reply) => reply.code(400).send({ error: messageOf(error) }))
  const root = `/${randomBytes(16).toString('hex')}`
  http.get(`${root}/tools`, async () => ({ tools: listingOf(tools) }))
  http.post<{ Params: { name: string } }>(`${root}/tools/:name`, async (request, reply) => {
    const call = { name: request.params.name, args: request.body ?? {}, signal: hangUpOf(reply.raw) }
    const { status, body, retryAfterS } = await answer(call)
    if (retryAfterS !== undefined) reply.header('retry-after', Math.ceil(retryAfterS))
    return reply.code(status).type('application/json').send(textOf(body))
  })
  http.post(`${root}/mcp`, (request, reply) => answerMcp(tools, answer, request, reply))
  http.route({
    method: ['GET', 'DELETE'],
    url: `${root}/mcp`,
    handler: (_request, reply) => reply.code(405).header('allow', 'POST').send(),
  })
  const url = `${await http.listen({ host: '127.0.0.1', port: 0 })}${root}`
  return {
    listing: listingOf(tools),
    calls,
    call: async (call) => textOf((await answer(call)).body),
    toolsUrl: `${url}/tools`,
    mcpUrl: `${url}/mcp`,
    failure: () => failure,
    close: () => http.close(),
  }
}
