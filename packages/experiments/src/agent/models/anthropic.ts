import { parseJson } from '@stumper/shared'
import { z } from 'zod'
import { type Json, type ModelApi, type ModelReply, namedEvents, withLastMessageExtended } from './model-api.ts'

const text = z.string().default('')
const blockSchema = z.object({ type: z.string(), text, id: text, name: text, input: z.unknown().optional() })
const messageSchema = z.object({ content: z.array(blockSchema), stop_reason: z.string().nullish() })
const eventSchema = z.object({
  type: z.string().refine((type) => type !== 'error'),
  index: z.int().default(0),
  content_block: blockSchema.optional(),
  delta: z.object({ text, partial_json: text, stop_reason: z.string().nullish() }).prefault({}),
})

function readStream(given: unknown[]): ModelReply {
  const events = given.map((event) => eventSchema.parse(event))
  const argumentsAt = (index: number): string =>
    events.flatMap((event) => (event.index === index ? event.delta.partial_json : [])).join('') || '{}'
  return {
    text: events.map((event) => (event.content_block?.text ?? '') + event.delta.text).join(''),
    tool_calls: events.flatMap(({ content_block: block, index }) =>
      block?.type === 'tool_use' ? { id: block.id, name: block.name, arguments: argumentsAt(index) } : [],
    ),
    cut: events.some(({ delta }) => delta.stop_reason === 'max_tokens'),
  }
}

const stopOf = (reply: ModelReply): string =>
  reply.cut ? 'max_tokens' : reply.tool_calls.length > 0 ? 'tool_use' : 'end_turn'
const usage = { input_tokens: 0, output_tokens: 0 }
const envelope = (model: string): Json => ({
  id: 'msg_0',
  type: 'message',
  role: 'assistant',
  model,
  stop_sequence: null,
  usage,
})

function writeStream(reply: ModelReply, model: string): string {
  const blocks = [
    ...(reply.text ? [{ start: { type: 'text', text: '' }, delta: { type: 'text_delta', text: reply.text } }] : []),
    ...reply.tool_calls.map(({ id, name, arguments: json }) => ({
      start: { type: 'tool_use', id, name, input: {} },
      delta: { type: 'input_json_delta', partial_json: json },
    })),
  ]
  return namedEvents([
    { type: 'message_start', message: { ...envelope(model), content: [], stop_reason: null } },
    ...blocks.flatMap(({ start, delta }, index) => [
      { type: 'content_block_start', index, content_block: start },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason: stopOf(reply), stop_sequence: null }, usage },
    { type: 'message_stop' },
  ])
}

export const anthropic: ModelApi = {
  path: /\/messages$/,
  withInstruction: withLastMessageExtended,
  read: (body) => {
    const { content, stop_reason } = messageSchema.parse(body)
    return {
      text: content.map((block) => block.text).join(''),
      tool_calls: content.flatMap(({ type, id, name, input }) =>
        type === 'tool_use' ? { id, name, arguments: JSON.stringify(input ?? {}) } : [],
      ),
      cut: stop_reason === 'max_tokens',
    }
  },
  readStream,
  write: (reply, model) => ({
    ...envelope(model),
    content: [
      ...(reply.text ? [{ type: 'text', text: reply.text }] : []),
      ...reply.tool_calls.map(({ id, name, arguments: json }) => ({
        type: 'tool_use',
        id,
        name,
        // Outside a stream a tool's input is an object, so arguments that no longer parse arrive as none.
        input: parseJson(json) ?? {},
      })),
    ],
    stop_reason: stopOf(reply),
  }),
  writeStream,
}
