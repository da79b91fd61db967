import { z } from 'zod'
import { type Json, type ModelApi, type ModelReply, namedEvents } from './model-api.ts'

const text = z.string().default('')
const responseSchema = z.object({
  status: z.string().optional(),
  output: z.array(
    z.object({
      type: z.string(),
      content: z.array(z.object({ text })).nullish(),
      call_id: text,
      name: text,
      arguments: text,
    }),
  ),
})

function read(body: unknown): ModelReply {
  const { output, status } = responseSchema.parse(body)
  const parts = output.flatMap(({ type, content }) => (type === 'message' ? (content ?? []) : []))
  return {
    text: parts.map((part) => part.text).join(''),
    tool_calls: output.flatMap((item) =>
      item.type === 'function_call' ? { id: item.call_id, name: item.name, arguments: item.arguments } : [],
    ),
    cut: status === 'incomplete',
  }
}

const partOf = (written: string): Json => ({ type: 'output_text', text: written, annotations: [] })
const message = { type: 'message', id: 'msg_0', role: 'assistant', status: 'completed' }
const callsOf = (reply: ModelReply): (Json & { arguments: string })[] =>
  reply.tool_calls.map(({ id, ...called }, index) => ({
    type: 'function_call',
    id: `fc_${index}`,
    call_id: id,
    ...called,
  }))

function write(reply: ModelReply, model: string): Json {
  return {
    id: 'resp_0',
    object: 'response',
    created_at: 0,
    model,
    status: reply.cut ? 'incomplete' : 'completed',
    incomplete_details: reply.cut ? { reason: 'max_output_tokens' } : null,
    output: [{ ...message, content: [partOf(reply.text)] }, ...callsOf(reply)],
    usage: { input_tokens: 0, output_tokens: 0, total_tokens: 0 },
  }
}

function writeStream(reply: ModelReply, model: string): string {
  const response = write(reply, model)
  const at = { item_id: message.id, output_index: 0, content_index: 0 }
  const events = [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
    { type: 'response.output_item.added', output_index: 0, item: { ...message, content: [] } },
    { type: 'response.content_part.added', ...at, part: partOf('') },
    { type: 'response.output_text.delta', ...at, delta: reply.text },
    { type: 'response.output_text.done', ...at, text: reply.text },
    { type: 'response.content_part.done', ...at, part: partOf(reply.text) },
    { type: 'response.output_item.done', output_index: 0, item: { ...message, content: [partOf(reply.text)] } },
    ...callsOf(reply).flatMap((item, index) => {
      const place = { item_id: item.id, output_index: index + 1 }
      return [
        { type: 'response.output_item.added', ...place, item: { ...item, arguments: '' } },
        { type: 'response.function_call_arguments.delta', ...place, delta: item.arguments },
        { type: 'response.function_call_arguments.done', ...place, arguments: item.arguments },
        { type: 'response.output_item.done', ...place, item },
      ]
    }),
    { type: reply.cut ? 'response.incomplete' : 'response.completed', response },
  ]
  return namedEvents(events.map((event, sequence_number) => ({ ...event, sequence_number })))
}

export const openAiResponses: ModelApi = {
  path: /\/responses$/,
  withInstruction: (request, instruction) => ({
    ...request,
    input: Array.isArray(request.input)
      ? [...request.input, { role: 'user', content: instruction }]
      : `${request.input ?? ''}\n\n${instruction}`,
  }),
  read,
  // The last event holds the whole response.
  readStream: (events) => read(z.object({ response: z.unknown() }).parse(events.at(-1)).response),
  write,
  writeStream,
}
