import OpenAI from 'openai'
import type { Chat, ChatSettings } from './chat.ts'

export function openAiChat({ model, baseURL, apiKey, system, signal }: ChatSettings): Chat {
  const client = new OpenAI({ baseURL, apiKey, maxRetries: 4 })
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'system', content: system }]
  return {
    messages,
    async next({ results, text }, listed, mostTokens) {
      for (const result of results) messages.push({ role: 'tool', tool_call_id: result.id, content: result.text })
      if (text) messages.push({ role: 'user', content: text })
      const tools = listed.map(({ name, description, inputSchema: parameters }) => ({
        type: 'function' as const,
        function: { name, description, parameters },
      }))
      const request = { model, messages, tools, max_completion_tokens: mostTokens }
      const { choices, usage } = await client.chat.completions.create(request, { signal })
      const message = choices?.[0]?.message
      if (!message) throw new Error('its reply holds no message')
      messages.push(message)
      return {
        text: message.content ?? '',
        calls: (message.tool_calls ?? []).flatMap((call) =>
          'function' in call ? { id: call.id, ...call.function } : [],
        ),
        input_tokens: usage?.prompt_tokens ?? 0,
        output_tokens: usage?.completion_tokens ?? 0,
      }
    },
  }
}
