import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ClickHouseError, ClickHouseLogLevel, createClient } from '@clickhouse/client'
import { expect, onTestFinished, test } from 'vitest'
import { runSql } from '../../../../test/support/clickhouse.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { startClickHouse } from './index.ts'

async function connected(dataDir = scratchFolder()) {
  const server = await startClickHouse({ dataDir })
  onTestFinished(() => server.stop())
  const client = createClient({
    url: server.url,
    compression: { request: true },
    log: { level: ClickHouseLogLevel.OFF },
  })
  const rows = async (query: string, more = {}) =>
    (await client.query({ query, format: 'JSONEachRow', ...more })).json()
  return { server, client, rows }
}

test('the official client pings, binds parameters and gets typed errors', async () => {
  const { client, rows } = await connected()
  expect((await client.ping()).success).toBe(true)
  const texts = Array.from({ length: 12 }, (_, index) => `it's \\ "${index}"\n\té`)
  const echo = (text: string) =>
    rows('SELECT {text:String} AS text, {list:Array(String)} AS list', { query_params: { text, list: [text] } })
  expect(await Promise.all(texts.map(echo))).toEqual(texts.map((text) => [{ text, list: [text] }]))
  const error = await rows('SELECT * FROM missing').catch((thrown) => thrown)
  expect(error).toBeInstanceOf(ClickHouseError)
  expect(error.type).toBe('UNKNOWN_TABLE')
})

test('a setting holds for one request, and rows outlive the server', async () => {
  const dataDir = scratchFolder()
  const { server, client } = await connected(dataDir)
  await client.command({ query: 'CREATE TABLE t (n UInt8, `a.b` Array(String)) ENGINE = MergeTree ORDER BY n' })
  await expect(client.command({ query: 'DROP TABLE t', clickhouse_settings: { readonly: '1' } })).rejects.toThrow(
    /readonly/,
  )
  await client.insert({ table: 't', values: [{ n: 1, 'a.b': ['é'] }], format: 'JSONEachRow' })
  await runSql(server.url, "INSERT INTO t (n, `a.b`) FORMAT TabSeparated\n2\t['x;y']\n")
  await server.stop()
  expect(await (await connected(dataDir)).rows('SELECT * FROM t ORDER BY n')).toEqual([
    { n: 1, 'a.b': ['é'] },
    { n: 2, 'a.b': ['x;y'] },
  ])
})

test('it needs its password, and reaches no file, address or program', async () => {
  const folder = scratchFolder()
  const { server, rows } = await connected()
  const file = join(folder, 'mine.csv')
  writeFileSync(file, 'private\n')
  await expect(runSql(server.url.replace(/:\w+@/, ':guess@'), 'SELECT 1')).rejects.toThrow('AUTHENTICATION_FAILED')
  for (const sql of [
    `SELECT * FROM file('${file}')`,
    `SELECT \`\\x66ile\` /* a comment */ ('${file}')`,
    `SELECT 1 WHERE 1 IN (SELECT * FROM url('${server.url}', CSV))`,
    "SELECT * FROM executable('true', CSV, 'a String')",
    `INSERT INTO FUNCTION file('${folder}/new.csv') SELECT 1`,
    `SELECT 1 INTO OUTFILE '${folder}/new.csv'`,
    `CREATE TABLE t (a String) ENGINE = File(CSV, '${file}')`,
    `SELECT * FROM default.\`${file}\``,
    `SELECT 1 SETTINGS format_template_row = '${file}'`,
    'USE default',
  ])
    await expect(runSql(server.url, sql), sql).rejects.toThrow('ACCESS_DENIED')
  for (const sql of [`SELECT * FROM '${file}'`, `SELECT 1; SELECT * FROM file('${file}')`])
    await expect(runSql(server.url, sql), sql).rejects.toThrow()
  const named = { query_params: { db: 'default', table: file } }
  await expect(rows('SELECT * FROM {db:Identifier}.{table:Identifier}', named)).rejects.toThrow('refuses default')
  expect(readdirSync(folder)).toEqual(['mine.csv'])
  expect(await rows("SELECT 'file(x)' AS template FROM numbers(1)")).toEqual([{ template: 'file(x)' }])
})
