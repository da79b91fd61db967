import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { histogramOf } from '@stumper/analysis'
import { profilesSchema, profileVersion } from '@stumper/shared'
import { type Browser, chromium } from 'playwright-core'
import { afterAll, expect, onTestFinished, type TestContext, test } from 'vitest'
import { freshConsole } from './support/console.ts'
import { needs, programPath } from './support/requirements.ts'
import { gradeOf, hard, scriptedCampaign } from './support/scripted-campaign.ts'
import { scratchFolder } from './support/stumper.ts'

const markupName = `<img src=x>"'&</svg>`
const path = ['web', 'checkout', '__proto__', 'cart', 'db']
const others = [markupName, 'constructor', ...Array.from({ length: 33 }, (_, index) => `service-number-${index}`)]
const services = [...path, ...others]
const calls = [
  ...path.slice(1).map((_, hop) => [hop, hop + 1]),
  ...others.map((_, index) => [index < 6 ? 0 : 3 + (index >> 1), 5 + index]),
]

/** Forty services, each with a server operation and a client operation for each call. */
function profileOf(start_ms: number, addedMs: number) {
  const operation = (service: string, name: string, kind: string) => {
    const slow = path.slice(0, -1).includes(service) && !others.includes(name)
    const duration = histogramOf(Array.from({ length: 40 }, (_, index) => 5 + index / 4 + (slow ? addedMs : 0)))
    const counts = { count: 40, errors: 0, own_errors: 0, childless: 0 }
    return {
      service,
      name,
      kind,
      root: name === 'GET /web',
      ...counts,
      duration,
      self: duration,
      reach: [[0, 40, 40]],
      slowest_trace: 't',
    }
  }
  const edge = (from: number, to: number) => ({
    from,
    to,
    count: 40,
    parents: 40,
    last: 0,
    errors: 0,
    disowned: 0,
    skewed: 0,
  })
  return {
    window: { start_ms, end_ms: start_ms + 300_000 },
    bucket_ms: 10_000,
    spans: 3160,
    operations: [
      ...services.map((service) => operation(service, `GET /${service}`, 'server')),
      ...calls.map(([from, to]) => operation(services[from], services[to], 'client')),
    ],
    edges: calls.flatMap(([from, to], index) => [
      edge(from, 40 + index),
      { ...edge(40 + index, to), transit: histogramOf([1]) },
    ]),
    services: [],
    gauges: [],
  }
}

async function campaignWithHardPuzzle(env: Record<string, string> = {}) {
  const served = await freshConsole(env)
  const script = await scriptedCampaign(served)
  await script.play(markupName)
  const id = await script.play('cart')
  const stored = {
    version: profileVersion,
    namespace: 'shop0',
    normal: profileOf(0, 0),
    abnormal: profileOf(300_000, 300),
  }
  const profiles = await served.log.objects.put(profilesSchema.parse(stored))
  await script.append(id, { type: 'puzzle.verified', data: { ...gradeOf('cart'), profiles } })
  await script.append(id, {
    type: 'puzzle.answered',
    data: { opponent: 'sleuth', causes: [markupName, 'web', 'WEB', 'cart'], details: markupName },
  })
  await script.append(id, { type: 'puzzle.answered', data: { opponent: 'sleuth', causes: [], status: 'crashed' } })
  await script.regrade(id, {
    ...hard,
    path: path.slice(0, -1),
    hard_by: 'sleuth',
    decoys: [{ service: markupName, evidence: 'Its pool ran dry.' }],
    scores: [
      {
        opponent: 'sleuth',
        version: '',
        top1: false,
        top3: true,
        reciprocal_rank: 1 / 3,
        precision: null,
        recall: null,
      },
    ],
  })
  return { ...served, script }
}

let browser: Browser | undefined
afterAll(() => browser?.close())

/** `troubles` gathers script errors, what the page's policy blocked, and any request that would leave `origin`. */
async function openPage(context: TestContext, origin: string, options = {}) {
  needs(context, 'chromium')
  browser ??= await chromium.launch({ executablePath: programPath('chromium') })
  const page = await browser.newPage(options)
  onTestFinished(() => page.close())
  page.setDefaultTimeout(120_000)
  const troubles: string[] = []
  page.on('pageerror', (error) => troubles.push(error.message))
  page.on('console', (message) => message.type() === 'error' && troubles.push(message.text()))
  await page.route(
    (url) => !url.href.startsWith(origin),
    (route) => route.abort().then(() => troubles.push(route.request().url())),
  )
  return { page, troubles }
}

test('a newcomer opens a hard puzzle and sees why it is hard, behind a token and with markup in the names', async (context) => {
  const { url } = await campaignWithHardPuzzle({ STUMPER_CONSOLE_TOKEN: 'a-token-for-this-test' })
  const { page, troubles } = await openPage(context, url, {
    httpCredentials: { username: 'me', password: 'a-token-for-this-test' },
  })
  await page.goto(url)
  expect(await page.locator('.funnel b').allTextContents()).toEqual(['2', '2', '2', '1'])
  expect(await page.locator('.map tbody td:first-child').allTextContents()).toEqual(['cart', markupName])
  expect(await page.locator('tr', { hasText: 'sleuth' }).locator('td').allTextContents()).toEqual([
    'sleuth',
    '1',
    '1',
    '0%',
    '100%',
    '0.33',
    '100%',
  ])

  await page.getByText('See why it is hard').click()
  expect(await page.locator('.why .lead').textContent()).toBe(
    `The fault is between cart and db, 4 hops from what users saw. From the telemetry alone, the opponent sleuth blamed ${markupName} and put the true cause only 3rd.`,
  )
  const marked = (role: string) =>
    page.locator(`.node.${role}`).evaluateAll((nodes) => nodes.map((node) => node.dataset.service))
  expect(await marked('cause')).toEqual(['cart', 'db'])
  expect(await marked('path')).toEqual(['__proto__', 'cart', 'checkout', 'web'])
  expect(await marked('decoy')).toEqual([markupName])
  const boxes = await page
    .locator('.node rect')
    .evaluateAll((rects) => rects.map((rect) => rect.getBoundingClientRect().toJSON()))
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
  expect([boxes.length, boxes.some((a) => boxes.some((b) => overlap(a, b)))]).toEqual([40, false])
  const middles = (nodes) => nodes.map((node) => Math.round(node.getBBox().y + node.getBBox().height / 2))
  const lane = await page.locator('.node.path rect').evaluateAll(middles)
  expect(new Set(lane).size).toBe(1)
  expect(Math.min(...(await page.locator('.node:not(.path) rect').evaluateAll(middles)))).toBeGreaterThan(lane[0])
  expect(await page.locator('.steps').textContent()).toMatch(/Its pool ran dry.*db itself looks healthy/s)
  expect(await page.locator('.steps').textContent()).not.toContain('cart itself')
  expect(await page.locator('tr:has(b)', { hasText: 'sleuth' }).locator('.wrong').textContent()).toBe('3rd')
  for (const title of ['At the target: cart and db', 'At the entrance'])
    expect(
      await page.locator('.card', { hasText: title }).locator('text.normal, text.abnormal').allTextContents(),
    ).toEqual([expect.stringMatching(/^p95 1\d ms$/), expect.stringMatching(/^p95 3\d\d ms$/)])
  expect(await page.locator('.history b').allTextContents()).toEqual(['revision 1:', 'revision 2:'])
  expect(await page.locator('header').textContent()).toContain('Simulated')
  expect(await page.locator('img').count()).toBe(0)

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
  const light = await background()
  await page.emulateMedia({ colorScheme: 'dark' })
  expect(await background()).not.toBe(light)
  await page.setViewportSize({ width: 390, height: 800 })
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390)

  await page.getByRole('link', { name: 'Puzzles' }).click()
  await page.getByLabel('Hard').selectOption('true')
  await page.getByRole('button', { name: 'Filter' }).click()
  await page.waitForURL(/hard=true/)
  expect(await page.locator('.puzzles .id').allTextContents()).toEqual(['r2p1'])
  await page.getByRole('link', { name: 'API' }).click()
  await page.getByText('Start a campaign').waitFor()
  expect(troubles).toEqual([])
})

test('the overview follows a campaign live, says why it paused, and says when the console has gone', async (context) => {
  const { url, script, systems, stop } = await campaignWithHardPuzzle()
  const { page, troubles } = await openPage(context, url)
  await page.goto(url)
  await script.plan('stock')
  await systems.command('shop', {
    do: 'pause',
    pause: { kind: 'no-ops', reason: 'Nothing lands.', tried: ['DNSError on cart'] },
  })
  await page.locator('.stages', { hasText: 'r3p1' }).waitFor()
  expect(await page.locator('.alert').textContent()).toMatch(
    /Why it paused.*Nothing lands.*DNSError on cart.*campaign resume shop --server http/s,
  )
  expect(troubles).toEqual([])
  expect(await page.locator('#offline').isVisible()).toBe(false)
  await stop()
  await page.getByText('stumper dashboard shop --sandbox').waitFor()
})

test('a report shows the same pages from one file', async (context) => {
  const { call } = await campaignWithHardPuzzle()
  const file = pathToFileURL(join(scratchFolder(), 'report.html'))
  writeFileSync(file, (await call('GET /api/systems/shop/report')).text)
  const { page, troubles } = await openPage(context, file.href)
  await page.goto(file.href)
  expect(await page.locator('h1:visible').allTextContents()).toEqual(['Campaign on shop'])
  await page.getByText('See why it is hard').click()
  expect(await page.locator('h1:visible').allTextContents()).toEqual(['r2p1'])
  expect(await page.locator('.node:visible').count()).toBe(40)
  expect(await page.locator('header').textContent()).toContain('Simulated')
  expect(troubles).toEqual([])
})
