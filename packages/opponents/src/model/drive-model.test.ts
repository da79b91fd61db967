import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { listen, stopListening } from '@stumper/runtime'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { parseOpponent, requireProgram } from '../opponent.ts'
import { runOpponent } from '../runner.ts'

const window = { start_ms: 0, end_ms: 1 }
const incident = {
  symptom: { summary: 'slow', alerts: [], windows: { normal: window, abnormal: window } },
  tools: [{ name: 'look', description: 'look', input: z.object({}), call: async () => ({ slowest: 'cart' }) }],
}

const replies = {
  openai: (name, input) => ({
    choices: [
      {
        message: {
          role: 'assistant',
          content: 'Let me see.',
          tool_calls: [{ id: 'c', type: 'function', function: { name, arguments: JSON.stringify(input) } }],
        },
      },
    ],
    usage: { prompt_tokens: 100, completion_tokens: 10 },
  }),
  anthropic: (name, input) => ({
    content: [
      { type: 'thinking', thinking: 'hm', signature: 'signed' },
      { type: 'text', text: 'Let me see.' },
      { type: 'tool_use', id: 'c', name, input },
    ],
    usage: { input_tokens: 100, output_tokens: 10 },
  }),
}

/** `script` gets the request as text, and gives a tool and its arguments, or a status. */
async function run(api, script, flags = '') {
  const requests = []
  const server = createServer(async (request, response) => {
    requests.push(await json(request))
    const step = script(JSON.stringify(requests.at(-1)))
    const failure = { error: { message: 'made-up-key-1234 is no key' } }
    response.writeHead(Array.isArray(step) ? 200 : step, { 'content-type': 'application/json' })
    response.end(JSON.stringify(Array.isArray(step) ? replies[api](...step) : failure))
  })
  onTestFinished(() => stopListening(server))
  const prefix = api.toUpperCase()
  const env = {
    [`${prefix}_BASE_URL`]: `http://127.0.0.1:${await listen(server)}`,
    [`${prefix}_API_KEY`]: 'made-up-key-1234',
  }
  return {
    requests,
    ...(await runOpponent(parseOpponent(`model:lab/small --api ${api} ${flags}`), incident, {
      timeoutMs: 60_000,
      env,
    })),
  }
}

test.each(['openai', 'anthropic'])('a model drives the tools through the %s API', async (api) => {
  const { answer, transcript, requests } = await run(api, (seen) =>
    seen.includes('slowest') ? ['submit_answer', { causes: ['cart'] }] : ['look', {}],
  )
  expect(answer).toMatchObject({
    opponent: 'lab-small',
    status: 'answered',
    causes: ['cart'],
    calls: [{ tool: 'look', args: '{}', says: 'Let me see.' }],
    usage: { steps: 2, input_tokens: 200, output_tokens: 20 },
  })
  expect(JSON.stringify(transcript)).toMatch(/Let me see.*slowest.*submit_answer/)
  expect([requests[0].model, JSON.stringify(requests[1]).includes('signed')]).toEqual([
    'lab/small',
    api === 'anthropic',
  ])
})

test.each([
  ['--max-steps 3', 3],
  ['--max-tokens 500', 4],
])('with %s it is told of its last step, and then stopped', async (flags, steps) => {
  const { answer, requests } = await run('openai', () => ['look', {}], flags)
  expect(answer).toMatchObject({ status: 'timed-out', usage: { steps } })
  expect(requests.at(-1).tools.map((tool) => tool.function.name)).toEqual(['submit_answer'])
})

test('a model that refuses is a crash, with no key in its details', async () => {
  expect((await run('anthropic', () => 401)).answer).toMatchObject({
    status: 'crashed',
    details: expect.stringMatching(/401.*\[redacted\] is no key/),
  })
})

test('a model needs its endpoint, and takes only its own options', () => {
  expect(() => requireProgram(parseOpponent('model:small'))).toThrow('OPENAI_BASE_URL')
  expect(() => parseOpponent('model:small --max-steps many')).toThrow('--max-steps is not valid')
})
