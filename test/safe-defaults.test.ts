import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { EventLog, pause } from '@stumper/runtime'
import { readSandboxRecord } from '@stumper/sandbox'
import { startNats } from '@stumper/sandbox/servers'
import { expect, onTestFailed, test, vi } from 'vitest'
import { cutLog } from '../bench/faults/mishaps.ts'
import { runSql } from './support/clickhouse.ts'
import { needs } from './support/requirements.ts'
import { onSmallDisk } from './support/small-disk.ts'
import { jsonLines, runStumper, scratchFolder, startStumper } from './support/stumper.ts'

const env = { STUMPER_SANDBOX_SPANS: '600', STUMPER_SANDBOX_PUZZLE_S: '0.3' }
const patiently = { timeout: 60_000, interval: 200 }

function stateIn(cwd: string, name = 'state') {
  const args = (line: string) => [...line.split(' '), '--sandbox', '--state-dir', name]
  const folder = join(cwd, name, 'shop')
  return {
    folder,
    run: (line: string) => runStumper(args(line), { cwd, env }),
    start: (line: string, more = {}) => startStumper(args(line), { cwd, env, ...more }),
    read: (file: string) => readFileSync(join(folder, file), 'utf8'),
    rounds: () => readdirSync(join(folder, 'rounds')).map((file) => readFileSync(join(folder, 'rounds', file), 'utf8')),
  }
}

test('a cut log stops every command until it is restored or recovered, and never replaces its backup', async () => {
  const cwd = scratchFolder()
  const state = stateIn(cwd)
  await state.run('run shop --rounds 3 --k-outer 2')
  await state.run('export shop --log whole.jsonl')
  const [rounds, backup] = [state.rounds(), readFileSync(join(cwd, 'whole.jsonl'), 'utf8')]
  await cutLog(join(state.folder, '.nats'))
  for (const line of ['campaign status shop', 'run shop --rounds 3'])
    expect(await state.run(line)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/log is damaged.*stumper import shop.*stumper recover shop/s),
    })
  expect(state.rounds()).toEqual(rounds)

  const copy = stateIn(cwd, 'copy')
  cpSync(state.folder, copy.folder, { recursive: true })
  rmSync(join(copy.folder, '.nats'), { recursive: true })
  expect((await copy.run('run shop --rounds 1')).stderr).toContain('log is damaged')
  expect((await copy.run('import shop whole.jsonl')).code).toBe(0)
  expect(copy.rounds()).toEqual(rounds)

  const [{ copy: kept, stopped }] = jsonLines((await state.run('recover shop --json')).stdout)
  expect([readdirSync(join(kept, 'rounds')).length, stopped.length]).toEqual([3, 1])
  expect(await state.run('export shop --log whole.jsonl')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--replace'),
  })
  expect(readFileSync(join(cwd, 'whole.jsonl'), 'utf8')).toBe(backup)
  expect((await state.run('run shop --rounds 1 --k-outer 2')).code).toBe(0)
  const labels = (await readSandboxRecord(join(state.folder, '.sandbox'))).map(({ label }) => label)
  expect([labels.length, new Set(labels).size]).toEqual([8, 8])

  const nats = await startNats({ storeDir: join(copy.folder, '.nats') })
  const log = await EventLog.open({ NATS_URL: nats.url })
  await log.health.setRestoring('shop', true)
  await expect(startNats({ storeDir: join(copy.folder, '.nats') })).rejects.toThrow('Another NATS server')
  await log.close()
  await nats.stop()
  expect((await copy.run('run shop --rounds 1')).stderr).toContain('restore of shop into this log has not ended')
  expect((await copy.run('import shop whole.jsonl')).code).toBe(0)
  expect((await copy.run('campaign status shop')).stdout).toContain('is finished')
})

test('a live run lets nobody in without its secrets, ignores its copy, and resumes with all its choices', async () => {
  const cwd = scratchFolder()
  const state = stateIn(cwd)
  writeFileSync(
    join(cwd, 'guards.yaml'),
    'apiVersion: stumper/v1\nkind: Guards\nmetadata: { name: g }\nspec:\n  probes: [{ name: calm, type: command, command: "echo 1", comparator: { criteria: "==", value: 1 } }]\n',
  )
  const first = state.start('run shop --rounds 2 --k-outer 1 --sleep 3600 --guards guards.yaml --escalate-after 9')
  const [, address] = await first.printed(/Dashboard: (\S+)/)
  await first.printed(/r1p1 graded/)
  const { addresses } = JSON.parse(state.read('.run.json'))
  for (const name of ['.secret', '.run.json', '.choices.json'])
    expect(statSync(join(state.folder, name)).mode & 0o077).toBe(0)
  expect((await fetch(`${new URL(address).origin}/api/systems`)).status).toBe(401)
  expect((await fetch(`${address}/api/systems`)).status).toBe(200)
  await expect(EventLog.open({ NATS_URL: new URL(addresses.NATS_URL).host })).rejects.toThrow('refused the credentials')
  await expect(runSql(addresses.CLICKHOUSE_URL, 'SELECT 1')).rejects.toThrow('AUTHENTICATION_FAILED')
  expect(addresses.AEGIS_KEY_SECRET).toMatch(/^ks_[0-9a-f]{32}$/)

  const copy = stateIn(cwd, 'copy')
  cpSync(state.folder, copy.folder, { recursive: true, filter: (path) => !path.includes('.sandbox') })
  expect((await copy.run('campaign pause shop')).code).toBe(0)
  expect((await state.run('campaign status shop')).stdout).toContain('is running')
  expect((await state.run('memory edit shop --append avoid:service=cart')).code).toBe(0)
  first.child.kill('SIGINT')
  await first.done

  const { stdout } = await state.run('campaign status shop')
  expect(stdout).toMatch(/is interrupted.*stumper run shop --sandbox --state-dir \/\S+state\n/s)
  writeFileSync(join(state.folder, 'memory.md'), state.read('memory.md').replace('service=cart', 'service=tax'))
  rmSync(join(state.folder, '.console'), { recursive: true })
  const dashboard = state.start('dashboard shop')
  await dashboard.printed(/Serving/)
  const second = await state.run('run shop --sleep 0')
  expect(second).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/Keeping --escalate-after.*1 planned round of 2.*Changing sleep_s from 3600 to 0/s),
  })
  expect([(await dashboard.done).stdout.trim(), /Dashboard: (\S+)/.exec(second.stderr)[1]]).toEqual([address, address])
  expect((await state.run('campaign status shop')).stdout).toMatch(/is finished.*2 planned of 2.*2 injected/s)
  expect(state.read('memory.md').match(/avoid:service=\w+/g)).toEqual(['avoid:service=tax'])
})

test('a run pauses before its disk is full, outlasts a disk that is, and goes on when there is room', async (context) => {
  needs(context, 'bwrap')
  const cwd = scratchFolder()
  const through = onSmallDisk(join(cwd, 'state'), 256 * 2 ** 20)
  const running = stateIn(cwd).start('run shop --k-outer 1', { through })
  const [, address] = await running.printed(/Dashboard: (\S+)/)
  await running.printed(/r1p1 graded/)
  const pid = Number(readFileSync(`/proc/${running.child.pid}/task/${running.child.pid}/children`, 'utf8'))
  const ballast = `/proc/${pid}/root${cwd}/state/ballast`
  onTestFailed(async () => console.error((await running.done).stderr))
  const campaign = async () => {
    const { campaign, error } = await (await fetch(`${address}/api/systems/shop`)).json()
    expect(error).toBeUndefined()
    return campaign
  }
  const goesOn = async () => {
    const before = await vi.waitFor(async () => (await campaign()).funnel.graded, patiently)
    await vi.waitFor(async () => expect((await campaign()).funnel.graded).toBeGreaterThan(before + 1), patiently)
  }
  execFileSync('fallocate', ['-l', '200M', ballast])
  await vi.waitFor(async () => expect((await campaign()).pause).toMatchObject({ kind: 'disk-full' }), patiently)
  rmSync(ballast)
  await goesOn()

  const fill = () => expect(() => writeFileSync(ballast, Buffer.alloc(300 * 2 ** 20))).toThrow('ENOSPC')
  const unready = () => vi.waitFor(async () => expect((await fetch(`${address}/readyz`)).status).toBe(503), patiently)
  fill()
  await unready()
  rmSync(ballast)
  await goesOn()

  fill()
  await unready()
  process.kill(pid, 'SIGINT')
  expect((await running.done).stderr).toContain('MiB free')
  await pause(100)
  expect(existsSync(`/proc/${pid}`)).toBe(false)
})

test.for([
  ['rows.csv', `id,causes\n${'r1p1,a\n'.repeat(2_900_000)}`],
  ['cells.csv', `id,causes\n${`${','.repeat(100_000)}\n`.repeat(200)}`],
  ['rows.jsonl', '{"id":"r1"}\n'.repeat(1_700_000)],
  ['rows.json', `[${'{},'.repeat(6_000_000)}{}]`],
])('%s of 20 MB is refused for its size', async ([name, text]) => {
  const cwd = scratchFolder()
  writeFileSync(join(cwd, name), text)
  const { readAnswersFile } = await import('../packages/operations/src/answers/answer-file.ts')
  await expect(readAnswersFile(join(cwd, name), {})).rejects.toThrow(/over \d+ (rows|lines|values)\. Split it/)
})
