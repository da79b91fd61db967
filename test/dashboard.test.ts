import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import axeCore from 'axe-core'
import { expect, test } from 'vitest'
import { openPage } from './support/browser.ts'
import { campaignWithHardPuzzle, markupName } from './support/hard-campaign.ts'
import { scriptedCampaign } from './support/scripted-campaign.ts'
import { scratchFolder } from './support/stumper.ts'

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
    '0',
    '1',
    '0%',
    '100%',
    '0.33',
    '100%',
  ])

  await page.getByText('See why it is hard').click()
  expect(await page.locator('.why .lead').textContent()).toBe(
    `The cause is between cart and db, 4 hops from what users saw. From the telemetry alone, the opponent sleuth blamed ${markupName} and put the true cause only 3rd.`,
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
  expect(await page.locator('.answers').textContent()).toMatch(
    /sleuth wrong.*changed but is no cause, and it missed cart.*call_graph/s,
  )
  expect(await page.locator('.panel tbody tr').last().textContent()).toMatch(
    /caller.*whoever made.*wrong: web only passes the harm on/s,
  )
  expect(await page.locator('.solution').textContent()).toMatch(
    /A cause: cart.*p95 before.*12 ms.*310 ms.*warn: slow reply/s,
  )
  expect(await page.locator('.node.cause .numbers').allTextContents()).toEqual(['step 1'])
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
  await page.locator('#by-hard').selectOption('true')
  await page.getByRole('button', { name: 'Filter' }).click()
  await page.waitForURL(/hard=true/)
  expect(await page.locator('.puzzles .id').allTextContents()).toEqual(['r2p1'])
  await page.getByRole('link', { name: 'API' }).click()
  await page.getByText('Start a campaign').waitFor()
  expect(troubles).toEqual([])
})

test('the overview follows a campaign live, says why it paused, and says when the console has gone', async (context) => {
  const { url, script, systems, stop, stateDir } = await campaignWithHardPuzzle()
  const { page, troubles } = await openPage(context, url)
  await page.goto(url)
  await script.plan('stock')
  await systems.command('shop', {
    do: 'pause',
    pause: { kind: 'no-ops', reason: 'Nothing lands.', tried: ['DNSError on cart'] },
  })
  await page.locator('.stages', { hasText: 'r3p1' }).waitFor()
  expect(await page.locator('.alert').last().textContent()).toMatch(
    /Why it paused.*Nothing lands.*DNSError on cart.*campaign resume shop --sandbox --state-dir/s,
  )
  expect(troubles).toEqual([])
  expect(await page.locator('#offline').isVisible()).toBe(false)
  await stop()
  await page.mouse.wheel(0, 600)
  await page.getByText(`stumper dashboard shop --sandbox --state-dir ${stateDir}`).waitFor()
  expect((await page.locator('#offline').boundingBox()).y).toBeGreaterThanOrEqual(0)
})

test('a report shows the same pages from one file', async (context) => {
  const { call } = await campaignWithHardPuzzle()
  const file = pathToFileURL(join(scratchFolder(), 'report.html'))
  writeFileSync(file, (await call('GET /api/systems/shop/report')).text)
  const { page, troubles } = await openPage(context, file.href)
  await page.goto(file.href)
  expect(await page.locator('h1:visible').allTextContents()).toEqual(['Campaign on shop'])
  expect(await page.locator('form, button, script').count()).toBe(0)
  await page.locator('.funnel a', { hasText: 'hard' }).click()
  expect(await page.locator('.puzzles .id:visible').allTextContents()).toEqual(['r2p1'])
  await page.goBack()
  await page.getByText('See why it is hard').click()
  expect(await page.locator('h1:visible').allTextContents()).toEqual(['r2p1'])
  expect(await page.locator('.node:visible').count()).toBe(40)
  expect(await page.locator('header').textContent()).toContain('Simulated')
  expect(troubles).toEqual([])
})

test('every page meets WCAG AA in light and dark, and fits a phone with the cause in view', async (context) => {
  const served = await campaignWithHardPuzzle()
  await (await scriptedCampaign(served, 'library')).play('loans')
  const { page } = await openPage(context, served.url, { bypassCSP: true })
  const paths = [
    '',
    'systems/shop/',
    'systems/shop/puzzles?opponent=sleuth',
    'systems/shop/puzzles/r2p1',
    'systems/shop/memory',
    'systems/nowhere',
  ]
  for (const [colorScheme, width] of [
    ['light', 1360],
    ['dark', 1360],
    ['light', 390],
    ['dark', 390],
  ])
    for (const path of paths) {
      await page.setViewportSize({ width, height: 800 })
      await page.emulateMedia({ colorScheme })
      await page.goto(`${served.url}/${path}`)
      await page.evaluate(axeCore.source)
      const { violations } = await page.evaluate(() =>
        globalThis.axe.run({ runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'] }),
      )
      expect(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        `${path} ${colorScheme} ${width}`,
      ).toEqual([])
      expect(await page.evaluate(() => [document.contentType, document.documentElement.scrollWidth])).toEqual([
        'text/html',
        width,
      ])
    }
  await page.goto(`${served.url}/systems/shop/puzzles/r2p1`)
  const { x, width } = await page.locator('.node.cause rect').first().boundingBox()
  expect(x >= 0 && x + width <= 390).toBe(true)
})
