import { expect, onTestFinished, test, vi } from 'vitest'
import { startNatsNodes } from '../../../bench/rig/nats-nodes.ts'
import { patiently } from '../../../test/support/sandbox.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { EventLog, streamName } from './index.ts'

test('a leader that is killed after lost races comes back with each event once', async () => {
  const nats = await startNatsNodes(scratchFolder(), 3)
  onTestFinished(() => nats.stop())
  const log = await EventLog.open({ NATS_URL: nats.url, STUMPER_LOG_REPLICAS: '3' })
  onTestFinished(() => log.close())
  const cluster = async () => (await log.insist(() => log.manager.streams.info(streamName))).cluster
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
