import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { LabClient, loadSystemFile, startLab } from '@stumper/lab'
import { pause } from '@stumper/runtime'
import { startClickHouse } from '@stumper/sandbox/clickhouse'
import { expect, onTestFinished, test } from 'vitest'
import { descendantsOf, stillAlive } from './support/processes.ts'
import { projectRoot } from './support/requirements.ts'
import { jsonLines, runStumper, scratchFolder, startStumper } from './support/stumper.ts'

const hello = join(projectRoot, 'examples/lab/system.yaml')
const patiently = { timeout: 120_000, interval: 50 }

/** A copy of the example, with its system file changed. */
function helloWith(change = (text) => text) {
  const folder = scratchFolder()
  cpSync(join(projectRoot, 'examples/lab'), folder, { recursive: true })
  symlinkSync(join(projectRoot, 'node_modules'), join(folder, 'node_modules'))
  writeFileSync(join(folder, 'system.yaml'), change(readFileSync(hello, 'utf8')))
  return { folder, file: join(folder, 'system.yaml') }
}

test('a campaign on market makes real puzzles, whose datapacks grade the same', { timeout: 600_000 }, async () => {
  const state = ['--state-dir', scratchFolder()]
  const flags = ['--backend', 'local', '--rounds', '2', '--k-outer', '2', '--opponent', 'example', '--json']
  const { code, stdout, stderr } = await runStumper(['run', 'market', ...flags, ...state])
  expect(code, stderr).toBe(0)
  const summary = jsonLines(stdout).at(-1)
  expect(summary).toMatchObject({ status: 'finished', puzzles: 4, simulated: false })
  expect(summary.outcomes['environment-failure']).toBe(0)
  expect(summary.outcomes.valid, stdout).toBeGreaterThan(0)

  const out = join(scratchFolder(), 'export')
  const exported = await runStumper(['export', 'market', '--out', out, '--datapacks', ...state])
  expect(exported.code, exported.stderr).toBe(0)
  const rows = jsonLines(readFileSync(join(out, 'answers/answers.jsonl'), 'utf8'))
  const answers = rows.filter(({ control }) => !control)
  expect(answers).toHaveLength(summary.outcomes.valid)
  for (const { id, verdicts, hard_by } of answers) {
    const pack = join(out, 'answers/datapacks', id)
    expect(readdirSync(pack)).toEqual(expect.arrayContaining(['abnormal_logs.parquet', 'normal_metrics.parquet']))
    const [grade] = jsonLines((await runStumper(['grade', pack, '--json'])).stdout)
    expect([grade.outcome, grade.leaves.map(({ verdict }) => verdict), hard_by]).toEqual(['valid', verdicts, 'example'])
  }
})

test('after SIGKILL in mid-fault no process is left, and the same command finishes the campaign', async () => {
  const state = scratchFolder()
  const args = [
    'run',
    'hello',
    '--system-file',
    hello,
    '--rounds',
    '2',
    '--k-outer',
    '1',
    '--state-dir',
    state,
    '--json',
  ]
  const first = startStumper(args)
  const runs = join(state, 'hello/.lab/runs')
  const injected = () => (existsSync(runs) ? readdirSync(runs).filter((name) => name.endsWith('.json')) : [])
  await expect.poll(injected, patiently).toHaveLength(1)
  const started = descendantsOf(first.child.pid)
  expect(started.filter(({ command }) => /^\S*node .*(front|greeter)\.cjs$/.test(command)).length).toBeGreaterThan(0)
  first.child.kill('SIGKILL')
  await expect.poll(() => stillAlive(started), patiently).toEqual([])

  const { code, stdout, stderr } = await runStumper(args)
  expect(code, stderr).toBe(0)
  expect(stderr).toContain('Resuming campaign')
  const lines = jsonLines(stdout)
  expect(lines.at(-1)).toMatchObject({ status: 'finished', simulated: false, outcomes: { 'environment-failure': 1 } })
  expect(readFileSync(join(runs, injected()[0]), 'utf8')).toContain('The lab was stopped while the fault ran.')
})

test('Ctrl-C while the services start leaves no process', async () => {
  const { file } = helloWith((text) => text.replace('greeter.cjs]', '-e, "setInterval(Date, 1e3)"]'))
  const run = startStumper(['run', 'hello', '--system-file', file, '--state-dir', scratchFolder()])
  await expect
    .poll(() => descendantsOf(run.child.pid).some(({ command }) => command.includes('setInterval')), patiently)
    .toBe(true)
  const started = descendantsOf(run.child.pid)
  run.child.kill('SIGINT')
  expect((await run.done).code).toBe(130)
  await expect.poll(() => stillAlive(started), patiently).toEqual([])
})

test('an experiment runs on the lab, with HTTP and trace probes', async () => {
  const experiment = join(projectRoot, 'examples/lab/slow-greeter.yaml')
  const args = ['experiment', 'run', experiment, '--system-file', hello, '--state-dir', scratchFolder(), '--json']
  const { code, stdout, stderr } = await runStumper(args)
  expect(code, stdout + stderr).toBe(0)
  const [{ verdict, simulated, runs }] = jsonLines(stdout)
  expect([verdict, simulated]).toEqual(['held', false])
  // Each is judged before the fault, and under it.
  expect(runs[0].probes.map(({ name, status }) => [name, status])).toEqual([
    ['still-greeted', 'passed'],
    ['still-greeted', 'passed'],
    ['within-a-second', 'passed'],
    ['within-a-second', 'passed'],
  ])
})

test('doctor, a dry run, validate and faults know the lab', async () => {
  const flags = ['hello', '--system-file', hello, '--state-dir', scratchFolder(), '--json']
  const doctor = await runStumper(['doctor', ...flags])
  expect(doctor.code, doctor.stdout + doctor.stderr).toBe(0)
  expect(jsonLines(doctor.stdout)).toContainEqual(expect.objectContaining({ check: 'lab', status: 'ok' }))

  const dry = await runStumper(['run', ...flags, '--dry-run'])
  expect(dry.code, dry.stderr).toBe(0)
  expect(jsonLines(dry.stdout).map(({ leaves }) => leaves[0].app)).toContainEqual(
    expect.stringMatching(/front|greeter/),
  )

  expect((await runStumper(['validate', 'examples/lab', 'systems'])).stdout).toBe(
    '3 files checked: 0 errors, 0 warnings.\n',
  )
  const invalid = await runStumper(['validate', helloWith((text) => text.replace('[greeter]', '[greter]')).file])
  expect(invalid).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('system.yaml:11:13: services.front.peers[0]'),
  })

  const { stdout } = await runStumper(['faults', 'NetworkLoss', '--backend', 'local'])
  expect(stdout).toMatch(/refused, as dropping packets takes a packet filter.*Nearest: NetworkPartition/)
})

test.each([
  [
    'greeter.cjs]',
    '-e, "console.log(1 + 1); process.exit(3)"]',
    /greeter did not start: .*exit code 3. Its output ends: 2\n$/,
  ],
  [
    '[node, --require, ./tracing.cjs, front.cjs]',
    '[no-such-program]',
    /front did not start: .*no-such-program: not found/,
  ],
  [
    'greeter.cjs]',
    '-e, "setInterval(Date, 1e3)"]',
    /greeter is not healthy after 5 s: its port \d+ takes no connection/,
  ],
  ['Greeter.greet', 'Greeter.wave', /services.greeter.methods: Greeter of .* has no method wave/],
  ['--require, ./tracing.cjs, front.cjs', 'front.cjs', /The entrance front has sent no span/],
  ['{peers.greeter}', '{peers.greeter}/nowhere', /requests fail with no fault: GET \/hello.* gives 502/],
])('with %s as %s, the lab says why it cannot run', async (right, wrong, message) => {
  const { file } = helloWith((text) => `${text.replace(right, wrong)}startTimeout: 5s\n`)
  const { code, stderr } = await runStumper(['run', 'hello', '--system-file', file, '--state-dir', scratchFolder()])
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(message) })
})

async function labOn(file) {
  const folder = scratchFolder()
  const clickHouse = await startClickHouse({ dataDir: join(folder, 'clickhouse') })
  onTestFinished(clickHouse.stop)
  const notices = []
  const options = { system: await loadSystemFile('hello', file), copies: 1, seed: 1, folder }
  const running = await startLab(
    { ...options, clickHouse: { url: clickHouse.url, database: 'lab' } },
    { say: (text) => notices.push(text) },
  )
  onTestFinished(running.stop)
  const lab = new LabClient(running.url)
  const start = (label, leaf) =>
    lab.start(label, { namespace: 'hello0', leaves: [{ target: {}, params: {}, ...leaf }] })
  const reach = (label, phase) => expect.poll(async () => (await lab.state(label)).phase, patiently).toBe(phase)
  return { lab, url: running.url, notices, start, reach }
}

const abort = { chaos_type: 'HTTPRequestAbort', app: 'greeter' }

test('the lab injects a label once, refuses what it cannot do, and distrusts a window with a stall', async () => {
  const { lab, url, start, reach } = await labOn(hello)
  expect((await fetch(new URL(url).origin)).status).toBe(404)
  expect((await start('a', { ...abort, app: 'front' })).refused).toContain('no service calls front')
  expect((await start('a', { ...abort, app: 'greter' })).refused).toContain("did you mean 'greeter'")

  await start('stalled', abort)
  expect(await start('second', abort)).toEqual({ busy: 'hello0 is in use.' })
  await reach('stalled', 'fault')
  const host = descendantsOf(process.pid).find(({ command }) => /^\S*node .*lab-host/.test(command))
  process.kill(host.pid, 'SIGSTOP')
  await pause(600)
  process.kill(host.pid, 'SIGCONT')
  await reach('stalled', 'ended')
  const { ending } = await lab.state('stalled')
  expect(ending.disturbance).toMatch(/^The machine stalled for \d+ ms/)
  expect((await lab.callsMet('stalled'))[0]).toBeGreaterThan(10)
  expect((await start('stalled', abort)).state).toEqual({ namespace: 'hello0', phase: 'ended', ending })

  await start('cancelled', { chaos_type: 'PodFailure', app: 'greeter' })
  await reach('cancelled', 'fault')
  expect((await lab.cancel('cancelled')).ending.cancelled).toBe(true)
  await start('next', abort)
  await reach('next', 'ended')
  const { windows } = (await lab.state('next')).ending
  const { abnormal } = (await lab.state('cancelled')).ending.windows
  // A second to restart and one to warm up lie between.
  expect(windows.normal.start_ms - abnormal.end_ms).toBeGreaterThan(1000)
})
