import { parseJson } from '@stumper/shared'
import { z } from 'zod'
import {
  fieldsIn,
  type Json,
  type ModelApi,
  type ModelReply,
  namedEvents,
  recordsIn,
  withLastMessageExtended,
} from './model-api.ts'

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
const isOurs = (block: unknown): boolean => ['text', 'tool_use'].includes(String(fieldsIn(block).type))

/** Each call takes the id of the real one in its place. */
function toolBlocks({ tool_calls }: ModelReply, real: readonly Json[]): { block: Json; json: string }[] {
  const used = real.filter(({ type }) => type === 'tool_use')
  return tool_calls.map(({ id, name, arguments: json }, place) => ({
    block: { type: 'tool_use', id, ...used[place], name },
    json,
  }))
}

function writeStream(reply: ModelReply, real: Json[]): string {
  const starts = real.filter(({ type }) => type === 'content_block_start')
  const others = starts.filter((start) => !isOurs(start.content_block)).map(({ index }) => index)
  const blocks = [
    ...(reply.text ? [{ start: { type: 'text', text: '' }, delta: { type: 'text_delta', text: reply.text } }] : []),
    ...toolBlocks(
      reply,
      starts.map((start) => fieldsIn(start.content_block)),
    ).map(({ block, json }) => ({
      start: { ...block, input: {} },
      delta: { type: 'input_json_delta', partial_json: json },
    })),
  ]
  const ending = real.findLast(({ type }) => type === 'message_delta')
  return namedEvents([
    ...real.filter(({ type }) => type === 'message_start'),
    ...real
      .filter(({ index }) => others.includes(index))
      .map((event) => ({ ...event, index: others.indexOf(event.index) })),
    ...blocks.flatMap(({ start, delta }, place) => [
      { type: 'content_block_start', index: others.length + place, content_block: start },
      { type: 'content_block_delta', index: others.length + place, delta },
      { type: 'content_block_stop', index: others.length + place },
    ]),
    { ...ending, type: 'message_delta', delta: { ...fieldsIn(ending?.delta), stop_reason: stopOf(reply) } },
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
  write: (reply, real) => ({
    ...real,
    content: [
      ...recordsIn(real.content).filter((block) => !isOurs(block)),
      ...(reply.text ? [{ type: 'text', text: reply.text }] : []),
      // Outside a stream a tool's input is an object, so arguments that no longer parse arrive as none.
      ...toolBlocks(reply, recordsIn(real.content)).map(({ block, json }) => ({
        ...block,
        input: parseJson(json) ?? {},
      })),
    ],
    stop_reason: stopOf(reply),
  }),
  writeStream,
}
