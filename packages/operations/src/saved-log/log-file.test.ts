import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { type EventLog, serviceSettings } from '@stumper/runtime'
import { liveCampaign } from '@stumper/shared'
import { expect, test } from 'vitest'
import { freshLog, serveInTest } from '../../../../test/support/event-log.ts'
import { gradeOf, scriptedCampaign } from '../../../../test/support/scripted-campaign.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { restoreLog, saveLog } from '../index.ts'
import { localCaller } from '../operation.ts'

async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const found: Item[] = []
  for await (const item of items) found.push(item)
  return found
}
const entriesOf = async (log: EventLog) =>
  (await all(log.entries({ system: 'shop' }))).map(({ seq: _, ...entry }) => entry)

async function saved() {
  const source = await freshLog()
  const campaign = await scriptedCampaign(source)
  await scriptedCampaign(source, 'other')
  const puzzle = await campaign.play('cart')
  const profiles = await source.log.objects.put({ spans: 12 })
  await campaign.append(puzzle, { type: 'puzzle.verified', data: { ...gradeOf('cart'), profiles } })
  await source.log.appendEntry(
    { subject: 'stumper.shop.c1.r9p9', type: 'puzzle.unheard-of', version: 99, at: '2026-01-01T00:00:00Z', body: '?' },
    0,
  )
  const file = join(scratchFolder(), 'shop.jsonl')
  await saveLog(localCaller({ ...source, system: 'shop' }), 'shop', file)
  const target = await freshLog()
  const restore = (path = file) => all(restoreLog(localCaller({ ...target, system: 'shop' }), 'shop', path, false))
  return { source, campaign, target, profiles, file, restore }
}

test('a log comes back with its profiles, after an interruption too, its unfinished campaign is paused, and a later file tops it up', async () => {
  const { source, campaign, target, profiles, file, restore } = await saved()
  const entries = await entriesOf(source.log)
  await target.log.appendEntry(entries[0], 0)
  expect(await restore()).toMatchObject([
    { result: 'imported', detail: `${entries.length - 1} events` },
    { kind: 'pause' },
  ])
  expect((await entriesOf(target.log)).slice(0, -1)).toEqual(entries)
  expect(await target.log.objects.get(profiles)).toEqual({ spans: 12 })
  expect(liveCampaign(target.systems.get('shop'))?.status).toBe('paused')
  expect(target.systems.all()).toHaveLength(1)
  expect(await restore()).toMatchObject([{ result: 'known' }])

  await campaign.play('stock')
  await saveLog(localCaller({ ...source, system: 'shop' }), 'shop', file)
  expect(await restore()).toMatchObject([{ result: 'imported', detail: '5 events' }])
  await target.systems.view.caughtUp()
  expect(target.systems.get('shop')).toMatchObject({ last_round: 2, campaigns: [{ status: 'paused' }] })
})

test('a damaged file, a running service and another history are each refused before anything is written', async () => {
  const { target, file, restore } = await saved()
  const lines = readFileSync(file, 'utf8').trim().split('\n')
  const damaged = (text: string) => {
    writeFileSync(`${file}.damaged`, text)
    return restore(`${file}.damaged`)
  }
  await expect(damaged(lines.slice(0, -1).join('\n'))).rejects.toThrow('cut short')
  await expect(damaged(lines.toSpliced(2, 1).join('\n'))).rejects.toThrow('Lines are missing')
  await expect(damaged(lines.join('\n').replace('"H4sI', '"H4sJ'))).rejects.toThrow('are damaged')
  await expect(damaged(lines.join('\n').replace('stumper.shop.c1', 'stumper.ts.c1'))).rejects.toThrow('not one of shop')
  const applier = await serveInTest({ name: 'applier', settings: serviceSettings, start: async () => [] }, target.env)
  await expect(restore()).rejects.toThrow('First stop: applier')
  await applier.stop()
  expect(await target.log.lastSeq()).toBe(0)
  await scriptedCampaign(target)
  await expect(restore()).rejects.toThrow('already holds 1 other event')
})
