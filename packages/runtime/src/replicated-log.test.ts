import { expect, onTestFinished, test, vi } from 'vitest'
import { startNatsNodes } from '../../../bench/rig/nats-nodes.ts'
import { patiently } from '../../../test/support/sandbox.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { EventLog, streamName, View } from './index.ts'

async function threeNodes() {
  const nats = await startNatsNodes(scratchFolder(), 3)
  onTestFinished(() => nats.stop())
  const log = await EventLog.open({ NATS_URL: nats.url, STUMPER_LOG_REPLICAS: '3' })
  onTestFinished(() => log.close())
  return { nats, log }
}

test('readers go on while the node that served them stays away', async () => {
  const { nats, log } = await threeNodes()
  const append = (seq) =>
    log.appendEntry({ subject: 'stumper.shop.c.p', type: 'any', version: 1, at: '', body: '' }, seq)
  const nothing = { name: 'none', version: 1, initial: () => 0, evolve: () => 0 }
  const node = log.connection.info.server_name
  const views = []
  // NATS chooses the node that serves a reader.
  while (!(await log.manager.consumers.list(streamName).next()).some(({ cluster }) => cluster.leader === node)) {
    const view = await View.open(log, nothing)
    onTestFinished(() => view.close())
    views.push(view)
    await view.caughtUp(await append(views.length - 1))
  }
  await nats.killAndRestart(node, async () => {
    const seq = await append(views.length)
    await vi.waitFor(() => expect(views.map((view) => view.seq)).toEqual(views.map(() => seq)), patiently)
  })
})

test('a leader that is killed after lost races comes back with each event once', async () => {
  const { nats, log } = await threeNodes()
  const cluster = async () => (await log.retryJetStream(() => log.manager.streams.info(streamName))).cluster
  const written = []
  const append = async (writers) => {
    const entry = { subject: 'stumper.shop.c.p', type: 'any', version: 1, at: '', body: `${written.length}` }
    const results = await Promise.all(Array.from({ length: writers }, () => log.appendEntry(entry, written.length)))
    written.push([...results.filter(Boolean), entry.body])
  }

  for (const writers of [4, 1, 1, 1, 1]) await append(writers)
  const { leader } = await cluster()
  await nats.killAndRestart(leader, () => log.lastSeq())
  await append(1)

  // NATS chooses the node that serves a reader.
  const reader = await vi.waitFor(async () => {
    expect((await cluster()).replicas).toMatchObject([{ current: true }, { current: true }])
    const info = await log.manager.consumers.add(streamName, { ack_policy: 'none', num_replicas: 1 })
    expect(info.cluster.leader).toBe(leader)
    return log.js.consumers.getConsumerFromInfo(info)
  }, patiently)
  const read = []
  for await (const message of await reader.fetch({ max_messages: written.length }))
    read.push([message.seq, message.string()])
  expect(read).toEqual(written)
})
