import { cpSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { currentGrade } from '@stumper/shared'
import { expect, onTestFinished, test, vi } from 'vitest'
import { freshConsole } from '../../../../test/support/console.ts'
import { projectRoot } from '../../../../test/support/requirements.ts'
import { sandboxInTest } from '../../../../test/support/sandbox.ts'
import { scriptedCampaign } from '../../../../test/support/scripted-campaign.ts'
import { jsonLines, scratchFolder } from '../../../../test/support/stumper.ts'

// The API follows the rules that the command line, `import` and the planner follow.

const shop = '/api/systems/shop'

test.each(['posted', 'imported'])('an answer that is %s meets the one set of rules', async (door) => {
  const served = await freshConsole()
  const script = await scriptedCampaign(served)
  const give = async (answer: object) => {
    if (door === 'posted') {
      const { json } = await served.call(`POST ${shop}/puzzles/r1p1/answers`, answer)
      return json.error ?? (json.recorded ? 'imported' : 'known')
    }
    const body = { file: 'f', answers: [{ place: 'line 1', puzzle: 'r1p1', answer }], dry_run: false }
    const [line] = jsonLines((await served.call(`POST ${shop}/archive/import-answers`, body)).text)
    return line.result === 'refused' ? line.detail : line.result
  }
  const answer = { opponent: 'sleuth', version: '1', causes: ['web'] }
  await script.plan('cart')
  expect(await give(answer)).toMatch(/has not ended/)
  await script.grade('r1p1')
  expect(await give({ ...answer, opponent: 'Panel' })).toMatch(/built-in judge/)
  expect(await give(answer)).toBe('imported')
  const puzzle = await served.log.loadPuzzle({ system: 'shop', campaign: 'c1', puzzle: 'r1p1' })
  expect(currentGrade(puzzle)).toMatchObject({ hard: true, hard_by: 'sleuth' })
  expect(await give({ ...answer, version: '2', causes: [] })).toBe('imported')
  expect(await give(answer)).toBe('known')
})

test("a start takes in the playbook's rounds, checks the telemetry, and records what it grades by", async () => {
  const settings = { STUMPER_RULES: '{"slo_ms": 1000}', STUMPER_ENTRANCE: 'web', STUMPER_JUDGE: 'zed' }
  const { call, stateDir, systems } = await freshConsole(settings)
  cpSync(join(projectRoot, 'examples/playbook'), stateDir, { recursive: true })
  const paused = join(stateDir, 'shop/PAUSED.md')
  writeFileSync(paused, 'The detector is at its noise floor.')
  expect((await call(`POST ${shop}/campaign/start`)).json.error).toMatch(/noise floor/)
  writeFileSync(paused, '<!-- written by stumper -->')
  expect((await call(`POST ${shop}/campaign/start`)).status).toBe(200)
  expect((await call(`GET ${shop}/files/loop.log`)).text).toMatch(/imported round-.*started/s)
  await systems.view.caughtUp()
  expect(systems.get('shop').campaigns[0].config.criteria).toMatchObject({
    rules: { slo_ms: 1000 },
    entrance: 'web',
    judges: ['zed'],
  })

  // Its own server, which is no ClickHouse.
  const other = await freshConsole({ CLICKHOUSE_URL: (await freshConsole()).url })
  expect((await other.call(`POST ${shop}/campaign/start`)).json.error).toMatch(/ClickHouse/)
  expect(await other.log.lastSeq()).toBe(0)
})

test("explain refuses a fault that is not in the platform's catalog", async () => {
  const served = await freshConsole((await sandboxInTest()).sandbox.env)
  await scriptedCampaign(served)
  const refusalsOf = async (app: string) =>
    (await served.call(`POST ${shop}/explain`, { faults: [{ chaos_type: 'PodFailure', app }] })).json.refusals
  expect(await refusalsOf('cart')).toEqual([])
  expect(await refusalsOf('nosuch')).not.toEqual([])
})

test("the dashboard's window for the caps puts an imported round where its time puts it", async () => {
  const served = await freshConsole()
  const script = await scriptedCampaign(served)
  for (let round = 0; round < 3; round++) await script.plan(...Array(17).fill('cart'))
  const leaves = Array(20).fill({ chaos_type: 'PodFailure', app: 'cart', target: {}, params: {} })
  const puzzles = [{ trace_id: null, leaves, outcome: null, hard: null }]
  const data = { file: 'round-1.json', sha256: '', round: 1, ts: '2020-01-01T00:00:00Z', puzzles }
  await served.systems.update('shop', () => ({ type: 'round.imported', data }))
  const { text } = await served.call('GET /systems/shop')
  expect(/<span>pod<\/span>.*?<b>(\d+)<\/b>/s.exec(text)?.[1]).toBe('0')
})

test('~ in the state directory is the home folder', async () => {
  const home = scratchFolder()
  vi.stubEnv('HOME', home)
  onTestFinished(() => vi.unstubAllEnvs())
  await freshConsole({ STUMPER_STATE_DIR: '~/state', STUMPER_CONSOLE_SYSTEMS: 'shop' })
  expect(existsSync(join(home, 'state/shop/rounds'))).toBe(true)
})
