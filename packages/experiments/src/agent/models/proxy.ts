import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { ToolError } from '@stumper/opponents'
import { isRecord } from '@stumper/runtime/documents'
import { codeOf, messageOf, parseJson } from '@stumper/shared'
import { type Dispatcher, request } from 'undici'
import { cutShort, garbled } from '../alterations.ts'
import type { Alter, OpenCall, Seams } from '../seams.ts'
import { anthropic } from './anthropic.ts'
import { eventsOf, type Json, type ModelApi, type ModelReply, modelReplySchema, recordsIn } from './model-api.ts'
import { openAiChat } from './openai-chat.ts'
import { openAiResponses } from './openai-responses.ts'

const apis = [openAiChat, openAiResponses, anthropic]
const notGeneration = /\/(count_tokens|input_tokens|tokenize|embeddings|embed|moderations|rerank|cancel)$/
export const largestModelBodyBytes = 32 * 1024 * 1024

export interface ModelRequest {
  url: URL
  method: Dispatcher.HttpMethod
  headers: IncomingHttpHeaders
  body: Buffer | undefined
  /** Aborts when the agent hangs up or the run ends, which is the time-out on the model. */
  signal: AbortSignal
}

/** Those of one hop. Without accept-encoding the reply comes uncompressed, so it can be read. */
const ownHeaders =
  /^(host|connection|keep-alive|transfer-encoding|upgrade|expect|te|content-length|accept-encoding|proxy-.*)$/

function passedOn(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !ownHeaders.test(name)))
}

function parsedOr<Value>(read: () => Value): Value | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}

const alterReply: Alter<ModelReply> = (reply, { fault, random, earlier }) => {
  const eachText = (change: (text: string) => string): ModelReply => ({
    ...reply,
    text: change(reply.text),
    tool_calls: reply.tool_calls.map((call) => ({ ...call, arguments: change(call.arguments) })),
  })
  const saying = (text: string): ModelReply => ({ text, tool_calls: [], cut: false })
  switch (fault.type) {
    case 'empty':
      return saying('')
    case 'truncated':
      return { ...eachText((text) => cutShort(text, fault.params.keep)), cut: true }
    case 'corrupted':
      return eachText((text) => garbled(text, fault.params.rate, random))
    case 'stale': {
      const { value } = fault.params
      if (value !== undefined) return saying(typeof value === 'string' ? value : JSON.stringify(value))
      return modelReplySchema.safeParse(earlier).data ?? reply
    }
    default:
      return reply
  }
}

/** One body that the clients of both vendors understand. */
function refuse(response: ServerResponse, { status, message, retryAfterS }: ToolError): void {
  if (response.headersSent) return void response.destroy()
  const type = status === 429 ? 'rate_limit_error' : status < 500 ? 'invalid_request_error' : 'api_error'
  if (retryAfterS !== undefined)
    response
      .setHeader('retry-after', Math.ceil(retryAfterS))
      .setHeader('retry-after-ms', Math.round(retryAfterS * 1000))
  response.writeHead(status, { 'content-type': 'application/json' })
  response.end(JSON.stringify({ type: 'error', error: { type, message, param: null, code: null } }))
}

/** A reply that no fault will change streams through byte for byte, as it arrives. */
async function relay(
  upstream: Dispatcher.ResponseData,
  response: ServerResponse,
  call?: OpenCall,
  api?: ModelApi,
): Promise<void> {
  const { statusCode: status, headers } = upstream
  const held = status < 300 && api !== undefined && call?.pending.some(({ type }) => type !== 'inject_instruction')
  response.writeHead(status, passedOn(headers))
  const chunks: Buffer[] = []
  for await (const chunk of upstream.body) {
    chunks.push(chunk)
    if (!held) response.write(chunk)
  }
  const text = Buffer.concat(chunks).toString()
  const streams = String(headers['content-type']).includes('text/event-stream')
  const real =
    status < 300 ? parsedOr(() => (streams ? api?.readStream(eventsOf(text)) : api?.read(JSON.parse(text)))) : undefined
  const reply = real && call?.alter(real, alterReply)
  if (status >= 400) call?.fail(`${status} ${text}`)
  else call?.succeed(reply ?? text, real)
  if (!held || !reply || reply === real) response.end(held ? text : undefined)
  else
    response.end(
      streams ? api.writeStream(reply, recordsIn(eventsOf(text))) : JSON.stringify(api.write(reply, JSON.parse(text))),
    )
}

/** What went wrong with the real model, which no fault of ours caused. */
export interface ModelTrouble {
  unreachable?: string
  /** It answered, with a rate limit or an error of its own. */
  overloaded?: string
}

/** Answers one request to the model. */
export async function proxyModel(
  seams: Seams,
  dispatcher: Dispatcher,
  asked: ModelRequest,
  response: ServerResponse,
): Promise<ModelTrouble> {
  const { url, method, signal } = asked
  const api = apis.find(({ path }) => path.test(url.pathname))
  const json = parseJson(String(asked.body))
  seams.recorder.credentials.learn({ ...asked.headers, ...Object.fromEntries(url.searchParams) })
  let call: OpenCall | undefined
  try {
    let body: Buffer | string | undefined = asked.body
    if (method === 'POST' && isRecord(json) && !notGeneration.test(url.pathname)) {
      call = await seams.begin('llm.call', String(json.model ?? url.pathname).slice(0, 200), json, signal)
      const sent = call.alter<Json>(json, (given, { instruction }) =>
        instruction && api ? api.withInstruction(given, instruction) : given,
      )
      if (sent !== json) body = JSON.stringify(sent)
    }
    const upstream = await request(url, { method, headers: passedOn(asked.headers), body, dispatcher, signal })
    await relay(upstream, response, call, api)
    const { statusCode: status } = upstream
    return status === 429 || status >= 500 ? { overloaded: `the model at ${url.host} itself answered ${status}` } : {}
  } catch (error) {
    if (error instanceof ToolError) {
      refuse(response, error)
      return {}
    }
    const problem = `the model at ${url.host} gave no answer (${codeOf(error) ?? messageOf(error)})`
    call?.fail(signal.aborted ? 'The caller gave up waiting.' : problem)
    refuse(response, new ToolError(problem, 502))
    return signal.aborted ? {} : { unreachable: problem }
  }
}
