import { ClickHouseError, ClickHouseLogLevel, createClient } from '@clickhouse/client'
import { expect, onTestFinished, test } from 'vitest'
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
  await fetch(server.url, { method: 'POST', body: "INSERT INTO t (n, `a.b`) FORMAT TabSeparated\n2\t['x;y']\n" })
  await server.stop()
  expect(await (await connected(dataDir)).rows('SELECT * FROM t ORDER BY n')).toEqual([
    { n: 1, 'a.b': ['é'] },
    { n: 2, 'a.b': ['x;y'] },
  ])
})
