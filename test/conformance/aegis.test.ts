// Our assumptions about aegis. By default against the sandbox; docs/aegis.md says how to point it at a real one.
import { randomUUID } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import {
  Aegis,
  AegisAnswered,
  aegisSettings,
  findSubmission,
  isActive,
  outlastRestart,
  readTrace,
  recentInjections,
  submitPuzzle,
  withdrawTrace,
} from '@stumper/aegis'
import { Checkup, withPlatformOf } from '@stumper/backends'
import { loadSettings, waitMs } from '@stumper/runtime'
import { startSandbox } from '@stumper/sandbox'
import { clickHouseSettings, connectClickHouse } from '@stumper/telemetry'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'

const { CONFORMANCE_AEGIS: address, CONFORMANCE_SYSTEM: system = 'shop' } = process.env
const timeout = address ? 4 * 3_600_000 : 180_000
const cleanups = []
let env: Record<string, string>
let aegis: Aegis

/** As aegis ships today: no API keys, no batches, and a kill's datapack begun before its window ends. */
async function sandboxEnv() {
  const stateDir = mkdtempSync(join(tmpdir(), 'stumper-conformance-'))
  const given = { STUMPER_SANDBOX_FAILURES: 'batch-refused=1' }
  const sandbox = await startSandbox({
    system,
    seed: 1,
    stateDir,
    env: given,
    tuning: { withoutKeys: true, liveWindowS: 6 },
  })
  cleanups.push(() => rmSync(stateDir, { recursive: true, force: true }), sandbox.stop)
  return { ...sandbox.env, AEGIS_USERNAME: 'admin', AEGIS_PASSWORD: sandbox.env.AEGIS_KEY_SECRET }
}

beforeAll(async () => {
  if (address)
    console.warn(
      `This submits four puzzles to ${address}. Each reinstalls a namespace of ${system}; three inject network delays or a pod kill for a minute, and one is cancelled. Their traces and datapacks stay in aegis.`,
    )
  env = address ? { ...process.env, AEGIS_SERVER: address } : await sandboxEnv()
  aegis = new Aegis(loadSettings(aegisSettings, env))
  cleanups.push(() => aegis.close())
})
afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup()
})

test("doctor's checks and its canary hold", { timeout }, async ({ signal }) => {
  const checkup = new Checkup(
    ({ status, check, detail }) => address && console.log(`${status} ${check}: ${detail}`),
    signal,
  )
  const settings = loadSettings(clickHouseSettings, env)
  const telemetry = settings.CLICKHOUSE_URL ? connectClickHouse(settings) : undefined
  onTestFinished(() => telemetry?.close())
  await withPlatformOf('aegis', { system, env, signal, warn: console.warn }, async (platform) => {
    const waits = {
      lagMs: 1000 * settings.STUMPER_TELEMETRY_LAG_S,
      telemetryMs: 1000 * settings.STUMPER_TELEMETRY_DEADLINE_S,
    }
    await (await platform.examine(checkup)).canary?.({ telemetry, ...waits, say: () => {} })
  })
  expect(checkup.findings.filter(({ status }) => status === 'fail')).toEqual([])
  expect(checkup.findings.filter(({ status }) => status === 'ok').map(({ check }) => check)).toEqual(
    expect.arrayContaining([
      'aegis role',
      'canary: a submit can be found by its label',
      'canary: the trace completes',
      "canary: the detector's result can be read",
      'canary batch: a submit can be found by its label',
      "canary kill: a kill's window outlasts the kill",
    ]),
  )
})

test('the newest injections come oldest first, with their leaves and windows', async () => {
  const recent = await recentInjections(aegis, system, 2)
  expect(recent.at(-1)).toMatchObject({ leaves: [{ chaos_type: 'PodKill' }], windows: expect.anything() })
  expect(recent.map(({ at_ms }) => at_ms)).toEqual(recent.map(({ at_ms }) => at_ms).sort())
})

test('an unknown trace is missing, and a parameter out of range is refused with nothing started', async () => {
  expect(await readTrace(aegis, randomUUID())).toBeUndefined()
  const [{ leaves }] = await recentInjections(aegis, system, 1)
  const leaf = { ...leaves[0], chaos_type: 'CPUStress', params: { cpu_load: 1000, cpu_worker: 1 } }
  const mark = { label: randomUUID(), sinceMs: aegis.nowMs() }
  const refusal = await submitPuzzle(aegis, {
    system,
    leaves: [leaf],
    label: mark.label,
    namespace: `${system}0`,
  }).catch((error) => error)
  expect(refusal).toMatchObject({ constructor: AegisAnswered, status: 400 })
  expect(await findSubmission(aegis, mark)).toBeUndefined()
})

test('a trace that is withdrawn before its fault stays ended, and builds nothing', { timeout }, async () => {
  const [{ leaves }] = await recentInjections(aegis, system, 1)
  const { accepted } = await submitPuzzle(aegis, { system, leaves, label: randomUUID(), namespace: `${system}0` })
  const pollMs = waitMs(aegis.settings, 'poll')
  await outlastRestart(aegis, accepted.trace_id, { pollMs, withinMs: timeout, onWait: () => {} })
  await withdrawTrace(aegis, accepted.trace_id, { pollMs })
  const trace = await readTrace(aegis, accepted.trace_id)
  expect([isActive(trace), trace.tasks.filter(({ type }) => type === 'BuildDatapack')]).toEqual([false, []])
})
