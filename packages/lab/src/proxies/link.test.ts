import { once } from 'node:events'
import { Agent, createServer as createHttpServer, get } from 'node:http'
import { connect, createServer } from 'node:net'
import { buffer, text } from 'node:stream/consumers'
import { listen, stopListening } from '@stumper/runtime'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { callCounters } from './call-counter.ts'
import { blocked, delayedBy, throttled } from './lane.ts'
import { LinkProxy } from './link.ts'

async function linkTo(server) {
  const callee = { port: await listen(server), protocol: 'http', isReady: true, detours: new Set() }
  const link = new LinkProxy(callee)
  onTestFinished(async () => {
    await link.close()
    server.close()
  })
  return { callee, link, port: await link.listen() }
}

const echo = () =>
  createServer({ allowHalfOpen: true }, (socket) => socket.on('error', () => socket.destroy()).pipe(socket))

test('bytes arrive whole and in order, whatever delays and caps are put on and taken off', async () => {
  const { link, port } = await linkTo(echo())
  const shapers = { jitter: () => delayedBy(() => 5 * Math.random()), cap: () => throttled(5e7, 100) }
  const step = fc.record({
    bytes: fc.oneof(fc.nat(2000), fc.constant(1_500_000)),
    lane: fc.constantFrom('requests', 'replies'),
    fault: fc.constantFrom('jitter', 'cap', 'remove'),
  })
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
      const socket = connect({ host: '127.0.0.1', port, allowHalfOpen: true })
      const received = buffer(socket)
      const chunks = steps.map(({ bytes }, index) => Buffer.alloc(bytes, index))
      const removals = []
      for (const [index, { lane, fault }] of steps.entries()) {
        if (fault === 'remove') removals.pop()?.()
        else removals.push(link[lane].shape(shapers[fault]()))
        await new Promise((resolve) => socket.write(chunks[index], resolve))
      }
      socket.end()
      expect((await received).equals(Buffer.concat(chunks))).toBe(true)
      for (const remove of removals) remove()
    }),
    { numRuns: 40 },
  )
})

test('a token bucket lets its burst pass, and queues the rest at its rate', () => {
  const shaper = throttled(1000, 500)
  expect([shaper(0, 400), shaper(0, 400), shaper(0, 400), shaper(5000, 500)]).toEqual([0, 300, 700, 5000])
})

test('gRPC calls are counted by their frames, however the bytes are cut', () => {
  const frame = fc.record({ type: fc.nat(9), length: fc.nat(40) })
  fc.assert(
    fc.property(fc.array(frame), fc.integer({ min: 1, max: 60 }), (frames, cut) => {
      const framed = frames.flatMap(({ type, length }) => [0, 0, length, type, 0, 0, 0, 0, 1, ...Array(length).fill(1)])
      const bytes = Buffer.concat([Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'), Buffer.from(framed)])
      const callsIn = callCounters.grpc()
      let calls = 0
      for (let at = 0; at < bytes.length; at += cut) calls += callsIn(bytes.subarray(at, at + cut), false)
      expect(calls).toBe(frames.filter(({ type }) => type === 1).length)
    }),
  )
})

test('a partition holds bytes until it ends, and what a caller gave up on never arrives', async () => {
  const arrived = []
  const { link, port } = await linkTo(createServer((socket) => socket.on('data', (data) => arrived.push(String(data)))))
  const remove = link.requests.shape(blocked)
  const [patient, impatient] = [connect(port, '127.0.0.1'), connect(port, '127.0.0.1')]
  patient.write('held')
  await once(impatient.end('abandoned').resume(), 'close')
  await expect.poll(() => link.calls).toBe(2)
  expect(arrived).toEqual([])
  remove()
  await expect.poll(() => arrived).toEqual(['held'])
  patient.destroy()
})

test('a callee that is not ready turns calls away, and they are counted', async () => {
  const { callee, link, port } = await linkTo(echo())
  callee.isReady = false
  await expect(text(connect(port, '127.0.0.1'))).rejects.toThrow('ECONNRESET')
  expect(link.calls).toBe(1)
})

test('a detour takes only its own requests, on a connection that stays open', async () => {
  const named = (name) => createHttpServer((_request, response) => response.end(name))
  const { callee, port } = await linkTo(named('callee'))
  const proxy = named('proxy')
  const proxyPort = await listen(proxy)
  onTestFinished(() => stopListening(proxy))
  const agent = new Agent({ keepAlive: true, maxSockets: 1 })
  const sockets = new Set()
  const ask = async (path) => {
    const [reply] = await once(get({ host: '127.0.0.1', port, path, agent }), 'response')
    sockets.add(reply.socket)
    return text(reply)
  }
  const answers = [await ask('/a')]
  callee.detours.add((_method, path) => (path === '/a' ? proxyPort : undefined))
  answers.push(await ask('/a'), await ask('/b'), await ask('/a'))
  callee.detours.clear()
  answers.push(await ask('/a'))
  expect(answers).toEqual(['callee', 'proxy', 'callee', 'proxy', 'callee'])
  expect(sockets.size).toBe(1)
})
