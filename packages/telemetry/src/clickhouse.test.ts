import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { loadSettings } from '@stumper/runtime'
import { startClickHouse } from '@stumper/sandbox/clickhouse'
import { expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { clickHouseSettings, connectClickHouse } from './clickhouse.ts'

const password = 'p@ss:wörd/1'

/** The embedded engine has no users, so a gate in front of it checks the password as a server does. */
async function gatedClickHouse() {
  const clickHouse = await startClickHouse({ dataDir: scratchFolder() })
  onTestFinished(() => clickHouse.stop())
  const gate = createServer((incoming, reply) => {
    const { method, headers, url } = incoming
    if (headers.authorization !== `Basic ${Buffer.from(`reader:${password}`).toString('base64')}`)
      return void reply
        .writeHead(403)
        .end('Code: 516. DB::Exception: reader: Authentication failed. (AUTHENTICATION_FAILED)')
    const { authorization: _checked, ...rest } = headers
    incoming.pipe(
      request(new URL(url, clickHouse.url), { method, headers: rest, agent: false }, (answer) =>
        answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
      ),
    )
  })
  await once(gate.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void gate.close())
  return `http://127.0.0.1:${gate.address().port}`
}

function ask(env) {
  const telemetry = connectClickHouse(loadSettings(clickHouseSettings, env))
  return telemetry.query('SELECT 1 AS one').finally(() => telemetry.close())
}

test('a password works beside the address or inside it, and a wrong one is named without being shown', async () => {
  const url = await gatedClickHouse()
  const beside = { CLICKHOUSE_URL: url, CLICKHOUSE_USER: 'reader' }
  expect(await ask({ ...beside, CLICKHOUSE_PASSWORD: password })).toEqual([{ one: 1 }])
  expect(await ask({ CLICKHOUSE_URL: url.replace('//', `//reader:${encodeURIComponent(password)}@`) })).toEqual([
    { one: 1 },
  ])
  const refusal = await ask({ ...beside, CLICKHOUSE_PASSWORD: 'not-the-one' }).catch((error) => error)
  expect(refusal).toMatchObject({
    exitCode: 2,
    message: expect.stringContaining('Check CLICKHOUSE_USER and CLICKHOUSE_PASSWORD'),
  })
  expect(refusal.message).not.toContain('not-the-one')
})
