import { isRecord } from '@stumper/runtime/documents'
import { createParser } from 'eventsource-parser'
import { z } from 'zod'

/** A model's reply, whichever API carried it. */
export const modelReplySchema = z.object({
  text: z.string(),
  tool_calls: z.array(z.object({ id: z.string(), name: z.string(), arguments: z.string() })),
  /** It ended at the token limit. */
  cut: z.boolean(),
})
export type ModelReply = z.infer<typeof modelReplySchema>

export type Json = Record<string, unknown>

export interface ModelApi {
  path: RegExp
  /** Adds text to the conversation, as a document or a tool's result would bring it in. */
  withInstruction(request: Json, text: string): Json
  /** Both throw on anything that is not this API's reply. */
  read(body: unknown): ModelReply
  readStream(events: unknown[]): ModelReply
  /** Both put the reply into the real one, whose ids, usage and other blocks stay. A later request may name them. */
  write(reply: ModelReply, real: Json): Json
  writeStream(reply: ModelReply, real: Json[]): string
}

export function recordsIn(list: unknown): Json[] {
  return Array.isArray(list) ? list.filter(isRecord) : []
}

export function fieldsIn(value: unknown): Json {
  return isRecord(value) ? value : {}
}

export function eventsOf(stream: string): unknown[] {
  const events: unknown[] = []
  const parser = createParser({ onEvent: ({ data }) => data && data !== '[DONE]' && events.push(JSON.parse(data)) })
  // The blank line ends a last event that lacks its own.
  parser.feed(`${stream}\n\n`)
  return events
}

export function namedEvents(events: readonly Json[]): string {
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('')
}

/** Both chat APIs take a message's content as text or as a list of parts. */
export function withLastMessageExtended(request: Json, text: string): Json {
  const messages: unknown[] = Array.isArray(request.messages) ? request.messages : []
  const index = messages.findLastIndex((message) => isRecord(message) && message.role !== 'assistant')
  const last = messages[index]
  if (!isRecord(last)) return request
  const content = Array.isArray(last.content)
    ? [...last.content, { type: 'text', text }]
    : `${last.content ?? ''}\n\n${text}`
  return { ...request, messages: messages.with(index, { ...last, content }) }
}
