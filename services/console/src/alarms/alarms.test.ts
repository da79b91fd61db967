import { once } from 'node:events'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { freshConsole } from '../../../../test/support/console.ts'
import { serveInTest } from '../../../../test/support/event-log.ts'
import { lost, scriptedCampaign } from '../../../../test/support/scripted-campaign.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { withWaits } from '../../../../test/support/waits.ts'
import { consoleService } from '../index.ts'

const eventually = { timeout: 60_000 }

/** Turns the first POST down, as a busy receiver would. */
async function receiver() {
  const posts = []
  let calls = 0
  const server = createServer(async (request, response) => {
    const body = await json(request)
    if (calls++ > 0) posts.push(body)
    response.writeHead(calls === 1 ? 503 : 204).end()
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return { posts, url: `http://127.0.0.1:${server.address().port}/hook` }
}

test('failed rounds in a row write unhealthy, and a success removes it and touches heartbeat', async () => {
  const signs = join(scratchFolder(), 'signs')
  const served = await freshConsole({ STUMPER_HEARTBEAT_DIR: signs, STUMPER_ESCALATE_AFTER: '2' })
  const script = await scriptedCampaign(served)
  const metrics = async () => (await served.call('GET /metrics')).text
  for (const id of await script.plan('cart', 'stock')) await script.grade(id, lost)
  await expect.poll(metrics, eventually).toContain('stumper_failed_rounds_in_a_row{system="shop"} 1')
  expect(existsSync(join(signs, 'unhealthy'))).toBe(false)
  await script.play('cart', lost)
  await expect.poll(() => readFileSync(join(signs, 'unhealthy'), 'utf8'), eventually).toMatch(/^shop: .*last 2 rounds/)
  expect(existsSync(join(signs, 'heartbeat'))).toBe(false)
  const playedFrom = Date.now()
  await script.play('cart')
  await served.call('GET /api/systems')
  const sinceOutcome = Number(/^stumper_seconds_since_last_outcome\{system="shop"\} (.+)$/m.exec(await metrics())?.[1])
  expect(sinceOutcome * 1000).toBeLessThanOrEqual(Date.now() - playedFrom)
  await served.stop()
  expect(existsSync(join(signs, 'unhealthy'))).toBe(false)
  expect(statSync(join(signs, 'heartbeat')).mtimeMs).toBeGreaterThanOrEqual(playedFrom - 1)
})

test('the webhook hears of each pause and resume once, also across a restart', async () => {
  const { posts, url } = await receiver()
  const served = await freshConsole({ STUMPER_WEBHOOK_URL: url })
  await scriptedCampaign(served)
  await served.systems.command('shop', { do: 'pause', pause: { kind: 'no-ops', reason: 'Nothing lands.', tried: [] } })
  await expect.poll(() => posts.length, eventually).toBe(1)
  await served.stop()
  await served.systems.command('shop', { do: 'resume', reason: 'Mended.' })
  await serveInTest(consoleService, served.env)
  await expect.poll(() => posts.at(-1).event, eventually).toBe('resumed')
  expect(posts).toMatchObject([
    {
      event: 'paused',
      system: 'shop',
      campaign: 'c1',
      kind: 'no-ops',
      text: 'stumper: shop paused (simulated). Nothing lands.',
    },
    { event: 'resumed', reason: 'Mended.' },
  ])
})

test('a stall is posted once, and is unhealthy until the campaign is paused', async () => {
  const { posts, url } = await receiver()
  const served = await freshConsole({ STUMPER_WEBHOOK_URL: url, ...withWaits({ stall: 0.1, folderPoll: 0.05 }) })
  await scriptedCampaign(served)
  const unhealthy = () => existsSync(join(served.folder, 'unhealthy'))
  await expect.poll(() => posts.length > 0 && unhealthy(), eventually).toBe(true)
  await served.call('POST /api/systems/shop/campaign/pause')
  await expect.poll(() => posts.length > 1 && !unhealthy(), eventually).toBe(true)
  expect(posts.map(({ event }) => event)).toEqual(['stalled', 'paused'])
})
