import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { splitCommand } from '@stumper/runtime'
import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { ToolError } from './case.ts'
import { confinementProblem } from './confinement/support.ts'
import { parseOpponent, parseOpponents, requireProgram } from './opponent.ts'
import { printedAnswer } from './printed-answer.ts'
import { runOpponent } from './runner.ts'
import { serveTools } from './tool-server.ts'

const window = { start_ms: 0, end_ms: 1 }
const tool = (name, call) => ({ name, description: name, input: z.object({ word: z.string().optional() }), call })
const incident = {
  symptom: { summary: 'slow', alerts: [], windows: { normal: window, abnormal: window } },
  tools: [tool('echo', async (args) => args), tool('broken', () => Promise.reject(new Error('/packs/cart-delay')))],
}

function run(script, options = {}, env = [], unconfined = confinementProblem() !== undefined) {
  const command = [process.execPath, '--input-type=module', '-e', script]
  return runOpponent({ name: 'a', version: '', command, env, unconfined }, incident, { timeoutMs: 60_000, ...options })
}

test('a command gets the symptom and the tools, and its last JSON object is the answer', async () => {
  const { answer, error } = await run(`
    import { json } from 'node:stream/consumers'
    const { summary } = await json(process.stdin)
    const reply = await fetch(process.env.STUMPER_TOOLS_URL + '/echo', { method: 'POST', body: '{"word":"cart"}' })
    console.log('thinking\\n' + JSON.stringify({ causes: [(await reply.json()).word, summary], version: 2 }, null, 2) + '\\nbye')`)
  expect(error).toBeNull()
  expect(answer).toMatchObject({ opponent: 'a', version: '2', causes: ['cart', 'slow'], status: 'answered' })
})

test.each([
  ['console.log(JSON.stringify({ causes: ["a"] })); console.error("boom"); process.exitCode = 3', /code 3: boom/],
  ['console.log("it was the cart")', /no JSON object/],
])('%s counts as a crash', async (script, details) => {
  expect((await run(script)).answer).toMatchObject({
    status: 'crashed',
    causes: [],
    details: expect.stringMatching(details),
  })
})

test('a command that runs out of time is ended', async () => {
  expect((await run('setInterval(() => {}, 1000)', { timeoutMs: 50 })).answer.status).toBe('timed-out')
})

test('a stop ends the command and its children, and records no answer', async () => {
  const pidFile = join(scratchFolder(), 'pid')
  const stop = new AbortController()
  const running = run(
    `import { spawn } from 'node:child_process'
    spawn('sh', ['-c', 'echo $$ > ${pidFile}.new; mv ${pidFile}.new ${pidFile}; exec sleep 600'])`,
    { signal: stop.signal },
    [],
    true,
  )
  await vi.waitUntil(() => existsSync(pidFile), { timeout: 60_000 })
  stop.abort(new Error('stopped'))
  await expect(running).rejects.toThrow('stopped')
  const stat = `/proc/${readFileSync(pidFile, 'utf8').trim()}/stat`
  await vi.waitUntil(() => !existsSync(stat) || / Z /.test(readFileSync(stat, 'utf8')), { timeout: 60_000 })
})

test('only named variables are handed on, and a key that is printed is not recorded', async () => {
  vi.stubEnv('MODEL_API_KEY', 'a-very-secret-value')
  vi.stubEnv('NATS_URL', 'nats://127.0.0.1:1')
  onTestFinished(() => vi.unstubAllEnvs())
  const script = 'console.log(JSON.stringify({ causes: Object.keys(process.env), details: process.env.MODEL_API_KEY }))'
  const { answer } = await run(script, {}, ['MODEL_API_KEY'])
  expect(answer.causes).toContain('MODEL_API_KEY')
  expect(answer.causes).not.toContain('NATS_URL')
  expect(answer.details).toBe('[redacted]')
})

test('HTTP and MCP pass the same interceptor, and a failure of ours is kept from the opponent', async () => {
  const server = await serveTools(incident.tools, async (call, next) => {
    if (call.args.word === 'limit') throw new ToolError('slow down', 429, 2)
    return next()
  })
  onTestFinished(() => server.close())
  const client = new Client({ name: 'test', version: '1' })
  await client.connect(new StreamableHTTPClientTransport(new URL(server.mcpUrl)))
  onTestFinished(() => client.close())
  const post = (name, body) => fetch(`${server.toolsUrl}/${name}`, { method: 'POST', body })

  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['echo', 'broken'])
  expect((await client.callTool({ name: 'echo', arguments: { word: 'hi' } })).content[0].text).toBe('{"word":"hi"}')
  expect((await client.callTool({ name: 'echo', arguments: { word: 'limit' } })).isError).toBe(true)
  const limited = await post('echo', '{"word":"limit"}')
  expect([limited.status, limited.headers.get('retry-after')]).toEqual([429, '2'])
  expect((await post('echo', '{')).status).toBe(400)
  expect((await post('absent')).status).toBe(404)
  expect(server.failure()).toBeNull()
  expect(await (await post('broken')).text()).not.toContain('cart')
  expect(server.failure()).toBe('/packs/cart-delay')
})

test('an opponent is read from one line, and its script is found from any folder', () => {
  const folder = scratchFolder()
  writeFileSync(join(folder, 'my agent.mjs'), '')
  expect(parseOpponent('mine@1.2=node "my agent.mjs" --depth=3', [], folder)).toMatchObject({
    name: 'mine',
    version: '1.2',
    command: ['node', join(folder, 'my agent.mjs'), '--depth=3'],
    env: [],
  })
  expect(parseOpponent('python3 -u rca.py --a=b').name).toBe('rca')
})

test.each([
  [() => parseOpponent('a='), /needs a command/],
  [() => parseOpponent('a=node "x'), /never closed/],
  [() => parseOpponent('a=cat x | jq'), /No shell/],
  [() => parseOpponent('panel=node x'), /built-in judge/],
  [() => parseOpponent('a=node x', ['AEGIS_TOKEN']), /AEGIS_TOKEN/],
  [() => parseOpponents(['a=node x', 'a=node y']), /Two opponents/],
  [() => parseOpponents(['a@1=node x', 'a=node y']), /Two opponents/],
  [() => requireProgram(parseOpponent('a=no-such-program')), /no-such-program/],
])('a bad opponent is refused with the cause (%#)', (parse, message) => {
  expect(parse).toThrow(message)
})

test('quoted words and printed answers survive the round trip', () => {
  const words = fc.array(fc.string().filter((word) => !word.includes("'")))
  fc.assert(
    fc.property(words, (all) => void expect(splitCommand(all.map((word) => `'${word}'`).join(' '))).toEqual(all)),
  )
  const causes = fc.array(fc.string().map((text) => text.trim() || 'cart'))
  fc.assert(
    fc.property(causes, fc.string(), fc.constantFrom(0, 2), (causes, noise, indent) => {
      const printed = `${noise}\r\n${JSON.stringify({ causes, more: { a: 1 } }, null, indent)}\r\n${noise}`
      expect(printedAnswer(printed)?.causes).toEqual(causes)
    }),
  )
})

test.each(['"cart"', '[""]', 'null'])('a last answer of %s is none, and no draft stands in for it', (causes) => {
  expect(printedAnswer(`{"causes": ["draft"]}\n{"causes": ${causes}}\n`)).toBeUndefined()
})
