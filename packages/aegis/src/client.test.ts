import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, type RequestListener, type Server } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { join } from 'node:path'
import { loadSettings } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { needs } from '../../../test/support/requirements.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { withWaits } from '../../../test/support/waits.ts'
import {
  Aegis,
  AegisAnswered,
  aegisSettings,
  datapackFiles,
  NoReply,
  ProxyAnswered,
  readCatalog,
  readTrace,
} from './index.ts'
import { retryAfterMsOf } from './wire.ts'

const envelope = (data: unknown, code = 200, message = 'Success') => JSON.stringify({ code, message, data })

async function listening(server: Server, scheme = 'http') {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `${scheme}://127.0.0.1:${server.address().port}`
}

function client(AEGIS_SERVER: string, env = {}, warn?: (message: string) => void) {
  const given = { AEGIS_SERVER, AEGIS_TOKEN: 'token', ...withWaits({ aegisRetry: 0, aegisTimeout: 60 }), ...env }
  const aegis = new Aegis(loadSettings(aegisSettings, given), warn, 2)
  onTestFinished(() => aegis.close())
  return aegis
}

async function answeredBy(answer: RequestListener, env = {}) {
  const methods: string[] = []
  const server = createServer((request, response) => {
    methods.push(request.method)
    answer(request, response)
  })
  const aegis = client(await listening(server), env)
  const read = (signal?: AbortSignal) => aegis.get('/api/v2/x', z.unknown(), signal).catch((error) => error)
  const write = () => aegis.write('POST', '/api/v2/x', {}, z.unknown()).catch((error) => error)
  return { aegis, server, methods, read, write }
}

test.for([
  [500, envelope(undefined, 500, 'An unexpected error occurred'), AegisAnswered, 3],
  [429, envelope(undefined, 429, 'pool at max_count capacity'), AegisAnswered, 3],
  [400, envelope(undefined, 400, 'bad request'), AegisAnswered, 1],
  [502, '', ProxyAnswered, 3],
  [504, envelope(undefined, 504, 'timed out'), ProxyAnswered, 3],
  [429, 'rate limit exceeded: 200 rps', ProxyAnswered, 3],
  [200, '<html>Sign in</html>', ProxyAnswered, 1],
  [401, 'unauthorized', BadInput, 1],
  [403, envelope(undefined, 403, 'Insufficient permissions'), BadInput, 1],
] as const)('%i %s: a read is tried again if that can help, and a write never', async ([status, body, kind, reads]) => {
  const { methods, read, write } = await answeredBy((_, response) => response.writeHead(status).end(body))
  expect(await read()).toBeInstanceOf(kind)
  expect(await write()).toBeInstanceOf(kind)
  expect(methods).toEqual([...Array(reads).fill('GET'), 'POST'])
})

test('Retry-After is read as seconds or as a date', async () => {
  const { write } = await answeredBy((_, response) => response.writeHead(429, { 'Retry-After': '7' }).end())
  expect(await write()).toMatchObject({ status: 429, retryAfterMs: 7000 })
  expect(retryAfterMsOf('Thu, 01 Jan 1970 00:00:09 GMT', 4000)).toBe(5000)
  expect(retryAfterMsOf('soon', 0)).toBeUndefined()
})

test('silence says whether the request may have arrived', async () => {
  const { server, write } = await answeredBy((request) => request.socket.destroy())
  expect(await write()).toMatchObject({ constructor: NoReply, sent: true })
  await once(server.close(), 'close')
  expect(await write()).toMatchObject({ sent: false, exitCode: 3, message: expect.stringContaining('ECONNREFUSED') })
})

test('a stalled reply ends by the time-out or by the signal', async () => {
  const stalled = await answeredBy(
    (_, response) => response.write('{'),
    withWaits({ aegisRetry: 0, aegisTimeout: 0.2 }),
  )
  expect(await stalled.write()).toBeInstanceOf(NoReply)
  const stop = new AbortController()
  const { read, methods } = await answeredBy(() => stop.abort(new Error('stopping')))
  expect((await read(stop.signal)).message).toBe('stopping')
  expect(methods).toHaveLength(1)
})

test('a download that is cut before its sink begins to read is an error, not a crash', async () => {
  const { aegis, server } = await answeredBy((_, response) => response.write('half'))
  const sink = async (body) => {
    server.closeAllConnections()
    await new Promise((resolve) => body.on('close', resolve))
    for await (const _ of body);
  }
  await expect(aegis.send('/api/v2/x', { sink })).rejects.toBeInstanceOf(NoReply)
})

test("a proxy's 404 is no missing trace, and a listed path cannot leave its folder", async () => {
  const lost = await answeredBy((_, response) => response.writeHead(404).end('404 page not found'))
  await expect(readTrace(lost.aegis, 'id')).rejects.toBeInstanceOf(ProxyAnswered)
  const odd = await answeredBy((_, response) =>
    response.end(envelope({ files: [{ path: 'a', children: [{ path: 'a/../../b' }] }] })),
  )
  await expect(datapackFiles(odd.aegis, 1)).rejects.toThrow('outside its folder')
})

test('the catalog is whole although tied rows come in another order for each page size', async () => {
  const rows = Array.from({ length: 700 }, (_, index) => ({
    id: `p${index}`,
    system_name: 's',
    capability_name: 'pod_kill',
    target: { app: `app${index}` },
    status: 'active',
    created_at: '2026-06-01T08:00:00+08:00',
  }))
  const { aegis } = await answeredBy((request, response) => {
    const query = new URL(request.url, 'http://aegis').searchParams
    const [limit, offset] = ['limit', 'offset'].map((name) => Number(query.get(name)))
    const order = offset === 500 ? rows.toReversed() : rows
    response.end(envelope({ total: rows.length, points: order.slice(offset, offset + limit) }))
  })
  expect(new Set((await readCatalog(aegis, 's')).map(({ app }) => app)).size).toBe(700)
})

test('a private CA is trusted only when it is named, and skipping the check warns', async (context) => {
  needs(context, 'openssl')
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(scratchFolder(), name))
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=aegis -addext subjectAltName=IP:127.0.0.1'
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' })
  const server = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
    response.end(envelope(1)),
  )
  const url = await listening(server, 'https')
  const warnings: string[] = []
  const read = (env = {}) => client(url, env, (message) => warnings.push(message)).get('/api/v2/x', z.number())
  await expect(read()).rejects.toThrow('set AEGIS_CA_CERT')
  expect(await read({ AEGIS_CA_CERT: cert })).toBe(1)
  expect(() => read({ AEGIS_CA_CERT: key })).toThrow('no readable PEM certificate')
  expect(warnings).toEqual([])
  expect(await read({ AEGIS_INSECURE_SKIP_VERIFY: 'true' })).toBe(1)
  expect(warnings).toEqual([expect.stringContaining('not checked')])
})
