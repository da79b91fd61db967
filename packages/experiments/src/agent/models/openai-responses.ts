import { z } from 'zod'
import { fieldsIn, type Json, type ModelApi, type ModelReply, namedEvents, recordsIn } from './model-api.ts'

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

function write(reply: ModelReply, real: Json): Json {
  const items = recordsIn(real.output)
  const [message, calls] = [
    items.find(({ type }) => type === 'message'),
    items.filter(({ type }) => type === 'function_call'),
  ]
  const said = { type: 'message', role: 'assistant', status: 'completed', ...message, content: [partOf(reply.text)] }
  return {
    ...real,
    status: reply.cut ? 'incomplete' : 'completed',
    incomplete_details: reply.cut ? { reason: 'max_output_tokens' } : null,
    output: [
      ...items.filter(({ type }) => type !== 'message' && type !== 'function_call'),
      ...(message || reply.text ? [said] : []),
      ...reply.tool_calls.map(({ id, ...called }, place) => ({
        type: 'function_call',
        call_id: id,
        ...calls[place],
        ...called,
      })),
    ],
  }
}

function eventsOfItem(item: Json, output_index: number, written: string): Json[] {
  const at = { item_id: item.id, output_index }
  const around = (empty: Json, events: Json[]): Json[] => [
    { type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
    ...events.map((event) => ({ ...event, ...at })),
    { type: 'response.output_item.done', output_index, item },
  ]
  if (item.type === 'function_call')
    return around({ arguments: '' }, [
      { type: 'response.function_call_arguments.delta', delta: item.arguments },
      { type: 'response.function_call_arguments.done', arguments: item.arguments },
    ])
  if (item.type !== 'message') return around({}, [])
  return around({ content: [] }, [
    { type: 'response.content_part.added', content_index: 0, part: partOf('') },
    { type: 'response.output_text.delta', content_index: 0, delta: written },
    { type: 'response.output_text.done', content_index: 0, text: written },
    { type: 'response.content_part.done', content_index: 0, part: partOf(written) },
  ])
}

function writeStream(reply: ModelReply, real: Json[]): string {
  const response = write(reply, fieldsIn(real.at(-1)?.response))
  const events = [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
    ...recordsIn(response.output).flatMap((item, index) => eventsOfItem(item, index, reply.text)),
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
