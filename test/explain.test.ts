import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { freshLog } from './support/event-log.ts'
import { hard, scriptedCampaign } from './support/scripted-campaign.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

test('explain says why a puzzle was chosen, and how it fared', async () => {
  const opened = await freshLog()
  await (await scriptedCampaign(opened)).play('cart', hard)
  const explain = (id: string) =>
    runStumper(['explain', 'shop', id, '--state-dir', scratchFolder()], { env: opened.env })
  const [found, missing] = await Promise.all([explain('r1p1'), explain('r9p9')])
  expect(found.stdout).toMatch(/Delay on cart should slow checkout[\s\S]*valid, and hard for panel/)
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining('Its latest is r1p1.') })
})

test('explain says why a fault would be refused, with no campaign at all', async () => {
  const state = scratchFolder()
  mkdirSync(join(state, 'ts'))
  writeFileSync(join(state, 'ts/memory.md'), '- avoid: service=ts-ui-*\n')
  const explain = (...args: string[]) => runStumper(['explain', '--state-dir', state, ...args])
  const [refused, passes, misspelt] = await Promise.all([
    explain('ts', '--json', '--fault', 'pod_kill app=ts-ui-dashboard duration=5'),
    explain('shop', '--sandbox', '--fault', '{"chaos_type": "PodFailure", "app": "cart"}'),
    explain('ts', '--fault', 'NetworkDelay app=a latancy=5'),
  ])
  expect(refused.code).toBe(1)
  expect(jsonLines(refused.stdout)[0].refusals.map(({ rule }) => rule)).toEqual([
    'entrance-pod',
    'avoided',
    'pinned-windows',
  ])
  expect(passes).toMatchObject({ code: 0, stdout: expect.stringContaining('PodFailure cart passes the rules') })
  expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringMatching(/no field "latancy".*latency/) })
})
