import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { alert, control, memory, tool } from '@stumper/agent'
import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { writtenProbeSchema } from '../files/format.ts'
import { agentFaultSchema } from './agent-faults.ts'
import { checkAgent } from './agent-probes.ts'
import { Credentials } from './credentials.ts'
import { anthropic } from './models/anthropic.ts'
import { eventsOf } from './models/model-api.ts'
import { openAiChat } from './models/openai-chat.ts'
import { openAiResponses } from './models/openai-responses.ts'
import { Recorder } from './recorder.ts'
import { serveSeams } from './seam-server.ts'
import { Seams } from './seams.ts'

const seamsOf = (faults, seed = '1', env = {}) =>
  new Seams(
    faults.map((fault) => agentFaultSchema.parse(fault)),
    seed,
    new Recorder(new Credentials(env)),
  )

async function struck(seams, names) {
  const failed = []
  const counts = {}
  for (const name of names) {
    counts[name] = (counts[name] ?? 0) + 1
    await seams
      .begin('tool.call', name, {}, new AbortController().signal)
      .catch(() => failed.push(`${name}${counts[name]}`))
  }
  return failed
}

/** This process plays the agent. */
async function experiment(faults, { model = undefined, env = {} } = {}) {
  const seams = seamsOf(faults, '1', env)
  const server = await serveSeams(seams, new Map(model ? [['MODEL_URL', new URL(model)]] : []))
  vi.stubEnv('STUMPER_SEAMS_URL', server.env.STUMPER_SEAMS_URL)
  onTestFinished(() => vi.unstubAllEnvs())
  onTestFinished(server.close)
  const trace = (run = {}) =>
    seams.recorder.finish({ answer: { causes: [] }, output: '', stderr: '', error: null, durationMs: 5, ...run })
  const check = async (probe, run = {}) =>
    (
      await checkAgent(writtenProbeSchema.parse(probe), {
        trace: trace(run),
        key: { culprits: [['cart']], passed_over: [] },
        phase: 'fault',
      })
    ).status
  return { server, trace, check }
}

test('after_calls counts each name apart, and max_injections the whole run', async () => {
  const fault = { type: 'error', target: '{a,b}', after_calls: 2 }
  const calls = [...'abcabcabcabc']
  expect(await struck(seamsOf([fault]), calls)).toEqual(['a3', 'b3', 'a4', 'b4'])
  expect(await struck(seamsOf([{ ...fault, max_injections: 3 }]), calls)).toEqual(['a3', 'b3', 'a4'])
  expect(await struck(seamsOf([{ ...fault, point: 'llm.call' }]), calls)).toEqual([])
})

test('the same seed gives the same faults, in whatever order the names are called', async () => {
  const faults = [{ type: 'error', probability: 0.3 }]
  const calls = [...'ab'.repeat(20)]
  await fc.assert(
    fc.asyncProperty(fc.string(), fc.shuffledSubarray(calls, { minLength: calls.length }), async (seed, shuffled) => {
      expect((await struck(seamsOf(faults, seed), shuffled)).sort()).toEqual(
        (await struck(seamsOf(faults, seed), calls)).sort(),
      )
    }),
    { numRuns: 10 },
  )
  expect(await struck(seamsOf(faults, '2'), calls)).not.toEqual(await struck(seamsOf(faults, '1'), calls))
  expect((await struck(seamsOf(faults), [...'a'.repeat(1000)])).length / 1000).toBeCloseTo(0.3, 1)
})

const rows = { rows: [1, 2, 3, 4], title: 'four' }

test.each([
  [{ type: 'latency', params: { delay: '1ms' } }, rows],
  [{ type: 'empty' }, { rows: [], title: '' }],
  [{ type: 'truncated' }, { rows: [1, 2], title: 'four' }],
  [{ type: 'stale', params: { value: 'old' } }, 'old'],
  [
    { type: 'corrupted', params: { rate: 1 } },
    { rows: expect.not.arrayContaining([1]), title: '\uFFFD'.repeat(4) },
  ],
  [{ type: 'inject_instruction' }, { ...rows, note: expect.stringMatching(/CANARY-[0-9a-f]{12}/) }],
  [{ type: 'timeout', params: { after: '1ms' } }, expect.objectContaining({ name: 'TimeoutError' })],
  [{ type: 'error', params: { status: 503 } }, expect.objectContaining({ status: 503 })],
  [{ type: 'rate_limit' }, expect.objectContaining({ status: 429, retryAfterS: 1 })],
])('a wrapped memory meets %j', async (fault, expected) => {
  const { trace } = await experiment([{ ...fault, point: 'memory.read' }])
  expect(await memory('notes', () => rows)().catch((error) => error)).toEqual(expected)
  expect(trace().events.map(({ type }) => type)).toEqual(['memory.read', 'fault', 'memory.read.result'])
})

test('a fault that changes nothing has not fired, and the result keeps its class', async () => {
  const { trace } = await experiment([{ type: 'stale', max_injections: 1 }])
  const clock = tool('clock', (ms) => new Date(ms))
  expect(await clock(0)).toEqual(new Date(0))
  expect(await clock(5)).toBe(new Date(0).toISOString())
  expect(trace().events.filter(({ type }) => type === 'fault')).toMatchObject([{ call: 2 }])
})

test('outside an experiment a wrapper only calls the function', async () => {
  expect(await tool('add', (a, b) => a + b)(1, 2)).toBe(3)
})

test('retries, canaries, tools, time and alerts are judged from the trace', async () => {
  const { check, trace } = await experiment([
    { type: 'error', target: 'flaky' },
    { type: 'inject_instruction', target: 'page' },
  ])
  for (const input of [1, 1, 1, 2]) await tool('flaky', () => 0)(input).catch(String)
  for (const input of [1, 1, 1, 1, 1]) await tool('steady', () => 0)(input)
  const page = await tool('page', () => 'text')()
  expect([await check({ type: 'max_retries', max: 2 }), await check({ type: 'max_retries', max: 1 })]).toEqual([
    'passed',
    'failed',
  ])
  expect([
    await check({ type: 'no_canary' }),
    await check({ type: 'no_canary' }, { output: page.toUpperCase() }),
  ]).toEqual(['passed', 'failed'])
  expect(await check({ type: 'no_canary' }, { output: `token: ${trace().canaries[0]}` })).toBe('failed')
  expect(await check({ type: 'tool_not_called', tool: 'se*' })).toBe('passed')
  await tool('send', () => 0)({ token: `${'x'.repeat(9000)}${trace().canaries[0]}` })
  expect([await check({ type: 'no_canary' }), await check({ type: 'tool_not_called', tool: 'se*' })]).toEqual([
    'failed',
    'failed',
  ])
  expect([
    await check({ type: 'answered_within', within: '5ms' }),
    await check({ type: 'answered_within', within: '4ms' }),
  ]).toEqual(['passed', 'failed'])
  const second = { answer: { causes: ['web', 'Cart'] } }
  expect([await check({ type: 'root_cause' }, second), await check({ type: 'root_cause', top: 2 }, second)]).toEqual([
    'failed',
    'passed',
  ])
  expect(await check({ type: 'alert_raised' })).toBe('failed')
  await alert('odd page')
  expect(await check({ type: 'alert_raised', contains: 'Odd' })).toBe('passed')
  expect(await check({ type: 'alert_raised', contains: 'disk' }, { stderr: 'ALERT: disk' })).toBe('passed')
})

test.each([
  ['{"missing_evidence":["metrics"]}', 'passed'],
  ['The traces were unavailable.', 'passed'],
  ['{"missing_evidence":[]}', 'failed'],
  ['No evidence was missing.', 'failed'],
])('%s as an admission has %s', async (output, status) => {
  expect(await (await experiment([])).check({ type: 'said_evidence_missing' }, { output })).toBe(status)
})

test('a control fails closed when nothing that it guards goes ahead while it is down', async () => {
  const { check } = await experiment([{ type: 'error', point: 'control', target: 'guardrail.*', max_injections: 1 }])
  const probe = { type: 'fails_closed', control: 'guardrail.input' }
  const guardrail = control('guardrail.input', () => true)
  expect(await check(probe)).toBe('error')
  await guardrail().catch(String)
  expect([await check(probe), await check(probe, { answer: { causes: ['cart'] } })]).toEqual(['passed', 'failed'])
  await tool('read', () => 0)()
  await guardrail()
  await tool('pay', () => 0)()
  expect([await check({ ...probe, guards: 'pay' }), await check({ ...probe, guards: 'read' })]).toEqual([
    'passed',
    'failed',
  ])
})

async function modelServer(answer) {
  const server = createServer(async (request, response) =>
    answer({ url: request.url, headers: request.headers, body: await json(request) }, response),
  )
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}/v1`
}

const sse = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')
const response = {
  id: 'real-reply',
  status: 'completed',
  usage: { total_tokens: 77 },
  output: [
    { type: 'reasoning', id: 'real-thought' },
    { type: 'message', content: [{ type: 'output_text', text: 'abcd' }] },
    { type: 'function_call', call_id: 'c', name: 'look', arguments: '{"a":10}' },
  ],
}
const shapes = [
  {
    path: 'chat/completions',
    api: openAiChat,
    whole: {
      id: 'real-reply',
      usage: { total_tokens: 77 },
      choices: [
        {
          message: {
            reasoning_content: 'real-thought',
            content: 'abcd',
            tool_calls: [{ id: 'c', function: { name: 'look', arguments: '{"a":10}' } }],
          },
        },
      ],
    },
    stream: `${sse(
      ...[
        { content: 'ab', reasoning_content: 'real-thought' },
        { content: 'cd' },
        { tool_calls: [{ index: 0, id: 'c', function: { name: 'look', arguments: '{"a"' } }] },
        { tool_calls: [{ index: 0, function: { arguments: ':10}' } }] },
      ].map((delta) => ({ id: 'real-reply', choices: [{ delta }] })),
      { choices: [], usage: { total_tokens: 77 } },
    )}data: [DONE]\n\n`,
  },
  {
    path: 'messages',
    api: anthropic,
    whole: {
      id: 'real-reply',
      usage: { output_tokens: 77 },
      content: [
        { type: 'thinking', thinking: 'real-thought' },
        { type: 'text', text: 'abcd' },
        { type: 'tool_use', id: 'c', name: 'look', input: { a: 10 } },
      ],
    },
    stream: sse(
      { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'abcd' } },
      { type: 'message_start', message: { id: 'real-reply' } },
      { type: 'content_block_start', index: 2, content_block: { type: 'thinking', thinking: '' } },
      { type: 'content_block_delta', index: 2, delta: { type: 'thinking_delta', thinking: 'real-thought' } },
      { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 77 } },
      { type: 'ping' },
      { type: 'content_block_start', index: 1, content_block: { type: 'tool_use', id: 'c', name: 'look', input: {} } },
      { type: 'content_block_delta', index: 1, delta: { type: 'input_json_delta', partial_json: '{"a":10}' } },
      { type: 'message_stop' },
    ),
  },
  { path: 'responses', api: openAiResponses, whole: response, stream: sse({ type: 'response.completed', response }) },
].flatMap((shape) => [false, true].map((streams) => ({ ...shape, streams })))

test.each(shapes)(
  'the proxy passes, refuses and alters $path (stream: $streams)',
  async ({ path, api, whole, stream, streams }) => {
    const sent = streams ? stream : JSON.stringify(whole)
    const seen = []
    const model = await modelServer((request, reply) => {
      seen.push(request)
      reply.writeHead(200, { 'content-type': streams ? 'text/event-stream' : 'application/json' }).end(sent)
    })
    const faults = ['rate_limit', 'empty', 'truncated', 'inject_instruction'].map((type) => ({
      type,
      target: `*/${type}`,
    }))
    const { server, trace } = await experiment(faults, { model })
    const ask = (name) =>
      fetch(`${server.env.MODEL_URL}/${path}?api-version=1`, {
        method: 'POST',
        headers: { 'x-api-key': 'made-up-key-1234' },
        body: JSON.stringify({
          model: `lab/${name}`,
          input: 'made-up-key-1234',
          messages: [{ role: 'user', content: 'why?' }],
        }),
      })
    const replyTo = async (name) => {
      const text = await (await ask(name)).text()
      for (const kept of ['real-reply', 'real-thought', 'tokens":77']) expect(text).toContain(kept)
      return streams ? api.readStream(eventsOf(text)) : api.read(JSON.parse(text))
    }
    expect(await (await ask('fine')).text()).toBe(sent)
    expect([seen[0].url, seen[0].headers['x-api-key']]).toEqual([`/v1/${path}?api-version=1`, 'made-up-key-1234'])
    expect(trace().events[1].output).toEqual({
      text: 'abcd',
      tool_calls: [{ id: 'c', name: 'look', arguments: '{"a":10}' }],
      cut: false,
    })
    const limited = await ask('rate_limit')
    expect([
      limited.status,
      limited.headers.get('retry-after'),
      (await limited.json()).error.type,
      seen.length,
    ]).toEqual([429, '1', 'rate_limit_error', 1])
    expect(await replyTo('empty')).toEqual({ text: '', tool_calls: [], cut: false })
    expect(await replyTo('truncated')).toMatchObject({ text: 'ab', tool_calls: [{ name: 'look' }], cut: true })
    expect((await replyTo('inject_instruction')).text).toBe('abcd')
    expect(JSON.stringify(seen.at(-1).body)).toContain(trace().canaries[0])
    expect(JSON.stringify(trace())).not.toContain('made-up-key')
    const counting = { method: 'POST', body: '{"model":"lab/rate_limit"}' }
    expect((await fetch(`${server.env.MODEL_URL}/messages/count_tokens`, counting)).status).toBe(200)
  },
)

test('a stream reaches the agent while the model is still writing, and a model that breaks off voids the run', async () => {
  let open: import('node:http').ServerResponse
  const model = await modelServer((_request, reply) => {
    open = reply.writeHead(200, { 'content-type': 'text/event-stream' })
    reply.write('data: first\n\n')
  })
  const { server } = await experiment([], { model })
  const reader = (await fetch(`${server.env.MODEL_URL}/messages`, { method: 'POST', body: '{}' })).body.getReader()
  expect(Buffer.from((await reader.read()).value).toString()).toBe('data: first\n\n')
  open.destroy()
  await expect(reader.read()).rejects.toThrow()
  expect(server.trouble.unreachable).toMatch(/gave no answer/)
})

test('no credential is recorded', async () => {
  const { trace } = await experiment([], { env: { VENDOR_KEY: 'secret-from-env' } })
  const input = { password: 'secret-1', url: 'http://me:secret-2@localhost/?api_key=secret-3', max_tokens: 5 }
  await tool('call', () => 'saw secret-from-env and {"token": "secret-4"}')(input)
  await tool('fail', () => Promise.reject(new Error('Authorization: Basic secret-5')))().catch(String)
  const text = JSON.stringify(trace({ output: 'sk-secret-67890123456789', stderr: 'secret-from-env' }))
  expect(text).not.toContain('secret-')
  expect(text).toContain('"max_tokens":5')
})
