import { z } from 'zod'
import { fieldsIn, type Json, type ModelApi, type ModelReply, recordsIn, withLastMessageExtended } from './model-api.ts'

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

/** Each call takes the id of the real one in its place. */
function contentOf(reply: ModelReply, real: readonly Json[]): Json {
  const calls = reply.tool_calls.map(({ id, ...called }, index) => ({
    id,
    type: 'function',
    ...real[index],
    index,
    function: called,
  }))
  return { content: reply.text, tool_calls: calls.length > 0 ? calls : undefined }
}

const finishOf = (reply: ModelReply): string =>
  reply.cut ? 'length' : reply.tool_calls.length > 0 ? 'tool_calls' : 'stop'

/** Every chunk stays, without its text and calls. The last one with a choice carries the new ones. */
function writeStream(reply: ModelReply, real: Json[]): string {
  const choices = real.map((chunk) => recordsIn(chunk.choices)[0])
  const calls = choices.flatMap((choice) => recordsIn(fieldsIn(choice?.delta).tool_calls)).filter(({ id }) => id)
  const chunks = real.map((chunk, place) => {
    const [choice, isLast] = [choices[place], place === choices.findLastIndex(Boolean)]
    const content = isLast ? contentOf(reply, calls) : { content: undefined, tool_calls: undefined }
    const changed = {
      ...choice,
      delta: { ...fieldsIn(choice?.delta), ...content },
      finish_reason: isLast ? finishOf(reply) : null,
    }
    return JSON.stringify(choice ? { ...chunk, choices: [changed] } : chunk)
  })
  return [...chunks, '[DONE]'].map((data) => `data: ${data}\n\n`).join('')
}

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
  write: (reply, real) => {
    const [first, ...others] = recordsIn(real.choices)
    const message = fieldsIn(first?.message)
    const changed = { ...message, ...contentOf(reply, recordsIn(message.tool_calls)) }
    return { ...real, choices: [{ ...first, message: changed, finish_reason: finishOf(reply) }, ...others] }
  },
  writeStream,
}
