import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { needs, sharedPath } from './support/requirements.ts'
import { patiently } from './support/sandbox.ts'
import { jsonLines, runStumper, scratchFolder, startStumper } from './support/stumper.ts'

function puzzlesOnDisk(state: string) {
  const folder = join(state, 'shop/rounds')
  return readdirSync(folder).flatMap((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')).puzzles)
}

test('a campaign with no ClickHouse is verified from datapacks, answered, rebuilt, and replayed with everything off', {
  timeout: 600_000,
}, async () => {
  const state = scratchFolder()
  const sandbox = startStumper(['sandbox', 'shop', '--state-dir', scratchFolder()], {
    env: { STUMPER_SANDBOX_SPANS: '2500', STUMPER_SANDBOX_PUZZLE_S: '0.3' },
  })
  const { NATS_URL: _nats, ...platform } = JSON.parse((await sandbox.printed(/^\{.*\}\n/))[0])
  const stumper = async (line: string, env = {}) => {
    const [command, ...rest] = line.split(' ')
    const { code, stdout, stderr } = await runStumper([command, 'shop', '--state-dir', state, '--json', ...rest], {
      env,
    })
    expect(code, stdout + stderr).toBe(0)
    return jsonLines(stdout)
  }

  await stumper('run --rounds 2 --k-outer 3 --opponent example', {
    ...platform,
    CLICKHOUSE_URL: '',
    STUMPER_SUBMIT_ALGORITHMS: 'traceback',
  })
  const valid = puzzlesOnDisk(state).filter(({ outcome }) => outcome === 'valid')
  expect(valid).not.toEqual([])
  for (const puzzle of valid)
    expect(puzzle).toMatchObject({
      hard_by: 'example',
      pending_offline_rca: false,
      ...(puzzle.fairness === 'fair' ? { offline_rca: { correct: !puzzle.hard } } : { hard: false }),
    })
  const answered = (await stumper('calibration')).filter(({ family }) => family === 'all')
  const fired = valid.filter(({ retro_grade }) => retro_grade.detector_verdict === 'fired')
  expect(answered).toMatchObject([
    { opponent: 'example', answered: valid.length, simulated: true },
    { opponent: 'traceback', answered: fired.length },
  ])

  const asked = await stumper('ask --opponent example --opponent second=example --algorithm traceback', platform)
  expect(asked.at(-1).opponents.find(({ opponent }) => opponent === 'second')).toMatchObject({
    scored: valid.length,
    top1: answered[0].top1,
  })
  expect(asked.filter(({ opponent }) => opponent === 'example')).toEqual([])

  const rebuilt = await stumper('reverify --all --source clickhouse', platform)
  expect(rebuilt.flatMap(({ changes }) => changes ?? [])).toEqual([])
  expect(rebuilt.at(-1).puzzles).toBe(6)
  sandbox.child.kill('SIGTERM')
  await sandbox.done

  expect(await stumper('regrade')).toEqual([{ puzzles: 6, changed: 0 }])
  await stumper('regrade --judge second')
  expect(puzzlesOnDisk(state).filter(({ hard_by }) => hard_by === 'second')).toHaveLength(valid.length)
  await stumper('regrade', { STUMPER_RULES: '{"significance": 0}' })
  const regraded = puzzlesOnDisk(state)
  expect(regraded.filter(({ outcome }) => outcome === 'valid').length).toBeLessThan(valid.length)
  expect(await stumper('exclude R1P1')).toEqual([
    { puzzle: 'r1p1', round: 1, excluded: true },
    { puzzles: 1, changed: 1 },
  ])
  expect(puzzlesOnDisk(state).filter(({ excluded }) => excluded)).toMatchObject([{ id: 'r1p1' }])
})

test('the example opponent solves a datapack of real traces, and a broken one is named', async (context) => {
  needs(context, 'shared')
  const saved = join(scratchFolder(), 'answers.jsonl')
  const pack = sharedPath('data/datapacks/ob-05')
  const { code, stdout } = await runStumper([
    'solve',
    'no-such-pack',
    pack,
    '--opponent',
    'example',
    '--json',
    '--save',
    saved,
  ])
  expect(jsonLines(stdout)).toMatchObject([
    { puzzle: 'no-such-pack', skipped: expect.stringContaining('no such folder') },
    { puzzle: pack, opponent: 'example', score: { top1: true } },
    { opponents: [{ opponent: 'example', scored: 1, top1: 1 }] },
  ])
  expect(code).toBe(1)
  expect(jsonLines(readFileSync(saved, 'utf8'))).toMatchObject([{ puzzle: pack, status: 'answered' }])
})

test("even an unconfined opponent is not led to a datapack's name or fault, and does not outlive a killed stumper", async (context) => {
  needs(context, 'shared', 'ps')
  const [own, temporary] = [scratchFolder(), scratchFolder()]
  const pack = join(own, 'ob0-cartservice-delay')
  symlinkSync(sharedPath('data/datapacks/ob-05'), pack)
  const seen = join(own, 'seen')
  const script = `{ echo $$; env; pwd; cat; ls -lR ..; ps -o args= -p $$,$PPID; } > ${seen}.new; mv ${seen}.new ${seen}; exec sleep 600`
  writeFileSync(join(own, 'curious.sh'), script)
  const solving = startStumper(['solve', pack, '--unconfined', '--opponent', `sh ${own}/curious.sh`], {
    env: { TMPDIR: temporary },
  })
  await vi.waitUntil(() => existsSync(seen), patiently)
  const text = readFileSync(seen, 'utf8')
  expect(text).toMatch(/STUMPER_MCP_URL.*"windows".*opponent-.*stumper solve/s)
  expect(text).not.toMatch(/cartservice|delay|ob-05|injection|parquet/i)

  solving.child.kill('SIGKILL')
  const state = () => spawnSync('ps', ['-o', 'stat=', '-p', text.split('\n')[0]], { encoding: 'utf8' }).stdout
  await vi.waitUntil(() => /^(Z.*)?$/.test(state().trim()), { ...patiently, interval: 200 })
})

test.each([
  ['regrade shop --rounds 9-3', /range/],
  ['exclude shop --since 2026-02-30', /Give a time/],
  ['regrade shop', /holds no campaign/],
  ['solve pack', /Name an opponent/],
])('stumper %s is refused in one line', async (line, message) => {
  const result = await runStumper(line.split(' '), { env: { STUMPER_STATE_DIR: scratchFolder() } })
  expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) })
  expect(result.stderr.trimEnd()).not.toContain('\n')
})
