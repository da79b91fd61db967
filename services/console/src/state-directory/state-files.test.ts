import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { liveCampaign, roundFileSchema } from '@stumper/shared'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { freshLog, serveInTest } from '../../../../test/support/event-log.ts'
import { hard, lost, scriptedCampaign } from '../../../../test/support/scripted-campaign.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { withWaits } from '../../../../test/support/waits.ts'
import { consoleService, syncStateFolder } from '../index.ts'
import { ReadModel } from '../read-model/read-model.ts'

const eventually = { timeout: 60_000 }
const gap = {
  key: 'k',
  wanted: 'a pool size',
  issue: 'not | exposed',
  workaround: 'a setting',
  severity: 'low',
} as const

function filesOf(folder: string) {
  const names = globSync('**', { cwd: folder, ignore: ['heartbeat', 'unhealthy'] }).sort()
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), 'utf8')]))
}

async function setUp(prepare = (_folder: string) => {}) {
  const stack = await freshLog()
  const stateDir = scratchFolder()
  const folder = join(stateDir, 'shop')
  mkdirSync(join(folder, 'rounds'), { recursive: true })
  prepare(folder)
  return {
    ...stack,
    folder,
    script: await scriptedCampaign(stack),
    sync: () => syncStateFolder(stack.log, 'shop', folder),
    read: (name: string) => readFileSync(join(folder, name), 'utf8'),
    serve: () =>
      serveInTest(consoleService, { ...stack.env, STUMPER_STATE_DIR: stateDir, ...withWaits({ folderPoll: 0.05 }) }),
    rebuilt: async () => {
      const empty = scratchFolder()
      await syncStateFolder(stack.log, 'shop', empty)
      return filesOf(empty)
    },
  }
}

test('a round file sums up its puzzles, and metadata.json counts them', async () => {
  const { script, sync, folder, read } = await setUp()
  await script.plan('cart', '__proto__', 'stock')
  await script.grade('r1p1')
  await script.grade('r1p2', hard)
  await script.grade('r1p3', lost)
  await sync()
  const [name] = readdirSync(join(folder, 'rounds'))
  const round = roundFileSchema.parse(JSON.parse(read(`rounds/${name}`)))
  expect(name).toBe(`round-1-${Math.floor(Date.parse(round.ts) / 1000)}.json`)
  expect(round).toMatchObject({
    injection_landed: true,
    simulated: true,
    submit: { trace_ids: ['trace-r1p1', 'trace-r1p2', 'trace-r1p3'], ns: 'shop0' },
    simulated_rca: hard.simulated_rca,
    retro_grade: { detector_verdict: 'fired', slo_impact: 'violated' },
    pending_offline_rca: true,
    _note: 'source unavailable',
  })
  expect(round.puzzles.map(({ outcome, hard, injection_landed }) => [outcome, hard, injection_landed])).toEqual([
    ['valid', false, true],
    ['valid', true, true],
    ['environment-failure', false, false],
  ])
  const metadata = JSON.parse(read('metadata.json'))
  expect(metadata).toMatchObject({ system: 'shop', total_rounds_run: 1, family_tally: { network: 3, pod: 0 } })
  expect(Object.keys(metadata.service_tally)).toEqual(['__proto__', 'cart', 'stock'])
})

test('a console that stops has written what a rebuild from the log gives, also for a round long out of memory', async () => {
  const { script, serve, folder, rebuilt, systems } = await setUp()
  const running = await serve()
  for (let round = 0; round < 70; round++) await script.play(`service${round % 5}`, round % 3 ? {} : hard)
  await script.regrade('r2p1', hard)
  await systems.noteGap('shop', gap)
  await systems.command('shop', { do: 'pause', pause: { kind: 'no-ops', reason: 'Nothing lands.', tried: ['cart'] } })
  await running.stop()
  const files = filesOf(folder)
  expect(files).toEqual(await rebuilt())
  expect(Object.entries(files).find(([name]) => name.startsWith('rounds/round-2-'))?.[1]).toContain('"revision": 2')
  expect(files['PAUSED.md']).toMatch(/Nothing lands.*What was tried.*- cart.*stumper campaign resume shop/s)
  expect(files['aegisctl_gaps.md']).toMatch(
    /^\S+Z \| wanted: a pool size \| issue: not \/ exposed \| workaround: a setting \| severity: low\n$/,
  )
})

test('files that are ahead of the checkpoint, with a line cut short, end up as if nothing had happened', async () => {
  const { script, sync, folder, rebuilt, read, systems } = await setUp()
  await script.play('cart', hard)
  await sync()
  const checkpoint = readFileSync(join(folder, '.console/checkpoint'))
  await script.regrade('r1p1')
  await systems.noteGap('shop', gap)
  await script.play('stock')
  await sync()
  writeFileSync(join(folder, '.console/checkpoint'), checkpoint)
  truncateSync(join(folder, 'loop.log'), read('loop.log').length - 130)
  await sync()
  expect(filesOf(folder)).toEqual(await rebuilt())
})

test('lost round files and a lost index come back, also under a running console', async () => {
  const { script, sync, serve, folder, rebuilt } = await setUp()
  await script.play('cart')
  await sync()
  rmSync(join(folder, 'rounds'), { recursive: true })
  await sync()
  expect(filesOf(folder)).toEqual(await rebuilt())
  await serve()
  rmSync(join(folder, '.console'), { recursive: true, maxRetries: 5 })
  await script.regrade('r1p1', hard)
  await expect.poll(() => filesOf(folder), eventually).toEqual(await rebuilt())
})

test("the old loop's files survive, and its notes reach the log", async () => {
  const old = {
    'rounds/round-1-1700000000.json': '{"round": 1}',
    'metadata.json': '{"system": "shop", "total_rounds_run": 1, "note": "mine"}',
    'loop.log': '[2026-04-28T09:30:00+08:00] round 1 ok',
    'aegisctl_gaps.md': '# Gaps\nan old gap\n',
    'memory.md': '# Notes\n\n## System quirks\n- cart has a fallback\n',
    'PAUSED.md': 'The detector is deaf.\n',
  }
  const { script, sync, read, systems, folder } = await setUp((folder) => {
    for (const [name, text] of Object.entries(old)) writeFileSync(join(folder, name), text)
  })
  await script.play('cart')
  await systems.noteGap('shop', gap)
  await sync()
  await systems.view.caughtUp()
  for (const name of ['rounds/round-1-1700000000.json', 'PAUSED.md'] as const) expect(read(name)).toBe(old[name])
  expect(read('metadata.before-stumper.json')).toBe(old['metadata.json'])
  expect(read('loop.log')).toMatch(/^\S+ round 1 ok\n\S+ campaign c1 started/)
  expect(read('aegisctl_gaps.md')).toMatch(/^# Gaps\nan old gap\n.*a pool size/)
  expect(read('memory.md')).toContain(old['memory.md'])
  expect(systems.get('shop').memory).toContain(old['memory.md'])
  expect(liveCampaign(systems.get('shop'))?.status).toBe('running')

  await systems.command('shop', { do: 'pause', pause: { kind: 'command', reason: 'A break.', tried: [] } })
  await systems.command('shop', { do: 'resume', reason: 'Mended.' })
  await sync()
  expect(existsSync(join(folder, 'PAUSED.md'))).toBe(false)
  expect(globSync('PAUSED.*.md', { cwd: folder }).map(read)).toEqual([old['PAUSED.md']])
})

test('a round file that someone else writes pauses the campaign, once', async () => {
  const { script, serve, sync, folder, systems, read } = await setUp()
  const running = await serve()
  await script.play('cart')
  const imitation = '{\n  "round": 9,\n  "written_by": "stumper"\n}'
  writeFileSync(join(folder, 'rounds/round-9-1700000000.json'), imitation)
  const campaign = () => liveCampaign(systems.get('shop'))
  await systems.view.until(() => campaign()?.status === 'paused')
  expect(campaign()?.pause).toMatchObject({ kind: 'state-directory', reason: expect.stringContaining('round-9-') })
  await systems.command('shop', { do: 'resume', reason: 'The loop has ended.' })
  await running.stop()
  await sync()
  await systems.view.caughtUp()
  expect(campaign()?.status).toBe('running')
  expect(read('rounds/round-9-1700000000.json')).toBe(imitation)
})

test('a real answer corrects a lesson, and a hand edit becomes an event and outlives it', async () => {
  const { script, serve, read, folder, systems, rebuilt } = await setUp()
  await script.play('cart', hard)
  const running = await serve()
  await expect
    .poll(() => read('memory.md'), eventually)
    .toMatch(/worked\n- \d{4}-\d\d-\d\d \(simulated\): NetworkDelay on cart was hard/)
  appendFileSync(join(folder, 'memory.md'), 'avoid: service=auth-*\r\n')
  await systems.view.until(() => systems.get('shop').memory.includes('avoid: service=auth-*\n'))
  expect(systems.get('shop').memory).not.toMatch(/NetworkDelay|type=HTTP/)
  await script.regrade('r1p1', { ...hard, hard: false, hard_by: 'sleuth' })
  await running.stop()
  expect(read('memory.md')).toMatch(
    /avoid\n.*Corrected: NetworkDelay on cart only looked hard\. sleuth solved 1.*\navoid: service=auth-\*\n/s,
  )
  expect(read('memory.md')).not.toContain('was hard in')
  expect(filesOf(folder)).toEqual(await rebuilt())
})

test('a steering line that cannot be read is warned of, once', async () => {
  const { log, folder } = await setUp((folder) => writeFileSync(join(folder, 'memory.md'), 'avoid: servce=auth\n'))
  const warnings = []
  const model = await ReadModel.open(log, 'shop', folder, { warn: (_, text) => warnings.push(text) })
  await model.sync()
  await model.sync()
  expect(warnings).toEqual([expect.stringContaining('Cannot read "avoid: servce=auth"')])
})

test('an edit of the file and one in the log, made at the same time, are both kept', async () => {
  const { sync, read, folder, systems } = await setUp()
  await sync()
  appendFileSync(join(folder, 'memory.md'), '- from the file\n')
  await systems.update('shop', () => ({ type: 'memory.edited', data: { text: '- from the log\n' } }))
  await sync()
  expect(read('memory.md')).toMatch(/- from the log\n.*- from the file\n/s)
})

test.each([
  ['too long for an event', Buffer.from('- a long note\n'.repeat(6000))],
  ['in a code page', Buffer.from('- the café has a cache\n', 'latin1')],
])('notes %s stay in the file as they are', async (_, notes) => {
  const { sync, folder, systems } = await setUp((folder) => writeFileSync(join(folder, 'memory.md'), notes))
  await sync()
  await systems.view.caughtUp()
  expect([readFileSync(join(folder, 'memory.md')), systems.get('shop').memory]).toEqual([notes, ''])
})

test('a checkpoint from another log is not trusted', async () => {
  const [first, second] = [await setUp(), await setUp()]
  await first.script.play('cart')
  await first.sync()
  await second.script.play('stock')
  await second.script.play('stock')
  cpSync(join(first.folder, '.console'), join(second.folder, '.console'), { recursive: true })
  await second.sync()
  expect(filesOf(second.folder)).toEqual(await second.rebuilt())
})
