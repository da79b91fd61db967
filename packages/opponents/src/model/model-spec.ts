import { parseArgs } from 'node:util'
import type { Environment } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { z } from 'zod'

export const modelPrefix = 'model:'

const limit = (fallback: number) => z.coerce.number().int().min(1).default(fallback)
const optionsSchema = z.object({
  api: z.enum(['openai', 'anthropic']).optional(),
  'max-steps': limit(30),
  'max-tokens': limit(500_000),
})

export interface ModelSpec {
  name: string
  api: 'openai' | 'anthropic' | undefined
  /** Over one puzzle: requests to the model, and their tokens in and out. */
  mostSteps: number
  mostTokens: number
}

/** Reads `model:NAME --api anthropic --max-steps 20 --max-tokens 100000`. */
export function parseModel([first = '', ...args]: readonly string[]): ModelSpec {
  const name = first.slice(modelPrefix.length)
  if (!name) throw new BadInput('Name the model, as in --opponent model:gpt-5-mini.')
  try {
    const text = { type: 'string' } as const
    const { values } = parseArgs({ args, options: { api: text, 'max-steps': text, 'max-tokens': text } })
    const options = optionsSchema.parse(values)
    return { name, api: options.api, mostSteps: options['max-steps'], mostTokens: options['max-tokens'] }
  } catch (error) {
    const reason = error instanceof z.ZodError ? `--${error.issues[0]?.path.join()} is not valid` : messageOf(error)
    throw new BadInput(`${first} takes --api openai or anthropic, --max-steps N and --max-tokens N. ${reason}.`)
  }
}

/** No vendor's address is assumed. With both set, a model whose name begins with `claude` goes to Anthropic's API. */
export function endpointOf(
  model: ModelSpec,
  env: Environment,
): { api: 'openai' | 'anthropic'; baseURL: string; apiKey: string } {
  const isAnthropic = env.ANTHROPIC_BASE_URL && (!env.OPENAI_BASE_URL || model.name.startsWith('claude'))
  const api = model.api ?? (isAnthropic ? 'anthropic' : 'openai')
  const baseURL = env[`${api.toUpperCase()}_BASE_URL`]?.trim() ?? ''
  if (!/^https?:$/.test(URL.parse(baseURL)?.protocol ?? ''))
    throw new BadInput(
      `The model ${model.name} needs its endpoint. Set OPENAI_BASE_URL, such as https://api.openai.com/v1, or ANTHROPIC_BASE_URL, such as https://api.anthropic.com.`,
    )
  // A local server wants no key, and the clients want one.
  return { api, baseURL, apiKey: env[`${api.toUpperCase()}_API_KEY`] || 'no-key-is-set' }
}
