import { once } from 'node:events'
import { connect } from 'node:net'
import { PGlite } from '@electric-sql/pglite'
import pg from 'pg'
import { afterAll, expect, it, onTestFinished } from 'vitest'
import { listening } from '../lib/testing.ts'
import { createPgServer } from './pg-server.ts'
import { seedSql, upkeepSql } from './schema.ts'

const db = await PGlite.create()
await db.exec(await seedSql())
afterAll(() => db.close())

async function served() {
  const port = await listening(createPgServer(db))
  const pool = new pg.Pool({ host: '127.0.0.1', port, user: 'market', ssl: false, max: 8 })
  onTestFinished(() => pool.end())
  return { port, pool }
}

it('keeps the queries of many connections apart, failed ones included', async () => {
  const { pool } = await served()
  const numbers = Array.from({ length: 60 }, (_, n) => n)
  const answers = numbers.map((n) =>
    pool.query(`SELECT ${n} + 0 / $1::int AS n`, [n % 5]).then(
      ({ rows }) => rows[0].n,
      (error) => error.message,
    ),
  )
  expect(await Promise.all(answers)).toEqual(numbers.map((n) => (n % 5 ? n : 'division by zero')))
})

it('serves others while a client stalls in mid-query, and after it dies', async () => {
  const { port, pool } = await served()
  const stalled = connect(port, '127.0.0.1')
  stalled.write(Buffer.from([0, 0, 0, 9, 0, 3, 0, 0, 0]))
  await once(stalled, 'data')
  stalled.write('P\0\0\0\x10\0SELECT 7\0\0\0B\0\0')
  expect((await pool.query('SELECT $1::int AS n', [1])).rows).toEqual([{ n: 1 }])
  stalled.resetAndDestroy()
  expect((await pool.query('SELECT $1::int AS n', [2])).rows).toEqual([{ n: 2 }])
})

it('rolls back a transaction that a query leaves open', async () => {
  const { pool } = await served()
  await expect(pool.query('BEGIN; DELETE FROM products')).rejects.toThrow('Connection terminated')
  expect((await pool.query('SELECT count(*)::int FROM products')).rows).toEqual([{ count: 200 }])
})

it('keeps only the newest orders', async () => {
  await db.exec('INSERT INTO orders (id, total) SELECT gen_random_uuid(), n FROM generate_series(1, 3000) n')
  for (const sql of upkeepSql) await db.exec(sql)
  expect((await db.query('SELECT count(*)::int, min(total) FROM orders')).rows).toEqual([{ count: 2000, min: 1001 }])
})
