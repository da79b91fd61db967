import { startService } from '@stumper/runtime'
import { expect, test } from 'vitest'
import { freshConsole } from '../../../../test/support/console.ts'
import { consoleService } from '../index.ts'

const start = 'POST /api/systems/shop/campaign/start'

test('an address beyond loopback is refused without a token, before anything listens', async () => {
  const { env } = await freshConsole()
  for (const STUMPER_CONSOLE_TOKEN of ['', 'short'])
    await expect(
      startService(consoleService, { ...env, STUMPER_HOST: '0.0.0.0', STUMPER_CONSOLE_TOKEN }),
    ).rejects.toThrow(/only with a token/)
})

test('with a token, every route but the health checks needs it', async () => {
  const { call } = await freshConsole({ STUMPER_CONSOLE_TOKEN: 'a-token-for-this-test' })
  const bearer = { authorization: 'Bearer a-token-for-this-test' }
  const { paths } = (await call('GET /docs/json', undefined, bearer)).json
  const documented = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{.*?\}/g, 'shop')}`),
  )
  expect(documented).toContain(start)
  const guarded = documented.filter((route) => !/ \/(healthz|readyz)$/.test(route))
  for (const route of [...guarded, 'GET /', 'GET /metrics', 'GET /docs', 'GET /docs/static/index.css', 'GET /nowhere'])
    expect([route, (await call(route, undefined, { authorization: 'Bearer wrong' })).status]).toEqual([route, 401])
  for (const route of ['GET /healthz', 'GET /readyz']) expect((await call(route)).status).toBe(200)
  const basic = { authorization: `Basic ${btoa('anyone:a-token-for-this-test')}`, host: 'stumper.example' }
  expect((await call('GET /metrics', undefined, basic)).status).toBe(200)
})

test('a page from another site cannot drive or read it', async () => {
  const { call, url, log } = await freshConsole({ STUMPER_CONSOLE_HOSTS: 'stumper.example' })
  const foreign = [
    { origin: 'https://other.example' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { 'sec-fetch-site': 'cross-site' },
    { host: 'other.example', origin: 'http://other.example' },
    { host: '127.0.0.1.other.example' },
  ]
  for (const headers of foreign)
    for (const route of [start, 'GET /api/systems']) expect((await call(route, undefined, headers)).status).toBe(403)
  expect((await call(start, '{}', { 'content-type': 'text/plain' })).status).toBe(415)
  expect(await log.lastSeq()).toBe(0)
  const welcome = [
    { origin: url },
    { host: 'stumper.example' },
    { origin: 'https://stumper.example' },
    { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' },
  ]
  for (const headers of welcome) expect((await call('GET /api/systems', undefined, headers)).status).toBe(200)
})
