import { announceService } from '@stumper/runtime'
import { liveCampaign } from '@stumper/shared'
import { expect, test, vi } from 'vitest'
import { openPage } from './support/browser.ts'
import { campaignWithHardPuzzle } from './support/hard-campaign.ts'
import { hard, lost, scriptedCampaign } from './support/scripted-campaign.ts'

const token = 'a-token-for-this-test'
const soon = (check) => vi.waitFor(check, { timeout: 60_000 })

test.for([false, true])(
  'the page steers one of two systems, and says when nothing runs (token: %s)',
  async (hasToken, context) => {
    const served = await campaignWithHardPuzzle(hasToken ? { STUMPER_CONSOLE_TOKEN: token } : {})
    await scriptedCampaign(served, 'library')
    const campaignOf = (system = 'shop') => liveCampaign(served.systems.get(system))
    const { page, troubles } = await openPage(context, served.url)
    await page.goto(hasToken ? `${served.url}/in/${token}` : served.url)
    expect([page.url(), await page.locator('td .pill.interrupted').count()]).toEqual([`${served.url}/`, 2])
    await page.getByRole('link', { name: 'shop' }).click()
    expect(await page.locator('.alert').textContent()).toContain(
      `stumper run shop --sandbox --state-dir ${served.stateDir}`,
    )
    expect(await page.getByRole('button', { name: 'Pause' }).count()).toBe(0)

    announceService(served.log, 'applier')
    await served.script.plan('tax')
    await page.getByRole('button', { name: 'Pause' }).click()
    await page.getByRole('button', { name: 'Resume' }).click()
    await page.locator('.pill.running').waitFor()
    await page.getByLabel('K_outer').fill('7')
    await page.getByRole('button', { name: 'Set' }).click()
    await soon(() => expect(campaignOf().config.k_outer).toBe(7))

    await page.getByText('See why it is hard').click()
    await page.getByRole('button', { name: 'Exclude' }).click()
    await page.getByRole('button', { name: 'Put back' }).waitFor()
    await page.getByRole('link', { name: 'Memory' }).click()
    await page.getByLabel('memory.md').fill('avoid: service=cart')
    await page.getByRole('button', { name: 'Save' }).click()
    await soon(() => expect(served.systems.get('shop').memory).toContain('avoid: service=cart'))

    await page.getByRole('link', { name: 'Overview' }).click()
    page.once('dialog', (dialog) => dialog.accept())
    await page.getByRole('button', { name: 'Stop' }).click()
    await page.locator('.pill.stopped').waitFor()
    expect([await page.locator('form').count(), campaignOf('library').status, troubles]).toEqual([0, 'running', []])
    const cookie = (await page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join('; ')
    const foreign = await served.call(
      'POST /api/systems/library/campaign/stop',
      {},
      { cookie, origin: 'http://127.0.0.1:1' },
    )
    expect(foreign.status).toBe(403)
  },
)

test('updates keep coming, and keep focus, input, selection and scroll', async (context) => {
  const { url, script } = await campaignWithHardPuzzle()
  const { page } = await openPage(context, url, { viewport: { width: 620, height: 500 } })
  await page.goto(`${url}/systems/shop/puzzles`)
  await page.locator('#by-family').selectOption('dns')
  await page.locator('#by-family').focus()
  await page.addStyleTag({ content: '.puzzles{min-width:900px}' })
  await page.evaluate(() => {
    document.querySelector('#list .scroll').scrollLeft = 120
    getSelection().selectAllChildren(document.querySelector('#row-r2p1 .fault'))
    scrollTo(0, 60)
  })
  const place = () =>
    page.evaluate(() => [
      document.activeElement.id,
      document.querySelector('#by-family').value,
      getSelection().toString(),
      document.querySelector('#list .scroll').scrollLeft,
      scrollY,
    ])
  const before = await place()
  for (const app of ['tax', 'stock'])
    await page.locator(`#row-${await script.play(app)} .pill.valid`).waitFor({ state: 'attached' })
  expect(await place()).toEqual(before)
  expect(before).toEqual(['by-family', 'dns', expect.stringContaining('cart'), 120, 60])
})

test('every count leads to exactly its puzzles, for any opponent, and an unknown filter is refused', async (context) => {
  const { url, script, call } = await campaignWithHardPuzzle()
  const score = (version, solved) => ({
    opponent: 'mine',
    version,
    solved,
    top1: solved,
    top3: solved,
    reciprocal_rank: Number(solved),
    precision: null,
    recall: null,
  })
  await script.play('cart', lost)
  await script.play('cart', { scores: [score('2', true), score('1', false)] })
  await script.play('tax', { ...hard, scores: [score('2', false), score('1', false)] })
  await script.append(await script.play('tax', hard), { type: 'puzzle.excluded', data: { excluded: true, reason: '' } })
  await script.plan('cart')
  const { page } = await openPage(context, url)
  await page.goto(url)
  const counts = await page
    .locator('main a[href*="/puzzles?"]')
    .evaluateAll((links) => links.map(({ href, textContent }) => [href, textContent]))
  const [sideBySide] = counts.find(([, text]) => text === 'mine@1 and mine@2')
  const numbered = counts.filter(([href]) => !href.includes('versus'))
  expect(numbered.length).toBeGreaterThan(15)
  for (const [href, text] of numbered) {
    await page.goto(href)
    expect(await page.locator('.puzzles tbody tr').count(), href).toBe(Number(text.match(/\d+/g).at(-1)))
  }
  await page.goto(sideBySide)
  expect(await page.locator('.puzzles :is(.right, .wrong)').allTextContents()).toEqual([
    'wrong',
    'wrong',
    'wrong',
    'right',
  ])
  for (const query of ['colour=red', 'opponent=nobody', 'opponent=mine', 'solved=true'])
    expect((await call(`GET /systems/shop/puzzles?${query}`)).status, query).toBe(400)
})
