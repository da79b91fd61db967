import Anthropic from '@anthropic-ai/sdk'
import type { Chat, ChatSettings } from './chat.ts'

export function anthropicChat({ model, baseURL, apiKey, system, signal }: ChatSettings): Chat {
  const client = new Anthropic({ baseURL, apiKey, authToken: null, maxRetries: 4 })
  const messages: Anthropic.MessageParam[] = []
  return {
    messages,
    async next({ results, text }, listed, max_tokens) {
      const content: Anthropic.ContentBlockParam[] = [
        ...results.map((result) => ({ type: 'tool_result' as const, tool_use_id: result.id, content: result.text })),
        ...(text ? [{ type: 'text' as const, text }] : []),
      ]
      messages.push({ role: 'user', content })
      const tools = listed.map(({ name, description, inputSchema }) => ({
        name,
        description,
        input_schema: inputSchema,
      }))
      const { content: blocks, usage } = await client.messages.create(
        { model, system, messages, tools, max_tokens },
        { signal },
      )
      if (blocks.length > 0) messages.push({ role: 'assistant', content: blocks })
      return {
        text: blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n'),
        calls: blocks.flatMap((block) =>
          block.type === 'tool_use' ? { id: block.id, name: block.name, arguments: JSON.stringify(block.input) } : [],
        ),
        input_tokens:
          usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0),
        output_tokens: usage.output_tokens,
      }
    },
  }
}
