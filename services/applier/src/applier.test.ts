import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer, request as forward } from 'node:http'
import { join } from 'node:path'
import { Aegis, aegisSettings, cancelTrace, readTrace } from '@stumper/aegis'
import { EventLog, loadSettings } from '@stumper/runtime'
import { startSandbox } from '@stumper/sandbox'
import { campaignConfigSchema, campaignOf, Unreachable } from '@stumper/shared'
import { expect, onTestFinished, test, vi } from 'vitest'
import { freshLog, serveInTest } from '../../../test/support/event-log.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { withWaits } from '../../../test/support/waits.ts'
import { applierService } from './index.ts'
import { Slot } from './scheduling/slot.ts'

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 25 })
const slowFaults = { fault: 600 }

function clientOf(sandbox) {
  const aegis = new Aegis(loadSettings(aegisSettings, sandbox.env))
  onTestFinished(() => aegis.close())
  return aegis
}

async function rig({ waits = {}, ...settings } = {}, { tuning = {}, config = {} } = {}) {
  const sandboxEnv = { STUMPER_SANDBOX_SPANS: '300', STUMPER_SANDBOX_PUZZLE_S: '0.3' }
  const sandbox = await startSandbox({ system: 'shop', seed: 1, stateDir: scratchFolder(), env: sandboxEnv, tuning })
  onTestFinished(() => sandbox.stop())
  const pace = withWaits({
    submitRetry: 0.05,
    ...(Object.keys(tuning).length > 0 && { faultDeadline: 2400, traceDeadline: 6000 }),
    ...waits,
  })
  const { env, log, systems } = await freshLog({ ...sandbox.env, ...pace, ...settings })
  const start = (system, extra) =>
    systems.command(system, {
      do: 'start',
      campaign: 'c',
      config: campaignConfigSchema.parse({ authored: true, ...extra }),
    })
  await start('shop', config)
  const leaves = sandbox.model.workloads
    .slice(2)
    .map(({ app }) => ({ chaos_type: 'PodFailure', app, target: {}, params: {} }))
  let round = 0
  const pose = async ({ count = 1, leafCount = 1, system = 'shop' } = {}) => {
    round++
    const puzzles = Array.from({ length: count }, (_, n) => ({
      id: `r${round}p${n}`,
      round,
      hypothesis: 'h',
      leaves: leaves.slice(0, leafCount),
    }))
    await systems.update(system, () => ({ type: 'round.planned', data: { campaign: 'c', round, puzzles } }))
    await systems.proposePlanned(system)
    return puzzles.map(({ id }) => ({ system, campaign: 'c', puzzle: id }))
  }
  const ended = (refs) =>
    eventually(async () => {
      const puzzles = await Promise.all(refs.map((ref) => log.loadPuzzle(ref)))
      expect(puzzles.map(({ stage }) => stage)).toEqual(refs.map(() => 'finished'))
      return puzzles
    })
  const sent = (ref) => sandbox.record().filter(({ label }) => label === `c-${ref.puzzle}`)
  const live = () => sandbox.record().filter(({ faults }) => faults.some((fault) => fault.live))
  const play = async (options) => (await ended(await pose(options)))[0]
  const applier = (extra) => serveInTest(applierService, { ...env, ...extra })
  return { sandbox, log, systems, start, pose, ended, sent, live, play, applier }
}

test("a single leaf and a batch end with aegis's windows, datapack and detector result", async () => {
  const { applier, play, sent, systems } = await rig()
  await applier()
  for (const leafCount of [1, 3]) {
    const puzzle = await play({ leafCount })
    expect(sent(puzzle)).toMatchObject([{ trace_id: puzzle.submission.trace_id, faults: { length: leafCount } }])
    expect(puzzle.ending).toMatchObject({
      failure: null,
      disturbance: null,
      namespace: 'shop0',
      windows: sent(puzzle)[0].windows,
      datapack: { built: true },
      detector: { verdict: expect.stringMatching(/fired|silent/) },
    })
  }
  await eventually(() => expect(systems.get('shop').gap_keys).toEqual(['two-build-chains']))
})

test('whatever goes wrong with a submit or a read, the puzzle is injected once', async () => {
  const { applier, play, sent, sandbox } = await rig()
  await applier()
  const resent = ['pool-full', 'submit-error', 'empty-items']
  const adopted = ['error-after-commit', 'proxy-error-after-commit', 'lost-reply']
  for (const name of [...resent, ...adopted, 'token-expired', 'rate-limited', 'read-error', 'infinity']) {
    sandbox.failures.next(name)
    const puzzle = await play()
    expect({ name, sent: sent(puzzle).length, failure: puzzle.ending.failure }).toEqual({
      name,
      sent: 1,
      failure: null,
    })
    if (resent.includes(name)) expect(puzzle.intent.attempt, name).toBe(2)
    expect(puzzle.submission.adopted, name).toBe(adopted.includes(name))
  }
})

test('each way that a trace dies ends in its named cause, with no fault left', async () => {
  const { applier, play, live, sandbox } = await rig({ waits: { faultDeadline: 3 } })
  await applier()
  for (const [name, cause, verifiable, leafCount] of [
    ['restart-failed', 'restart-failed', false],
    ['injection-failed', 'injection-failed', false],
    ['batch-refused', 'batch-refused', false, 2],
    ['stays-running', 'trace-stuck', false],
    ['never-enqueued', 'trace-stuck', false],
    ['build-failed', 'build-failed', true],
    ['detector-failed', 'detector-failed', true],
  ]) {
    sandbox.failures.next(name)
    const { ending } = await play({ leafCount })
    expect([name, ending.failure?.cause, ending.windows !== null, live()]).toEqual([name, cause, verifiable, []])
  }
  sandbox.failures.rate('submit-error', 1)
  expect(await play()).toMatchObject({ intent: { attempt: 6 }, ending: { failure: { cause: 'submit-refused' } } })
})

test('an intent whose send left no trace is never sent again', async () => {
  const { applier, pose, ended, log, sandbox } = await rig({ waits: { adoptDeadline: 0.5 } })
  const [ref] = await pose()
  const data = { label: `c-${ref.puzzle}`, backend: 'aegis', namespace: 'shop0', attempt: 1 }
  await log.updatePuzzle(ref, () => ({ type: 'puzzle.submitting', data }))
  await applier()
  expect(await ended([ref])).toMatchObject([{ ending: { failure: { cause: 'submit-interrupted' } } }])
  expect(sandbox.record()).toEqual([])
})

test('a namespace that went to another puzzle while the intent was being recorded is not sent to', async () => {
  const { applier, pose, ended, log, sent } = await rig({ waits: { adoptDeadline: 600 } })
  const [ours, theirs] = await pose({ count: 2 })
  const append = EventLog.prototype.appendToPuzzle
  // As when an election holds our append up, and a replica that took us for dead gets its own in first.
  const held = vi.spyOn(EventLog.prototype, 'appendToPuzzle').mockImplementationOnce(async function (...args) {
    const data = { ...args[1].data, label: `c-${theirs.puzzle}` }
    await log.updatePuzzle(theirs, () => ({ type: 'puzzle.submitting', data }))
    return append.apply(this, args)
  })
  onTestFinished(() => held.mockRestore())
  await applier({ STUMPER_SLOTS: '1' })
  await eventually(async () => expect((await log.loadPuzzle(theirs)).stage).toBe('submitting'))
  await applier()
  const [puzzle] = await ended([ours])
  expect((await log.loadPuzzle(theirs)).intent.namespace).toBe('shop0')
  expect(sent(ours)).toMatchObject([{ namespace: 'shop1' }])
  expect(puzzle).toMatchObject({ intent: { attempt: 2 }, ending: { failure: null } })
})

test('a namespace that aegis hands out twice is a disturbance', async () => {
  const { applier, play, sandbox } = await rig({ STUMPER_NAMESPACE_MODE: 'auto' })
  await applier()
  const calm = await play()
  expect(calm).toMatchObject({ intent: { namespace: null }, ending: { namespace: 'shop0', disturbance: null } })
  sandbox.failures.next('restarted-under')
  expect((await play()).ending.disturbance).toMatch(/aegis gave shop\d to trace/)
})

test("replicas add slots, K_outer changes live, submits take turns, and someone else's namespace is left alone", async () => {
  const { applier, pose, live, sandbox, systems } = await rig(
    { STUMPER_SLOTS: '2' },
    { tuning: slowFaults, config: { k_outer: 3 } },
  )
  const namespaces = () =>
    live()
      .flatMap(({ foreign, namespace }) => (foreign ? [] : [namespace]))
      .sort()
  await sandbox.submitAsSomeoneElse('shop1')
  await pose({ count: 8 })
  const first = await applier()
  await eventually(() => expect(namespaces()).toEqual(['shop0', 'shop2']))
  await applier()
  await eventually(() => expect(namespaces()).toEqual(['shop0', 'shop2', 'shop3']))
  await systems.command('shop', { do: 'change', campaign: 'c', changes: { k_outer: 8 } })
  await eventually(() => expect(namespaces()).toEqual(['shop0', 'shop2', 'shop3', 'shop4']))
  expect(sandbox.overlappingSubmits()).toBe(0)
  expect(await (await fetch(`${first.url}/metrics`)).text()).toContain('stumper_applier_in_flight 2')
})

test('a stop removes live faults, also those of a replica that has left, and cancels what waits', async () => {
  const { applier, pose, ended, live, sandbox, systems } = await rig({}, { tuning: slowFaults, config: { k_outer: 2 } })
  const refs = await pose({ count: 3 })
  const first = await applier()
  await eventually(() => expect(live()).toHaveLength(2))
  await first.stop()
  await applier()
  await systems.command('shop', { do: 'stop', campaign: 'c', reason: 'test' })
  for (const { ending } of await ended(refs))
    expect(ending).toMatchObject({ cancelled: true, failure: { cause: 'campaign-stopped' } })
  expect(live()).toEqual([])
  await eventually(() => expect(sandbox.record().map(({ state }) => state)).toEqual(['Cancelled', 'Cancelled']))
})

test('a stop waits for a restart, which would outlive its cancel and inject', async () => {
  const { applier, pose, ended, sent, sandbox, systems } = await rig({}, { tuning: { ...slowFaults, restart: 2 } })
  sandbox.failures.next('revived-after-cancel')
  sandbox.afterCommit(() => systems.command('shop', { do: 'stop', campaign: 'c', reason: 'test' }))
  const [ref] = await pose()
  await applier()
  const [{ ending, submission }] = await ended([ref])
  expect(ending).toMatchObject({ cancelled: true })
  expect(sent(ref)).toMatchObject([{ state: 'Cancelled', faults: [{ live: false }] }])
  const [restart] = (await readTrace(clientOf(sandbox), submission.trace_id)).tasks
  expect(restart.state).toBe('Completed')
})

test("a fault that had run its course is not cancelled by a stop, or by someone else's cancel", async () => {
  const { applier, pose, ended, sent, sandbox, systems } = await rig({}, { tuning: { build: 600 } })
  const [theirs, ours] = await pose({ count: 2 })
  await applier()
  await eventually(() => expect(sandbox.record().filter(({ windows }) => windows)).toHaveLength(2))
  await cancelTrace(clientOf(sandbox), sent(theirs)[0].trace_id)
  await ended([theirs])
  await systems.command('shop', { do: 'stop', campaign: 'c', reason: 'test' })
  expect(await ended([theirs, ours])).toMatchObject([
    { ending: { cancelled: false, windows: sent(theirs)[0].windows, failure: { cause: 'cancelled-outside' } } },
    { ending: { cancelled: false, windows: sent(ours)[0].windows, failure: null } },
  ])
  expect(sent(ours)[0].state).toBe('Cancelled')
})

test('a turn to submit that an outage kept from being given back holds up nobody', async () => {
  const { applier, pose, live } = await rig({}, { tuning: slowFaults })
  const endTurn = vi.spyOn(Slot.prototype, 'endTurn').mockRejectedValueOnce(new Unreachable('NATS is away'))
  onTestFinished(() => endTurn.mockRestore())
  await pose({ count: 2 })
  await applier()
  await eventually(() => expect(live()).toHaveLength(2))
})

test('old stuck traces are never opened, and an unreadable detector or a deleted task costs no puzzle', async () => {
  const { applier, play, sandbox } = await rig()
  const old = '2020-01-01T00:00:00Z'
  const stuck = { id: 'stuck', type: 'FaultInjection', state: 'Running', created_at: old, updated_at: old }
  const neighbour = await sandbox.submitAsSomeoneElse('shop7', { forever: true })
  const [deleted] = (await readTrace(clientOf(sandbox), neighbour)).tasks
  const asked = []
  const front = createServer(async (request, response) => {
    const { method, url, headers } = request
    const answer = (code, data) => response.writeHead(code).end(JSON.stringify({ code, message: '', data }))
    asked.push(url)
    if (url.startsWith('/api/v2/executions')) return answer(500)
    if (url === `/api/v2/tasks/${deleted.id}`) return answer(404)
    if (url.includes('state=Pending')) return answer(200, { items: [stuck] })
    request.pipe(
      forward(sandbox.env.AEGIS_SERVER + url, { method, headers }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode)),
      ).on('error', () => response.destroy()),
    )
  })
  await once(front.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void front.close().closeAllConnections())
  await applier({ AEGIS_SERVER: `http://127.0.0.1:${front.address().port}` })
  expect((await play()).ending).toMatchObject({ failure: null, detector: null, datapack: { built: true } })
  expect(asked).toContain(`/api/v2/tasks/${deleted.id}`)
  expect(asked).not.toContain('/api/v2/traces/stuck')
})

test('a pause lets running puzzles finish and starts no other', async () => {
  const { applier, pose, ended, log, sandbox, systems } = await rig({}, { config: { k_outer: 1 } })
  const [running, waiting] = await pose({ count: 2 })
  sandbox.afterCommit(async () => {
    if (sandbox.record().length === 1)
      await systems.command('shop', { do: 'pause', campaign: 'c', pause: { kind: 'command', reason: 'test' } })
  })
  const first = await applier()
  expect(await ended([running])).toMatchObject([{ ending: { failure: null } }])
  await first.stop()
  expect((await log.loadPuzzle(waiting)).stage).toBe('proposed')
  await applier()
  await systems.command('shop', { do: 'resume', campaign: 'c', reason: 'test' })
  await ended([waiting])
})

test('a system whose submits keep failing holds up no other', async () => {
  const { applier, start, pose, ended, log } = await rig({
    STUMPER_SLOTS: '1',
    waits: { submitRetry: 600, submitDeadline: 9000 },
  })
  await start('gone')
  const [stuck] = await pose({ system: 'gone' })
  const healthy = await pose({ count: 2 })
  await applier()
  expect(await ended(healthy)).toMatchObject([{ ending: { failure: null } }, { ending: { failure: null } }])
  expect(await log.loadPuzzle(stuck)).toMatchObject({ stage: 'proposed', intent: { attempt: 1 } })
})

test('a log that is nearly full pauses the campaign', async () => {
  const { env, systems } = await freshLog({ STUMPER_LOG_MAX_BYTES: '20000' })
  await systems.command('shop', { do: 'start', campaign: 'c', config: campaignConfigSchema.parse({}) })
  await systems.update('shop', () => ({ type: 'memory.edited', data: { text: 'x'.repeat(17_700) } }))
  await serveInTest(applierService, env)
  await eventually(() => expect(campaignOf(systems.get('shop'), 'c').pause?.kind).toBe('store-full'))
})

test('a server that reaches its own limit, which no client can read, pauses the campaign too', async () => {
  const config = join(scratchFolder(), 'nats.conf')
  writeFileSync(config, 'jetstream { max_file_store: 2MB }')
  const { env, log, systems } = await freshLog({}, ['-c', config])
  await systems.command('shop', { do: 'start', campaign: 'c', config: campaignConfigSchema.parse({}) })
  await (await serveInTest(applierService, env)).stop()
  expect(campaignOf(systems.get('shop'), 'c').status).toBe('running')
  const fill = async () => {
    for (let n = 0; n < 100; n++) await log.objects.putBytes(`profile-${n}`, new Uint8Array(50_000))
  }
  await expect(fill()).rejects.toThrow('JetStream is full')
  await serveInTest(applierService, env)
  await eventually(() => expect(campaignOf(systems.get('shop'), 'c').pause?.reason).toContain('max_file_store'))
})
