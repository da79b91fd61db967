import { symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ensureDeadStream, postDeadLetter } from '@stumper/runtime'
import { expect, test } from 'vitest'
import { freshConsole } from '../../../../test/support/console.ts'
import { projectRoot } from '../../../../test/support/requirements.ts'
import { hard, scriptedCampaign } from '../../../../test/support/scripted-campaign.ts'

const shop = '/api/systems/shop'

test('a campaign is started, changed, paused, resumed and stopped', async () => {
  const { call, folder, systems } = await freshConsole({ STUMPER_CONSOLE_SYSTEMS: 'shop' })
  writeFileSync(join(folder, 'rounds/round-41-1700000000.json'), '{}')
  const started = await call(`POST ${shop}/campaign/start`, { rounds: 3, cap: { pod: 10 } })
  expect(started.json.campaign).toMatchObject({
    status: 'running',
    config: { rounds: 3, k_outer: 4, cap: { pod: 10 } },
  })
  await systems.view.caughtUp()
  expect(systems.get('shop').campaigns[0]?.first_round).toBe(42)
  expect(await call(`POST ${shop}/campaign/start`)).toMatchObject({
    status: 400,
    text: expect.stringContaining('unfinished'),
  })
  expect((await call(`PATCH ${shop}/campaign`, { k_outer: 7 })).json.campaign.config).toMatchObject({
    k_outer: 7,
    rounds: 3,
  })
  expect((await call(`POST ${shop}/campaign/pause`, { reason: 'Lunch.' })).json.campaign.pause.reason).toBe('Lunch.')
  expect((await call(`GET ${shop}/files/PAUSED.md`)).text).toContain('Lunch.')
  expect((await call(`POST ${shop}/campaign/resume`)).json.campaign.status).toBe('running')
  expect((await call(`POST ${shop}/campaign/stop`)).json.campaign.status).toBe('stopped')
  expect((await call('POST /api/systems/ts/campaign/start')).json.error).toBe('This console serves only shop.')
})

test("a campaign gets its guards from the console's own settings", async () => {
  const { call, systems } = await freshConsole({
    STUMPER_GUARDS: join(projectRoot, 'examples/experiments/guards.yaml'),
  })
  expect((await call(`POST ${shop}/campaign/start`)).status).toBe(200)
  await systems.view.caughtUp()
  expect(systems.get('shop').campaigns[0]?.config.probes.length).toBeGreaterThan(0)
})

test('bad requests name their cause, and none can carry a command or an address', async () => {
  const { call } = await freshConsole()
  const refusal = async (...args: Parameters<typeof call>) =>
    call(...args).then(({ status, json }) => `${status} ${json.error}`)
  const start = `POST ${shop}/campaign/start`
  expect(await refusal(start, { k_outer: 0 })).toMatch(/^400 Bad body: k_outer/)
  expect(await refusal(start, { probes: [{ name: 'p', command: 'true' }] })).toMatch(/^400 .*"probes"/)
  expect(await refusal(start, { engine: 'true' })).toMatch(/^400 .*"engine"/)
  expect(await refusal(start, '{')).toMatch(/^400 .*JSON/)
  expect(await refusal(start, `${'['.repeat(200_000)}${']'.repeat(200_000)}`)).toMatch(/^400 /)
  expect(await refusal(start, { rounds: 'x'.repeat(1_100_000) })).toMatch(/^413 A body may have 1048576 bytes/)
  expect(await refusal('POST /api/systems/a.b/campaign/start')).toMatch(/^400 The system name/)
  expect(await refusal(`GET ${shop}`)).toMatch(/^404 There has been no campaign on shop/)
  expect(await refusal(`GET ${shop}/puzzles?limit=201`)).toMatch(/^400 Bad querystring: limit/)
  expect(await refusal(`GET ${shop}/puzzles?hardd=true`)).toMatch(/^400 .*"hardd"/)
  expect(await refusal(`POST ${shop}/explain`, {})).toMatch(/^400 .*either `puzzle`/)
})

test('pages of puzzles and rounds give each one once, and the sums follow new grades and exclusions', async () => {
  const served = await freshConsole()
  const { call } = served
  const script = await scriptedCampaign(served)
  const ids = []
  for (let round = 0; round < 18; round++) ids.push(...(await script.plan('cart', 'stock', 'cart')))
  for (const id of ['r1p2', 'r17p1', 'r18p3']) await script.grade(id, hard)
  const everything = async (path: string, list: string) => {
    const found = []
    for (let cursor = ''; ; ) {
      const { json } = await call(`GET ${shop}/${path}${cursor}`)
      found.push(...json[list].map((item) => item.id ?? item.round))
      if (!json.next) return found
      cursor = `&cursor=${json.next}`
    }
  }
  expect(await everything('puzzles?limit=7', 'puzzles')).toEqual(ids.toReversed())
  expect(await everything('puzzles?limit=1&hard=true&service=cart&family=network', 'puzzles')).toEqual([
    'r18p3',
    'r17p1',
  ])
  expect(await everything('rounds?limit=5', 'rounds')).toEqual(Array.from({ length: 18 }, (_, index) => 18 - index))

  await script.regrade('r1p2')
  await script.append('r17p1', { type: 'puzzle.excluded', data: { excluded: true, reason: 'A bad night.' } })
  const { campaign } = (await call(`GET ${shop}`)).json
  expect(campaign.funnel).toEqual({ graded: 2, injected: 2, landed: 2, valid: 2, hard: 1 })
  expect(campaign.in_flight).toHaveLength(51)
  expect((await call(`GET ${shop}/puzzles/r1p2`)).json.grades).toHaveLength(2)
  expect((await call(`GET ${shop}/puzzles/r1p9`)).status).toBe(404)
  const { file } = (await call(`GET ${shop}/rounds?limit=1`)).json.rounds[0]
  expect(JSON.parse((await call(`GET ${shop}/files/${file}`)).text)).toEqual((await call(`GET ${shop}/rounds/18`)).json)
})

test('an answer is recorded once, and only for a puzzle that has ended', async () => {
  const served = await freshConsole()
  const script = await scriptedCampaign(served)
  await script.plan('cart')
  const post = async (answer: object) => (await served.call(`POST ${shop}/puzzles/r1p1/answers`, answer)).json
  const answer = { opponent: 'sleuth', causes: ['web', 'cart'] }
  expect((await post(answer)).error).toMatch(/has not ended/)
  await script.grade('r1p1')
  expect([await post(answer), await post(answer)]).toEqual([{ recorded: true }, { recorded: false }])
  expect((await post({ ...answer, opponent: 'panel' })).error).toMatch(/built-in/)
  for (const blank of [{ opponent: ' ' }, { causes: [' '] }, { causes: undefined }])
    expect(await post({ ...answer, ...blank })).toHaveProperty('error')
  expect((await served.call(`GET ${shop}/puzzles/r1p1`)).json.answers).toMatchObject([{ ...answer, source: 'api' }])
  expect(await post({ opponent: 'sleuth', status: 'crashed' })).toEqual({ recorded: true })
  expect((await served.call(`POST ${shop}/regrade`, { puzzles: ['r9p9'] })).status).toBe(400)
  await served.systems.command('shop', { do: 'stop', reason: '' })
  for (const system of [shop, '/api/systems/ts'])
    expect((await served.call(`POST ${system}/campaign/start`)).json.error).toMatch(/holds simulated campaigns of shop/)
})

test("only the state directory's own files are served", async () => {
  const served = await freshConsole()
  await scriptedCampaign(served)
  const names = (await served.call(`GET ${shop}/files`)).json.map(({ name }) => name)
  expect(names).toEqual(['metadata.json', 'memory.md', 'aegisctl_gaps.md', 'loop.log'])
  writeFileSync(join(served.folder, '.run.json'), 'a key')
  symlinkSync('../.run.json', join(served.folder, 'rounds/round-1-1.json'))
  for (const name of ['.run.json', '.console/checkpoint', 'rounds/..%2F.run.json', 'rounds/round-1-1.json'])
    expect((await served.call(`GET ${shop}/files/${name}`)).status).toBe(404)
})

test('two edits of the memory from one starting point are both kept', async () => {
  const served = await freshConsole()
  await (await scriptedCampaign(served)).play('cart', hard)
  const base = (await served.call(`GET ${shop}/memory`)).json.text
  for (const line of ['- first', '- second'])
    await served.call(`PUT ${shop}/memory`, { base, text: `${base}${line}\n` })
  expect((await served.call(`GET ${shop}/files/memory.md`)).text).toMatch(/was hard.*- first\n- second\n$/s)
  expect((await served.call(`PUT ${shop}/memory`, { text: 'x'.repeat(70_000) })).json.error).toMatch(/Shorten it/)
})

test('the planner can be steered before the first campaign', async () => {
  const { call, systems } = await freshConsole()
  const base = (await call(`GET ${shop}/memory`)).json.text
  expect((await call('GET /api/systems')).json).toEqual([])
  expect((await call(`PUT ${shop}/memory`, { text: 'caf\uFFFD' })).json.error).toMatch(/Save it as UTF-8/)
  expect((await call(`PUT ${shop}/memory`, { base, text: `${base}avoid: service=auth\n` })).status).toBe(200)
  await systems.view.caughtUp()
  expect(systems.get('shop').memory).toMatch(/\navoid: service=auth\n$/)
})

test('events are followed live, and from where a client left off', async () => {
  const served = await freshConsole()
  const script = await scriptedCampaign(served)
  const typesUntil = async (reply: Response, last: string) => {
    let text = ''
    for await (const chunk of reply.body.pipeThrough(new TextDecoderStream())) {
      text += chunk
      if (text.includes(last) && text.endsWith('\n\n')) break
    }
    return [...text.matchAll(/^data: (.*)$/gm)].map((match) => JSON.parse(match[1]).type)
  }
  const live = await fetch(`${served.url}/api/events?system=shop`)
  await script.plan('cart')
  expect(await typesUntil(live, 'puzzle.proposed')).toEqual(['round.planned', 'puzzle.proposed'])
  const resumed = await fetch(`${served.url}/api/events`, { headers: { 'last-event-id': '2' } })
  expect(await typesUntil(resumed, 'puzzle.proposed')).toEqual(['puzzle.proposed'])
})

test('dead letters are listed and retried', async () => {
  const served = await freshConsole()
  await (await scriptedCampaign(served)).plan('cart')
  await ensureDeadStream(served.log)
  for (const seq of [2, 3]) await postDeadLetter(served.log, 'grader', await served.log.entryAt(seq), 'It broke.')
  expect((await served.call('POST /api/dead-letters/retry', { seqs: [2] })).json).toMatchObject([{ seq: 2 }])
  expect((await served.call('GET /api/dead-letters')).json).toMatchObject([{ seq: 3, reason: 'It broke.' }])
})
