import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { campaignConfigSchema, familyOf, liveCampaign, type Proposal, type RecordedEvent } from '@stumper/shared'
import { expect, test } from 'vitest'
import { freshLog, serveInTest } from '../../../test/support/event-log.ts'
import { projectRoot } from '../../../test/support/requirements.ts'
import { sandboxInTest } from '../../../test/support/sandbox.ts'
import { gradeFor } from '../../../test/support/shop-facts.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { withWaits } from '../../../test/support/waits.ts'
import { planDryRun, plannerService } from './index.ts'

async function setUp(env: Record<string, string> = {}) {
  const platform = await sandboxInTest()
  const opened = await freshLog({ ...platform.sandbox.env, STUMPER_EXACT_POINTS: 'true', ...env })
  const { log, systems } = opened
  const events: RecordedEvent[] = []
  systems.view.onEvent((event) => event && events.push(event))
  const start = (config: object, system = 'shop') =>
    systems.command(system, { do: 'start', campaign: 'c1', config: campaignConfigSchema.parse(config) })
  const ofType = (type: string, system = 'shop') =>
    events.filter((event) => event.type === type && event.system === system).map(({ data }) => data)
  const nth = async (type: string, count: number, system = 'shop') => {
    await systems.view.until(() => ofType(type, system).length >= count)
    return ofType(type, system)[count - 1]
  }
  /** Ends a puzzle as the other services would. */
  const end = async ({ id, leaves }: Proposal, cause?: string) => {
    const append = (event: never) => log.updatePuzzle({ system: 'shop', campaign: 'c1', puzzle: id }, () => event)
    await append({ type: 'puzzle.finished', data: { failure: cause ? { cause, detail: '' } : null } })
    await append({
      type: 'puzzle.graded',
      data: { revision: 1, grade: gradeFor(leaves, cause ? 'environment-failure' : 'valid') },
    })
  }
  return { ...opened, platform, start, ofType, nth, end }
}

test('two planners plan each round once with its guards, pose a lost puzzle again after the last, and finish', async () => {
  const { env, start, ofType, nth, end } = await setUp()
  await Promise.all([serveInTest(plannerService, env), serveInTest(plannerService, env)])
  const guard = { name: 'up', type: 'http', url: 'http://127.0.0.1:1/' }
  await start({ rounds: 3, k_outer: 2, probes: [guard] })
  for (let count = 1; count <= 8; count++)
    await end(await nth('puzzle.proposed', count), count >= 6 ? 'injection-failed' : undefined)
  await nth('campaign.finished', 1)
  expect(ofType('round.planned').map(({ round }) => round)).toEqual([1, 2, 3])
  for (const { probes } of ofType('puzzle.proposed')) expect(probes).toMatchObject([guard])
  const [lost, ...retries] = ofType('puzzle.proposed').slice(5)
  expect(retries).toMatchObject([
    { id: 'r3p3', retry_of: 'r3p2', retry_count: 1, leaves: lost.leaves },
    { id: 'r3p4', retry_of: 'r3p3', retry_count: 2, leaves: lost.leaves },
  ])
})

test('after the last round, a lost puzzle whose family is at its cap gives way to another', async () => {
  const { env, start, nth, end } = await setUp()
  await serveInTest(plannerService, env)
  await start({ rounds: 1, k_outer: 1, cap: { jvm: 2, http: 2, pod: 2, dns: 2, stress: 2 } })
  const lost = await nth('puzzle.proposed', 1)
  await end(lost, 'injection-failed')
  const standIn = await nth('puzzle.proposed', 2)
  expect(standIn).toMatchObject({ retry_of: 'r1p1', retry_count: 1 })
  expect(familyOf(standIn.leaves[0])).not.toBe(familyOf(lost.leaves[0]))
  await end(standIn)
  await nth('campaign.finished', 1)
})

test("aegis's recent injections count toward the caps, and their windows warm the pool", async () => {
  const { env, platform, log } = await setUp()
  await platform.reached(await platform.submit())
  const { round } = await planDryRun({ system: 'shop', config: campaignConfigSchema.parse({}), env, log })
  expect(round.diversity_note).toContain('The last 1 leaves: network 0, jvm 0, pod 1')
  expect(round.puzzles[0].data_evidence).toMatch(/calls a window.*headroom to the SLO/)
  expect(round.in_flight_limit).toBeUndefined()
  expect(await log.lastSeq()).toBe(0)
})

test('a dry run is steered by an edit of memory.md that no run has logged yet', async () => {
  const { env, log } = await setUp({ STUMPER_STATE_DIR: scratchFolder() })
  mkdirSync(join(env.STUMPER_STATE_DIR, 'shop'))
  writeFileSync(join(env.STUMPER_STATE_DIR, 'shop/memory.md'), '- avoid: service=*\n')
  const { pause } = await planDryRun({ system: 'shop', config: campaignConfigSchema.parse({}), env, log })
  expect(pause?.kind).toBe('exhausted')
})

test('a requested puzzle passes the same rules', async () => {
  const { env, systems, start, nth } = await setUp()
  await serveInTest(plannerService, env)
  await start({ k_outer: 1 })
  await systems.update('shop', () => ({ type: 'memory.edited', data: { text: '- avoid: service=ta*' } }))
  const request = (id: string, app: string, campaign = 'c1') =>
    systems.update('shop', () => ({
      type: 'proposal.requested',
      data: { campaign, id, hypothesis: 'Mine.', leaves: [{ chaos_type: 'PodFailure', app, target: {}, params: {} }] },
    }))
  for (const [id, app] of Object.entries({ a: 'storefront', b: 'tax', c: 'cart', d: 'cart' })) await request(id, app)
  expect(await nth('proposal.refused', 1)).toMatchObject({ id: 'a', reasons: [expect.stringMatching(/^entrance-pod/)] })
  expect(await nth('proposal.refused', 2)).toMatchObject({ id: 'b', reasons: [expect.stringMatching(/^avoided/)] })
  expect(await nth('puzzle.proposed', 2)).toMatchObject({
    id: 'r1p2',
    request: 'c',
    origin: 'request',
    hypothesis: 'Mine.',
  })
  expect(await nth('proposal.refused', 3)).toMatchObject({
    id: 'd',
    reasons: [expect.stringMatching(/^alike/), expect.stringMatching(/^repeat/)],
  })
  await request('e', 'orders', 'gone')
  expect(await nth('proposal.refused', 4)).toMatchObject({ id: 'e' })
})

test('failures in a row pause the campaign until a trial completes, and a system that cannot be planned holds up no other', async () => {
  const { env, systems, start, nth, end } = await setUp({
    STUMPER_MAX_CONSECUTIVE_FAILURES: '2',
    ...withWaits({ trial: 0.05 }),
  })
  await serveInTest(plannerService, env)
  await start({}, 'unknown')
  await start({ k_outer: 3 })
  expect(await nth('campaign.paused', 1, 'unknown')).toMatchObject({
    kind: 'platform-damage',
    reason: expect.stringMatching(/2 attempts to plan failed.*shop/),
  })
  for (const count of [1, 2]) await end(await nth('puzzle.proposed', count), 'restart-failed')
  expect((await nth('campaign.paused', 1)).tried).toContainEqual(expect.stringMatching(/^r1p1: .*restart-failed$/))
  const trial = await nth('puzzle.proposed', 4)
  expect(trial.origin).toBe('trial')
  await end(trial)
  await nth('campaign.resumed', 1)
  expect(liveCampaign(systems.get('unknown'))?.status).toBe('paused')
})

test('an engine advises, and the built-in choice stands where it fails', async () => {
  const { env, log, systems } = await setUp()
  const folder = scratchFolder()
  const plan = async (engine: string, more: object = {}) => {
    const config = campaignConfigSchema.parse({ k_outer: 3 })
    const { round } = await planDryRun({
      system: 'shop',
      config,
      log,
      env: { ...env, PATH: process.env.PATH, STUMPER_ENGINE: engine, ...more },
    })
    return { note: round.engine_note, origins: round.puzzles.map(({ origin }) => origin), puzzles: round.puzzles }
  }
  const scripted = (body: string, name = 'engine') => {
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 })
    return join(folder, name)
  }
  const builtIn = (await plan('')).puzzles

  expect((await plan(`node "${join(projectRoot, 'examples/engine.mjs')}"`)).origins).toEqual([
    'engine',
    'engine',
    'engine',
  ])

  const picks = [
    { leaves: [{ chaos_type: 'PodFailure', app: 'storefront' }] },
    { leaves: [1], hypothesis: 'A } in a sentence.' },
    { leaves: [999] },
  ]
  const mixed = await plan(scripted(`echo 'Here {you} go:\n\`\`\`json\n${JSON.stringify({ picks })}\n\`\`\` {done}'`))
  expect(mixed.origins).toEqual(['engine', 'planner', 'planner'])
  expect(mixed.puzzles[0].hypothesis).toBe('A } in a sentence.')
  expect(mixed.note).toMatch(/picked 1 of 3.*Pick 1 was refused \(entrance-pod\).*Pick 3 was refused \(unknown-leaf\)/)

  const failures = { 'echo no': /not of the form/, 'exit 7': /code 7/, 'sleep 600': /no answer within/ }
  for (const [body, why] of Object.entries(failures)) {
    const failed = await plan(scripted(body), body.startsWith('sleep') ? withWaits({ engineTimeout: 0.2 }) : {})
    expect(failed).toMatchObject({ note: expect.stringMatching(why), puzzles: builtIn })
  }

  // A script stands in for each agent, and PATH holds no real one.
  mkdirSync(join(folder, 'shop'))
  writeFileSync(join(folder, 'shop/memory.md'), 'A distilled lesson.\n')
  await systems.update('shop', () => ({ type: 'memory.edited', data: { text: 'A note by hand.' } }))
  for (const agent of ['claude', 'codex']) {
    scripted(`{ echo "$* [$AEGIS_KEY_SECRET$(/bin/ls -A)]"; /bin/cat; } > "${folder}/seen"`, agent)
    await plan(agent, {
      PATH: folder,
      STUMPER_MODEL: 'm1',
      STUMPER_SYSTEMS: JSON.stringify({ shop: { source_dir: folder } }),
      STUMPER_EXTRA_INSTRUCTION: 'Mind the cart.',
      STUMPER_STATE_DIR: folder,
    })
    const seen = readFileSync(join(folder, 'seen'), 'utf8').trim().split('\n')
    expect(seen[0]).toMatch(/--model m1.* \[\]$/)
    expect(seen[0]).toContain(
      agent === 'claude'
        ? `--setting-sources  --tools Read,Grep,Glob --add-dir ${folder}`
        : `{":minimal"="read","${folder}"="read"}`,
    )
    expect(JSON.parse(seen.at(-1))).toMatchObject({
      extra_instruction: 'Mind the cart.',
      memory: expect.stringMatching(/distilled lesson[\s\S]*by hand/),
      room_under_caps: { dns: 5 },
    })
  }
})
