import { connect, createServer } from 'node:net'
import { startService } from '@stumper/runtime'
import { profilesSchema } from '@stumper/shared'
import { expect, onTestFinished, test, vi } from 'vitest'
import { serveInTest } from '../../../test/support/event-log.ts'
import { finishedPuzzles, outageOf } from '../../../test/support/finished-puzzles.ts'
import { withWaits } from '../../../test/support/waits.ts'
import { verifierService } from './index.ts'

const isVerified = (puzzle) => puzzle.verification !== null
const leaves = [outageOf('cart')]
const metricsOf = async ({ url }) => (await fetch(`${url}/metrics`)).text()

/** Stands before ClickHouse, and while it is `down` drops each connection or, with `stall`, never answers it. */
async function outageBefore(url: string, stall: boolean) {
  const sockets = new Set()
  const outage = { down: true, url: '' }
  const server = createServer((client) => {
    const upstream = outage.down ? undefined : connect(Number(new URL(url).port), '127.0.0.1')
    for (const socket of [client, upstream]) sockets.add(socket?.on('error', () => client.destroy()))
    if (upstream) client.pipe(upstream).pipe(client)
    else if (!stall) client.destroy()
  })
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket?.destroy()
  })
  return Object.assign(outage, { url: url.replace(/:\d+$/, `:${server.address().port}`) })
}

test('a puzzle whose telemetry is late holds no worker, and is verified when it comes', async () => {
  const { env, log, finish, when } = await finishedPuzzles({ STUMPER_CONCURRENCY: '1' })
  const verifier = await serveInTest(verifierService, env)
  const late = await finish(leaves, { reported: false })
  await when(await finish(leaves), isVerified)
  expect((await log.loadPuzzle(late)).verification).toBeNull()

  await late.report()
  const { verification } = await when(late, isVerified)
  expect(verification.leaves).toMatchObject([{ app: 'cart', verdict: 'landed' }])
  expect(profilesSchema.parse(await log.objects.get(verification.profiles)).abnormal.window).toEqual(
    late.windows.abnormal,
  )
  expect(await metricsOf(verifier)).toMatch(/stumper_verify_waits_total\{system="shop",reason="late"\} [1-9]/)
})

test('a window that has just ended is not read while its slowest spans may be on their way', async () => {
  const waits = { STUMPER_CONCURRENCY: '1', STUMPER_TELEMETRY_LAG_S: '300' }
  const { env, log, finish, when } = await finishedPuzzles(waits)
  const verifier = await serveInTest(verifierService, { ...env, ...withWaits({ telemetryPoll: 0.2 }) })
  const fresh = await finish(leaves, { from_ms: Date.now() - 120_000 })
  await vi.waitUntil(async () => (await metricsOf(verifier)).includes('reason="late"'), 60_000)
  expect((await log.loadPuzzle(fresh)).verification).toBeNull()

  await verifier.stop()
  await serveInTest(verifierService, { ...env, STUMPER_TELEMETRY_LAG_S: '0' })
  expect((await when(fresh, isVerified)).verification.leaves[0].verdict).toBe('landed')
})

test('telemetry that never comes is inconclusive at the deadline, and two replicas verify a puzzle once', async () => {
  const { env, log, finish, when } = await finishedPuzzles({ STUMPER_TELEMETRY_DEADLINE_S: '0.3' })
  const replicas = [await serveInTest(verifierService, env), await serveInTest(verifierService, env)]
  const silent = await finish(leaves, { reported: false })
  await log.updatePuzzle(silent, (puzzle) => ({ type: 'puzzle.finished', data: puzzle.ending }))
  const { verification } = await when(silent, isVerified)
  expect([verification.leaves[0].verdict, verification.slo.impact]).toEqual(['inconclusive', null])

  await vi.waitUntil(
    async () => (await log.manager.consumers.info('STUMPER', 'verifier')).num_ack_pending === 0,
    60_000,
  )
  await Promise.all(replicas.map((replica) => replica.stop()))
  let verified = 0
  for await (const event of log.events()) if (event.type === 'puzzle.verified') verified++
  expect(verified).toBe(1)
})

test('an outage of ClickHouse is waited out', async () => {
  const { env, finish, when } = await finishedPuzzles()
  const outage = await outageBefore(env.CLICKHOUSE_URL, false)
  const verifier = await serveInTest(verifierService, { ...env, CLICKHOUSE_URL: outage.url })
  const puzzle = await finish(leaves)
  await vi.waitUntil(async () => (await metricsOf(verifier)).includes('reason="unreachable"'), 60_000)
  outage.down = false
  expect((await when(puzzle, isVerified)).verification.leaves[0].verdict).toBe('landed')
})

test('a ClickHouse that stalls past the deadline makes the puzzle inconclusive, with the cause', async () => {
  const waits = withWaits({ queryTimeout: 1, verifyDeadline: 0.1 })
  const { env, finish, when } = await finishedPuzzles(waits)
  const outage = await outageBefore(env.CLICKHOUSE_URL, true)
  await serveInTest(verifierService, { ...env, CLICKHOUSE_URL: outage.url })
  const { verification } = await when(await finish(leaves), isVerified)
  expect(verification).toMatchObject({
    profiles: null,
    leaves: [{ verdict: 'inconclusive', evidence: expect.stringContaining('ClickHouse') }],
  })
})

test('it does not start without a source of telemetry, or on a database with no traces', async () => {
  const { env } = await finishedPuzzles()
  await expect(startService(verifierService, { ...env, CLICKHOUSE_URL: '' })).rejects.toThrow('Set CLICKHOUSE_URL')
  await expect(startService(verifierService, { ...env, CLICKHOUSE_DATABASE: 'other' })).rejects.toThrow(
    'other.otel_traces',
  )
})
