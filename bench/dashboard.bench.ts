import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { type Defer, EventLog } from '@stumper/runtime'
import { startNats } from '@stumper/sandbox/servers'
import { chromium } from 'playwright-core'
import { generateLog } from './regrade/generated-log.ts'
import { type SimulatedPuzzle, simulatedPuzzles } from './regrade/simulated-puzzles.ts'
import { buildBundle } from './rig/bundle.ts'
import { filesWritten, heapArgs, heapMegabytes, restartMs } from './rig/footprint.ts'
import { Replica } from './rig/replica.ts'
import { inScratchFolder } from './rig/scratch.ts'
import { reportTarget } from './targets.ts'

const pages = {
  overview: '/systems/shop',
  'puzzle list': '/systems/shop/puzzles',
  'list of valid puzzles': '/systems/shop/puzzles?outcome=valid',
  'search that finds nothing': '/systems/shop/puzzles?service=absent',
  'search by service and family': '/systems/shop/puzzles?service=cart&family=dns',
  'old puzzle': '/systems/shop/puzzles/r2p1',
}
const [opens, restarts] = [9, 5]
/** A console that kept 200 bytes of each puzzle would exceed this. */
const allowedHeapGrowth = 1.05

interface Served {
  env: Record<string, string>
  url: string | undefined
  replica: Replica
}

async function serve(puzzles: number, pool: SimulatedPuzzle[], folder: string, defer: Defer): Promise<Served> {
  const nats = await startNats({ storeDir: join(folder, `nats-${puzzles}`) })
  defer(() => nats.stop())
  const env = { NATS_URL: nats.url, STUMPER_STATE_DIR: join(folder, `state-${puzzles}`) }
  const log = await EventLog.open(env)
  await generateLog(log, { puzzles, pool }).finally(() => log.close())
  const replica = new Replica('console', env, heapArgs)
  defer(() => replica.stop())
  const url = await replica.ready
  const startedAt = performance.now()
  await filesWritten(url)
  console.log(
    `Built the state directory of ${puzzles} puzzles in ${((performance.now() - startedAt) / 1000).toFixed(1)} s.`,
  )
  return { env, url, replica }
}

await buildBundle()
const executablePath = execFileSync('sh', ['-c', 'command -v chromium || command -v google-chrome']).toString().trim()
const pool = await simulatedPuzzles(20)
await inScratchFolder(async (folder, defer) => {
  const small = await serve(1000, pool, folder, defer)
  const large = await serve(10_000, pool, folder, defer)
  const compare = async (
    name: string,
    unit: string,
    tries: number,
    target: number,
    measure: (side: Served) => Promise<number>,
  ) => {
    let [ofSmall, ofLarge] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY]
    for (let tried = 0; tried < tries; tried++) {
      ofSmall = Math.min(ofSmall, await measure(small))
      ofLarge = Math.min(ofLarge, await measure(large))
    }
    const figures = `${ofLarge.toFixed(1)} ${unit} against ${ofSmall.toFixed(1)} ${unit}`
    reportTarget(`${name}, 10,000 against 1,000 (${figures})`, ofLarge / ofSmall, '<=', target)
  }
  await compare('heap', 'MB', 1, allowedHeapGrowth, ({ replica }) => heapMegabytes(replica))

  const browser = await chromium.launch({ executablePath })
  defer(() => browser.close())
  const page = await browser.newPage()
  for (const [name, path] of Object.entries(pages))
    await compare(`opening the ${name}`, 'ms', opens, 2, async ({ url }) => {
      await page.goto('about:blank')
      const reply = await page.goto(`${url}${path}`)
      if (!reply?.ok()) throw new Error(`${path} answered ${reply?.status()}`)
      return page.evaluate(() => performance.getEntriesByType('navigation')[0]?.duration ?? Number.NaN)
    })
  await browser.close()

  for (const { replica } of [small, large]) await replica.stop('SIGKILL')
  await compare('restart after a kill', 'ms', restarts, 2, ({ env }) => restartMs('console', env))
})
