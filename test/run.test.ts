import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readSandboxRecord } from '@stumper/sandbox'
import { campaignConfigSchema, outcomeSchema } from '@stumper/shared'
import { expect, test, vi } from 'vitest'
import { freshLog } from './support/event-log.ts'
import { descendantsOf, stillAlive } from './support/processes.ts'
import { needs, sharedPath } from './support/requirements.ts'
import { jsonLines, runStumper, scratchFolder, startStumper } from './support/stumper.ts'

const light = { STUMPER_SANDBOX_SPANS: '800', STUMPER_SANDBOX_PUZZLE_S: '0.4' }
const playbookKeys = {
  round: expect.any(Number),
  ts: expect.any(String),
  system: expect.any(String),
  picked_faults: expect.any(Array),
  hypothesis: expect.any(String),
  diversity_note: expect.any(String),
  submit: { trace_ids: expect.any(Array), ns: expect.any(String), submit_resp: expect.any(Object) },
  code_evidence: [],
  data_evidence: expect.any(String),
  injection_landed: expect.any(Boolean),
  injection_evidence: expect.any(String),
  pending_offline_rca: expect.any(Boolean),
  offline_rca: null,
}

function roundsIn(folder) {
  const names = readdirSync(join(folder, 'rounds'))
  for (const name of names) expect(name).toMatch(/^round-\d+-\d{10}\.json$/)
  return names
    .map((name) => JSON.parse(readFileSync(join(folder, 'rounds', name), 'utf8')))
    .sort((a, b) => a.round - b.round)
}

async function expectOneLine(args, env, code, pattern, through) {
  const result = await runStumper(args, { env, through })
  expect({ args, ...result }).toEqual({ args, code, stdout: '', stderr: expect.stringMatching(pattern) })
  expect(result.stderr.trimEnd().split('\n'), result.stderr).toHaveLength(1)
}

test.for(['ts', 'otel-demo', 'hs', 'sn', 'teastore'])(
  "a campaign runs on aegis's real catalog of %s",
  async (system, context) => {
    needs(context, 'shared')
    const state = scratchFolder()
    const real = [
      '--catalog',
      sharedPath('data/aegis/catalog', system),
      '--observed',
      sharedPath(`data/aegis/observed/${system}.json`),
    ]
    const flags = ['--rounds', '3', '--k-outer', '4', '--seed', '1', '--state-dir', state, '--json']
    const { code, stdout, stderr } = await runStumper(['run', system, '--sandbox', ...real, ...flags])
    expect(code, stderr).toBe(0)
    expect(jsonLines(stdout).at(-1)).toMatchObject({
      status: 'finished',
      puzzles: 12,
      simulated: true,
      outcomes: { 'environment-failure': 0 },
    })
    const rounds = roundsIn(join(state, system))
    expect(rounds.map(({ round, puzzles }) => [round, puzzles.length])).toEqual([
      [1, 4],
      [2, 4],
      [3, 4],
    ])
    for (const round of rounds) {
      expect(round).toMatchObject(playbookKeys)
      expect(Object.keys(round.simulated_rca)).toEqual(
        expect.arrayContaining(['inference_chain_length', 'decoy_hypotheses', 'estimated_difficulty']),
      )
      expect(Object.keys(round.retro_grade)).toEqual(
        expect.arrayContaining(['detector_verdict', 'slo_impact', 'notes']),
      )
      for (const { outcome } of round.puzzles) expect(outcomeSchema.options).toContain(outcome)
    }
  },
)

test('Ctrl-C and SIGKILL leave no process behind, and the same command resumes', async () => {
  const state = scratchFolder()
  const folder = join(state, 'shop')
  const args = ['run', 'shop', '--sandbox', '--rounds', '4', '--k-outer', '2', '--state-dir', state]
  const slow = { env: { ...light, STUMPER_SANDBOX_PUZZLE_S: '3' } }

  const first = startStumper(args, slow)
  await first.printed(/submitted to shop/)
  const family = descendantsOf(first.child.pid)
  expect(family.length).toBeGreaterThanOrEqual(6)
  await expectOneLine(args, light, 2, /is in use by another run/)
  first.child.kill('SIGINT')
  expect(await first.done).toMatchObject({ code: 130, stderr: expect.stringContaining('The same command resumes') })
  expect(stillAlive(family)).toEqual([])

  const second = startStumper(args, slow)
  await second.printed(/Resuming campaign/)
  const orphans = descendantsOf(second.child.pid)
  second.child.kill('SIGKILL')
  await vi.waitFor(() => expect(stillAlive(orphans)).toEqual([]), { timeout: 60_000, interval: 200 })

  const { code, stdout, stderr } = await runStumper(args, { env: light })
  expect(code, stderr).toBe(0)
  expect(stdout).toMatch(/fault.*verdict.*SLO.*hops.*decoys.*difficulty/)
  expect(stdout).toContain(`Round files: ${join(folder, 'rounds')}`)
  expect(roundsIn(folder).map(({ round }) => round)).toEqual([1, 2, 3, 4])
  expect(JSON.parse(readFileSync(join(folder, 'metadata.json'), 'utf8'))).toMatchObject({
    system: 'shop',
    total_rounds_run: 4,
  })
  expect(existsSync(join(folder, 'loop.log'))).toBe(true)
  const labels = readSandboxRecord(join(folder, '.sandbox')).map(({ label }) => label)
  expect(labels).toEqual([...new Set(labels)])
  await expectOneLine(['run', 'shop', '--state-dir', state], {}, 2, /holds simulated campaigns/)
})

test('against a separate sandbox: bad settings, a dry run, services one by one, and two campaigns', async () => {
  const state = scratchFolder()
  const sandbox = startStumper(['sandbox', 'shop', '--state-dir', state], { env: light })
  const env = JSON.parse((await sandbox.printed(/^\{.*\n/))[0])
  const run = (system, ...flags) => ['run', system, '--state-dir', state, '--rounds', '1', '--k-outer', '2', ...flags]

  // Our own NATS port speaks no HTTP, and the ClickHouse front is no NATS.
  const notHttp = env.NATS_URL.replace('nats:', 'http:')
  await expectOneLine(run('nope'), env, 2, /no system "nope".*shop/)
  await expectOneLine(run('shop'), { ...env, AEGIS_KEY_SECRET: 'ks_wrong_secret' }, 2, /refused/)
  await expectOneLine(run('shop'), { ...env, AEGIS_SERVER: notHttp }, 3, /aegis/)
  await expectOneLine(run('shop'), { ...env, CLICKHOUSE_URL: notHttp }, 3, /ClickHouse/)

  const dry = await runStumper(run('shop', '--dry-run', '--json'), { env })
  expect(jsonLines(dry.stdout), dry.stderr).toMatchObject([{ id: 'r1p1' }, { id: 'r1p2' }])
  expect(readSandboxRecord(join(state, 'shop/.sandbox'))).toEqual([])

  for (const name of ['planner', 'applier', 'verifier', 'grader', 'console']) {
    const service = startStumper(['serve', name], { env })
    const [, url] = await service.printed(/"url":"([^"]+)"/)
    for (const path of ['healthz', 'readyz', 'metrics'])
      expect((await fetch(`${url}/${path}`)).status, `${name} ${path}`).toBe(200)
    service.child.kill('SIGTERM')
    expect((await service.done).code, name).toBe(0)
  }

  const logged = await runStumper(run('shop', '--aegisctl-bin', 'x', '--judge', 'typo'), {
    env: { ...env, STUMPER_LOG_LEVEL: 'info' },
  })
  expect(logged.stderr).toContain('--aegisctl-bin is ignored')
  expect(logged.stderr).toContain("The judge typo is not among this run's opponents")
  for (const name of ['applier', 'verifier', 'grader'])
    expect(logged.stderr).toMatch(new RegExp(`"service":"${name}".*"campaign":"c\\d+-\\w+","puzzle":"r1p1"`))
  expect(logged.stderr).not.toContain(env.AEGIS_KEY_SECRET)
  const fromDatapacks = await runStumper(run('shop', '--json'), { env: { ...env, CLICKHOUSE_URL: '' } })
  expect(jsonLines(fromDatapacks.stdout).at(-1), fromDatapacks.stderr).toMatchObject({
    puzzles: 2,
    outcomes: { 'environment-failure': 0 },
  })
  expect(roundsIn(join(state, 'shop')).map(({ round }) => round)).toEqual([1, 2])

  sandbox.child.kill('SIGTERM')
  expect((await sandbox.done).code).toBe(0)
  await expectOneLine(run('shop'), env, 3, /Cannot reach NATS/)
})

test('a sandbox whose NATS dies ends with exit code 3', async (context) => {
  if (process.env.STUMPER_CONTAINERS) context.skip('NATS runs in a container')
  const sandbox = startStumper(['sandbox', 'shop', '--state-dir', scratchFolder()], { env: light })
  await sandbox.printed(/is up/)
  process.kill(descendantsOf(sandbox.child.pid).find(({ command }) => /^\S*nats-server/.test(command)).pid, 'SIGKILL')
  expect(await sandbox.done).toMatchObject({ code: 3, stderr: expect.stringContaining('NATS server has ended') })
})

test('bad input gets one line and exit code 2', async () => {
  const state = scratchFolder()
  const file = join(state, 'a-file')
  writeFileSync(file, '')
  for (const [args, pattern] of [
    [['nope', '--sandbox', '--state-dir', state], /nope.*shop/],
    [['shop', '--sandbox', '--k-outer', '0'], /--k-outer.*from 1 to 20/],
    [['shop', '--sandbox', '--round', '3'], /unknown option '--round'/],
    [['shop', '--sandbox', '--cap', 'disk=3'], /disk=3/],
    [['shop', '--sandbox', '--source-dir', file], /not a folder/],
    [['shop', '--catalog', state], /Add --sandbox/],
    [['shop', '--sandbox', '--state-dir', file], /Cannot write to the state directory/],
    [['ts', '--state-dir', state], /AEGIS_SERVER is not set/],
  ])
    await expectOneLine(['run', ...args], {}, 2, pattern)
  await expectOneLine(['serve', 'applier'], { STUMPER_SLOTS: 'many' }, 2, /NATS_URL is not set.*STUMPER_SLOTS/)
})

test('a read-only state directory gets one line', async (context) => {
  // Root writes whatever the mode says, unless it gives that right up.
  const isRoot = process.getuid() === 0
  if (isRoot) needs(context, 'setpriv')
  const through = isRoot ? ['setpriv', '--bounding-set=-dac_override'] : []
  const state = scratchFolder()
  mkdirSync(join(state, 'shop'), 0o555)
  const args = ['run', 'shop', '--sandbox', '--rounds', '1', '--state-dir', state]
  await expectOneLine(args, {}, 2, /Cannot write to the state directory.*EACCES/, through)
})

test("a sandbox run keeps off a log with another system's real campaign, whose puzzles its services would take", async () => {
  const { env, systems } = await freshLog()
  await systems.command('ts', { do: 'start', campaign: 'real', config: campaignConfigSchema.parse({}) })
  const args = ['run', 'shop', '--sandbox', '--rounds', '1', '--state-dir', scratchFolder()]
  await expectOneLine(args, env, 2, /NATS_URL holds real campaigns of ts/)
})

test.each(['true', '0'])('with STUMPER_SIMULATED=%s, a sandbox run is simulated all the same', async (value) => {
  const { env, systems } = await freshLog()
  await systems.command('ts', { do: 'start', campaign: 'real', config: campaignConfigSchema.parse({}) })
  const args = ['run', 'shop', '--sandbox', '--dry-run', '--state-dir', scratchFolder()]
  await expectOneLine(args, { ...env, STUMPER_SIMULATED: value }, 2, /holds real campaigns of ts/)
})

test('a resumed campaign that has only its end left is finished, and no new one starts', async () => {
  const { env, systems } = await freshLog()
  const config = campaignConfigSchema.parse({ rounds: 1, simulated: true })
  await systems.command('shop', { do: 'start', campaign: 'old', config })
  await systems.update('shop', () => ({ type: 'round.planned', data: { campaign: 'old', round: 1, puzzles: [] } }))
  const flags = ['--rounds', '1', '--json', '--keep-dashboard', '--state-dir', scratchFolder()]
  const { code, stdout, stderr } = await runStumper(['run', 'shop', '--sandbox', ...flags], { env })
  expect([code, ...jsonLines(stdout)], stderr).toMatchObject([0, { campaign: 'old', status: 'finished' }])
})

test('caps that cannot be met pause a strict campaign, with exit code 1', async (context) => {
  needs(context, 'shared')
  const state = scratchFolder()
  const real = [
    '--catalog',
    sharedPath('data/aegis/catalog/hs'),
    '--observed',
    sharedPath('data/aegis/observed/hs.json'),
  ]
  const result = await runStumper(
    ['run', 'hs', '--sandbox', ...real, '--caps', 'strict', '--rounds', '3', '--state-dir', state],
    { env: light },
  )
  expect(result.code, result.stderr).toBe(1)
  expect(readFileSync(join(state, 'hs/PAUSED.md'), 'utf8')).toContain('jvm')
})
