import { type Browser, chromium } from 'playwright-core'
import { afterAll, onTestFinished, type TestContext } from 'vitest'
import { needs, programPath } from './requirements.ts'

let browser: Browser | undefined
afterAll(() => browser?.close())

/** `troubles` gathers script errors, what the page's policy blocked, and any request that would leave `origin`. */
export async function openPage(context: TestContext, origin: string, options = {}) {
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
