// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the system file's placeholders
import { createServer } from 'node:http'
import { listen, stopListening } from '@stumper/runtime'
import { seededRandom } from '@stumper/shared'
import { expect, onTestFinished, test } from 'vitest'
import { Load } from './load.ts'
import { plannedRequests } from './requests.ts'

const load = {
  rate: 50,
  timeout: '1m',
  requests: [
    { method: 'GET', path: '/café/${int:1-3}?q=${one:a&b}', weight: 3, headers: {} },
    { method: 'POST', path: '/b', weight: 1, headers: { 'X-User': 'u${int:7-7}' }, json: { say: ['${one:"}'], n: 2 } },
  ],
}

function first(count, seed) {
  const requests = plannedRequests(load, seededRandom(seed))
  return Array.from({ length: count }, () => requests.next().value)
}

test('a seed fixes the requests, which keep the rate and the weights', () => {
  const requests = first(10_000, 1)
  expect(first(50, 1)).toEqual(requests.slice(0, 50))
  expect(first(50, 2)).not.toEqual(requests.slice(0, 50))
  expect(requests.reduce((sum, { afterMs }) => sum + afterMs, 0) / 10_000).toBeCloseTo(20, 0)
  expect(requests.filter(({ body }) => body).length / 10_000).toBeCloseTo(0.25, 1)
})

test('what is drawn stays text in a path and in JSON', () => {
  const requests = first(100, 1)
  expect(new Set(requests.map(({ path }) => path))).toEqual(
    new Set(['/b', ...[1, 2, 3].map((n) => `/caf%C3%A9/${n}?q=a%26b`)]),
  )
  const { body, headers } = requests.find(({ path }) => path === '/b')
  expect(JSON.parse(body)).toEqual({ say: ['"'], n: 2 })
  expect(headers).toEqual({ 'content-type': 'application/json', 'x-user': 'u7' })
})

test('the load goes on while the system answers nothing', async () => {
  let held = 0
  const server = createServer(() => held++)
  const running = new Load(load, await listen(server), 60_000)
  onTestFinished(() => running.stop().then(() => stopListening(server)))
  void running.run(seededRandom(1))
  await expect.poll(() => held, { timeout: 60_000 }).toBeGreaterThan(30)
})
