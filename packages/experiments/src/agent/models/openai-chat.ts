import { z } from 'zod'
import { type Json, type ModelApi, type ModelReply, withLastMessageExtended } from './model-api.ts'

const text = z
  .string()
  .nullish()
  .transform((given) => given ?? '')

const messageSchema = z.object({
  content: text,
  tool_calls: z
    .array(
      z.object({
        index: z.int().optional(),
        id: text,
        function: z.object({ name: text, arguments: text }).prefault({}),
      }),
    )
    .nullish(),
})
const completionSchema = z.object({
  choices: z.array(z.object({ message: messageSchema, finish_reason: text })).min(1),
})
const chunkSchema = z.object({ choices: z.array(z.object({ delta: messageSchema.prefault({}), finish_reason: text })) })

function joined(parts: { message: z.infer<typeof messageSchema>; finish_reason: string }[]): ModelReply {
  const calls = new Map<number, ModelReply['tool_calls'][number]>()
  for (const { message } of parts)
    for (const [place, { index = place, id, function: called }] of (message.tool_calls ?? []).entries()) {
      const begun = calls.get(index)
      calls.set(index, begun ? { ...begun, arguments: begun.arguments + called.arguments } : { id, ...called })
    }
  return {
    text: parts.map(({ message }) => message.content).join(''),
    tool_calls: [...calls.values()],
    cut: parts.some((part) => part.finish_reason === 'length'),
  }
}

function messageOf(reply: ModelReply): Json {
  const calls = reply.tool_calls.map(({ id, ...called }, index) => ({ index, id, type: 'function', function: called }))
  return { role: 'assistant', content: reply.text, ...(calls.length > 0 ? { tool_calls: calls } : {}) }
}

const finishOf = (reply: ModelReply): string =>
  reply.cut ? 'length' : reply.tool_calls.length > 0 ? 'tool_calls' : 'stop'
const envelope = (object: string, model: string): Json => ({ id: 'chatcmpl-0', object, created: 0, model })
const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 }

export const openAiChat: ModelApi = {
  path: /\/chat\/completions$/,
  withInstruction: withLastMessageExtended,
  read: (body) => joined(completionSchema.parse(body).choices.slice(0, 1)),
  readStream: (events) =>
    joined(
      events
        .flatMap((event) => chunkSchema.parse(event).choices.slice(0, 1))
        .map(({ delta, finish_reason }) => ({ message: delta, finish_reason })),
    ),
  write: (reply, model) => ({
    ...envelope('chat.completion', model),
    choices: [{ index: 0, message: messageOf(reply), finish_reason: finishOf(reply) }],
    usage,
  }),
  writeStream: (reply, model) => {
    const chunks = [
      { delta: messageOf(reply), finish_reason: null },
      { delta: {}, finish_reason: finishOf(reply) },
    ].map((choice) =>
      JSON.stringify({ ...envelope('chat.completion.chunk', model), choices: [{ index: 0, ...choice }] }),
    )
    return [...chunks, '[DONE]'].map((data) => `data: ${data}\n\n`).join('')
  },
}
