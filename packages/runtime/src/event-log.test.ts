import { headers } from '@nats-io/transport-node'
import { startNats } from '@stumper/sandbox/servers'
import { campaignConfigSchema, Unreachable } from '@stumper/shared'
import { expect, onTestFinished, test, vi } from 'vitest'
import { freshLog } from '../../../test/support/event-log.ts'
import { withWaits } from '../../../test/support/waits.ts'
import {
  createLogger,
  EventLog,
  listDeadLetters,
  NewerSchema,
  pause,
  puzzleSubject,
  retryDeadLetters,
  runWorker,
  StoreFull,
  View,
} from './index.ts'

const ref = { system: 'shop', campaign: 'c1', puzzle: 'r1p1' }
const leaf = { chaos_type: 'PodKill', app: 'cart', target: {}, params: {} }
const proposal = (id = 'r1p1', hypothesis = 'h') => ({ id, round: 1, leaves: [leaf], hypothesis })
const proposed = (id, hypothesis) => ({ type: 'puzzle.proposed', data: proposal(id, hypothesis) })
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 })

function work(log, worker) {
  const stop = new AbortController()
  const logger = createLogger('test', 'silent', {})
  const running = runWorker({ log, logger, signal: stop.signal }, { name: 'w', types: ['puzzle.proposed'], ...worker })
  onTestFinished(() => {
    stop.abort()
    return running
  })
}

test('of twenty racing writers one wins', async () => {
  const { log } = await freshLog()
  const results = await Promise.all(Array.from({ length: 20 }, () => log.appendToPuzzle(ref, proposed(), 0)))
  expect(results.filter(Boolean)).toEqual([1])
})

test('a round is proposed once, however often it is derived', async () => {
  const { log, systems } = await freshLog()
  await systems.command('shop', { do: 'start', campaign: 'c1', config: campaignConfigSchema.parse({}) })
  const data = { campaign: 'c1', round: 1, puzzles: [proposal('r1p1'), proposal('r1p2')] }
  await systems.update('shop', () => ({ type: 'round.planned', data }))
  await Promise.all([systems.proposePlanned('shop'), systems.proposePlanned('shop')])
  await systems.view.caughtUp()
  expect(systems.get('shop').open.map((open) => open.stage)).toEqual(['proposed', 'proposed'])
  expect(await log.lastSeq()).toBe(4)
})

test('a stray message on a puzzle hides none of its events', async () => {
  const { log } = await freshLog()
  await log.appendToPuzzle(ref, proposed(), 0)
  await log.js.publish(puzzleSubject(ref), 'not an event')
  await log.updatePuzzle(ref, () => ({ type: 'puzzle.finished', data: {} }))
  expect(await log.loadPuzzle(ref)).toMatchObject({ stage: 'finished', seq: 3, proposal: { id: 'r1p1' } })
})

test('a read ends where the log does, also when someone has deleted its last message', async () => {
  const { log } = await freshLog()
  for (const puzzle of ['r1p1', 'r1p2']) await log.appendToPuzzle({ ...ref, puzzle }, proposed(puzzle), 0)
  await log.manager.streams.deleteMessage('STUMPER', 2)
  const read = []
  for await (const { seq } of log.entries()) read.push(seq)
  expect(read).toEqual([1])
})

test('an event from a newer schema is kept, listed, and stops work on its puzzle alone', async () => {
  const { log } = await freshLog()
  const handled = []
  const sent = headers()
  sent.set('Stumper-Type', 'puzzle.submitting')
  sent.set('Stumper-Version', '99')
  await log.js.publish(puzzleSubject(ref), '{"new":true}', { headers: sent })
  await log.appendToPuzzle({ ...ref, puzzle: 'r1p2' }, proposed('r1p2'), 0)
  work(log, { handle: async (event) => void handled.push(event.puzzle) })
  await eventually(() => expect(handled).toEqual(['r1p2']))
  expect(await listDeadLetters(log)).toMatchObject([{ seq: 1, reason: expect.stringContaining('version 99') }])
  expect((await log.entryAt(1)).body).toBe('{"new":true}')
  await expect(log.loadPuzzle(ref)).rejects.toThrow(NewerSchema)
})

test('a failing event becomes a dead letter that can be retried, and an outage never does', async () => {
  const { log } = await freshLog()
  const failures = [new Unreachable('away'), new Error('bug'), new Error('bug'), new Error('bug')]
  let handled = 0
  await log.appendToPuzzle(ref, proposed(), 0)
  work(log, {
    handle: async () => {
      if (failures.length > 0) throw failures.shift()
      handled++
    },
  })
  await eventually(async () => expect(await listDeadLetters(log)).toMatchObject([{ worker: 'w', reason: 'bug' }]))
  expect(await retryDeadLetters(log, () => true)).toHaveLength(1)
  await eventually(() => expect(handled).toBe(1))
  expect(await listDeadLetters(log)).toEqual([])
})

test('long work outlives ack_wait, and its replica holds back nothing from another', async () => {
  const { log } = await freshLog(withWaits({ ack: 1.5 }))
  const started = []
  const finished = []
  const handle = async ({ puzzle }) => {
    started.push(puzzle)
    if (puzzle === 'p0') await pause(4000)
    finished.push(puzzle)
  }
  for (const id of ['p0', 'p1', 'p2', 'p3']) await log.appendToPuzzle({ ...ref, puzzle: id }, proposed(id), 0)
  work(log, { handle })
  work(log, { handle })
  await eventually(() => expect(finished).toEqual(['p1', 'p2', 'p3', 'p0']))
  expect(started).toHaveLength(4)
})

test('a view restarts from its snapshot, and follows the log through a restart of NATS', async () => {
  const { log, nats, storeDir } = await freshLog()
  let folded = 0
  const counter = {
    name: 'count',
    version: 1,
    initial: () => 0,
    evolve: (count) => {
      folded++
      return count + 1
    },
  }
  const first = await View.open(log, counter)
  for (let n = 0; n < 510; n++) await log.appendToPuzzle({ ...ref, puzzle: `p${n}` }, proposed(), 0)
  await first.caughtUp()
  await first.close()
  folded = 0
  const second = await View.open(log, counter)
  expect([second.get('shop'), folded]).toEqual([510, 10])
  await nats.stop('SIGKILL')
  const again = await startNats({ storeDir, port: Number(new URL(nats.url).port) })
  await log.appendToPuzzle(ref, proposed(), 0)
  await second.caughtUp()
  expect(second.get('shop')).toBe(511)
  await second.close()
  await again.stop()
})

test('objects of one chunk or several come back whole', async () => {
  const { log } = await freshLog()
  const large = Array.from({ length: 150_000 }, (_, n) => Math.sin(n))
  for (const value of [{ a: 'é' }, large]) expect(await log.objects.get(await log.objects.put(value))).toEqual(value)
  expect(await log.objects.get('missing')).toBeUndefined()
})

test('a full store refuses new events until its limit is raised, and drops no old one', async () => {
  const { env, log } = await freshLog({ STUMPER_LOG_MAX_BYTES: '1000' })
  await log.appendToPuzzle(ref, proposed(), 0)
  await expect(log.appendToPuzzle({ ...ref, puzzle: 'p' }, proposed('p', 'x'.repeat(900)), 0)).rejects.toThrow(
    StoreFull,
  )
  for (const STUMPER_LOG_MAX_BYTES of ['10', '9000'])
    await (await EventLog.open({ ...env, STUMPER_LOG_MAX_BYTES })).close()
  expect(await log.appendToPuzzle({ ...ref, puzzle: 'p' }, proposed('p', 'x'.repeat(900)), 0)).toBe(2)
  expect(await log.loadPuzzle(ref)).toBeDefined()
})

test('no secret reaches an event', async () => {
  const { log } = await freshLog({ AEGIS_KEY_SECRET: 'ks_0123456789abcdef' })
  await log.appendToPuzzle(ref, proposed('p', 'key ks_0123456789abcdef at http://user:p%40ss@db:8123/x'), 0)
  expect((await log.loadPuzzle(ref)).proposal.hypothesis).toBe('key [redacted] at http://db:8123/x')
})
