import { createServer } from 'node:http'
import { expect, it, vi } from 'vitest'
import { z } from 'zod'
import { Refusal, UpstreamError } from './errors.ts'
import { listening } from './testing.ts'

for (const signal of ['TRACES', 'METRICS', 'LOGS']) vi.stubEnv(`OTEL_${signal}_EXPORTER`, 'none')
const { Peer } = await import('./peer.ts')
const { log } = await import('./telemetry.ts')
log.level = 'silent'

const reply = (status, body) => (response) => response.writeHead(status).end(body)
const good = reply(200, '{"n":1}')

/** Calls a server that gives these answers in turn. */
async function call(policy, ...answers) {
  const port = await listening(createServer((_, response) => answers.shift()(response)))
  vi.stubEnv('STOCK_URL', `http://127.0.0.1:${port}`)
  return new Peer('stock', { timeoutMs: 60_000, ...policy }).call('GET', '/', z.object({ n: z.number() }))
}

it('retries a failure and a reset', async () => {
  expect(await call({ retries: 2 }, reply(503, ''), (response) => response.destroy(), good)).toEqual({ n: 1 })
})

it('passes a refusal on, without a retry', async () => {
  const error = await call({ retries: 1 }, reply(402, '{"refused":"declined"}'), good).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(Refusal)
  expect(error).toMatchObject({ status: 402, message: 'declined' })
})

it.each([
  ['a body that is not JSON', reply(200, '<html>')],
  ['a body of the wrong shape', reply(200, '{"n":"one"}')],
  ['a body that is cut off', (response) => response.write('{"n"', () => response.destroy())],
  ['an unknown route', reply(404, '{"error":"no such route"}')],
])('blames the peer for %s', async (_, answer) => {
  await expect(call({}, answer)).rejects.toThrow(UpstreamError)
})

it('gives up on a peer that hangs', async () => {
  await expect(call({ timeoutMs: 20 }, () => undefined)).rejects.toThrow('stock: timed out after 20 ms')
})
