import { once } from 'node:events'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import fc from 'fast-check'
import { Redis } from 'ioredis'
import { describe, expect, it, onTestFinished } from 'vitest'
import { listening } from '../lib/testing.ts'
import { Keyspace } from './keyspace.ts'
import { decode, encode } from './resp.ts'
import { createRespServer } from './resp-server.ts'

function client(port) {
  const redis = new Redis(port, '127.0.0.1', { enableReadyCheck: false })
  onTestFinished(() => redis.disconnect())
  return redis
}

it('decodes a command only when all of it has come, and keeps what follows', () => {
  const word = fc.string({ unit: fc.constantFrom('a', '\r', '\n', '$', '*', '1', 'ÿ') })
  fc.assert(
    fc.property(fc.array(word), word, fc.nat(), (command, rest, cut) => {
      const bytes = encode(command)
      expect(decode(bytes.slice(0, cut % bytes.length))).toBeUndefined()
      expect(decode(bytes + rest)).toEqual({ command, rest })
    }),
  )
})

describe('the keyspace', () => {
  it('expires and frees keys', () => {
    const keys = new Keyspace()
    keys.run(['SET', 'a', '1', 'EX', '2'], 0)
    keys.run(['SET', 'b', '1'], 0)
    expect(keys.run(['GET', 'a'], 1999)).toBe('1')
    expect(keys.run(['GET', 'a'], 2000)).toBeNull()
    expect([keys.sweep(2000), keys.sweep(2000)]).toEqual([1, 0])
    expect(keys.run(['DEL', 'a', 'b'], 2000)).toBe(1)
  })

  it('trims a list to its newest elements', () => {
    const keys = new Keyspace()
    keys.run(['LPUSH', 'q', '1', '2', '3'], 0)
    keys.run(['LTRIM', 'q', '0', '1'], 0)
    expect([keys.pop('q'), keys.pop('q'), keys.pop('q')]).toEqual(['2', '3', undefined])
  })
})

describe('the server', () => {
  it('serves ioredis', async () => {
    const redis = client(await listening(createRespServer()))
    expect(await redis.set('k', 'héllo ✓', 'EX', 60, 'NX')).toBe('OK')
    expect(await redis.set('k', 'other', 'EX', 60, 'NX')).toBeNull()
    expect(await redis.get('k')).toBe('héllo ✓')
    await expect(redis.hgetall('k')).rejects.toThrow('unknown command')
  })

  it('wakes a blocked pop, and keeps its replies in order', async () => {
    const port = await listening(createRespServer())
    const consumer = client(port)
    expect(await consumer.brpop('q', 0.01)).toBeNull()
    const replies = Promise.all([consumer.brpop('q', 0), consumer.ping()])
    await client(port).lpush('q', 'first', 'second')
    expect(await replies).toEqual([['q', 'first'], 'PONG'])
  })

  it('gives no message to a consumer that has gone', async () => {
    const port = await listening(createRespServer())
    const gone = connect(port, '127.0.0.1').end(encode(['BRPOP', 'q', '0']))
    await once(gone.resume(), 'close')
    const redis = client(port)
    await redis.lpush('q', 'kept')
    expect(await redis.brpop('q', 1)).toEqual(['q', 'kept'])
  })

  it('hangs up on another protocol', async () => {
    const socket = connect(await listening(createRespServer()), '127.0.0.1')
    socket.write('GET / HTTP/1.1\r\n\r\n')
    expect(await text(socket)).toMatch(/^-ERR Protocol error/)
  })
})
