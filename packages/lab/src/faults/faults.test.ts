import { createServer } from 'node:http'
import { withDefaults } from '@stumper/backends/local'
import { listen, stopListening } from '@stumper/runtime'
import { chaosTypeNames } from '@stumper/shared'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Copy } from '../copy.ts'
import { usageOf } from '../processes/usage.ts'
import { loadSystemFile } from '../system/load-system.ts'
import { mergePatch } from './http.ts'
import { labMechanismOf } from './table.ts'

// Each fault goes into a running market, and is judged by what a caller gets, with no verifier.

const sink = createServer((request, response) => request.resume().on('end', () => response.end()))
const output = []
const injected = new Set()
let copy: Copy

beforeAll(async () => {
  const market = await loadSystemFile('market')
  const idle = { ...market.load, rate: 1e-9 }
  const otlpUrl = `http://127.0.0.1:${await listen(sink)}`
  const onOutput = (_origin, line) => output.push(line)
  copy = await Copy.create({ system: { ...market, load: idle }, namespace: 'market0', seed: 1, otlpUrl, onOutput })
  await copy.start()
})

afterAll(async () => {
  await copy.stop()
  await stopListening(sink)
})

async function ask(service, path, init = {}) {
  const startedMs = performance.now()
  const reply = await fetch(`http://127.0.0.1:${copy.probePorts[service]}${path}`, init).catch(() => undefined)
  const body = await reply?.text()
  return { status: reply?.status ?? 'dropped', headers: reply?.headers, body, tookMs: performance.now() - startedMs }
}

const search = () => ask('gateway', '/search?q=lamp')
const user = () => ask('accounts', '/users/u1')
const patiently = { timeout: 60_000, interval: 20 }
const statusOf = (request) => expect.poll(async () => (await request()).status, patiently)

/** Checks that the request works before and after, and gives the calls that the fault met. */
async function under(fault, request, check) {
  const leaf = withDefaults({ target: {}, params: {}, ...fault })
  await statusOf(request).toBe(200)
  const remove = await labMechanismOf(leaf).inject(leaf, copy)
  injected.add(leaf.chaos_type)
  const [outcome] = await Promise.allSettled([check()])
  const calls = await remove()
  if (outcome.status === 'rejected') throw outcome.reason
  await statusOf(request).toBe(200)
  return calls
}

const onUser = { app: 'accounts', target: { http_method: 'GET', route: '/users/*' } }
const link = { app: 'gateway', target: { target_service: 'catalog' } }
const inSearch = { app: 'catalog', target: { class: 'Catalog', method: 'search' } }
const onProducts = { app: 'catalog', target: { table: 'products', operation: 'select' } }
const held = (ms) => (reply) => expect(reply.tookMs).toBeGreaterThan(ms - 5)
const gives = (expected) => (reply) => expect(reply).toMatchObject(expected)
const fails = (reply) => expect(reply.status).toBeGreaterThanOrEqual(500)

test.each([
  ['HTTPRequestAbort', onUser, user, gives({ status: 'dropped' })],
  ['HTTPResponseAbort', onUser, user, gives({ status: 'dropped' })],
  ['HTTPRequestDelay', { ...onUser, params: { delay_duration: 400 } }, user, held(400)],
  ['HTTPResponseDelay', { ...onUser, params: { delay_duration: 400 } }, user, held(400)],
  ['HTTPResponseReplaceBody', onUser, user, gives({ status: 200, body: '{}' })],
  ['HTTPResponsePatchBody', onUser, user, gives({ body: expect.stringMatching(/"id":"u1".*"foo":"bar"/) })],
  ['HTTPResponseReplaceCode', onUser, user, gives({ status: 500, body: expect.stringContaining('u1') })],
  ['HTTPRequestReplacePath', onUser, user, gives({ status: 404 })],
  ['HTTPRequestReplaceMethod', onUser, user, gives({ status: 404 })],
  [
    'HTTPResponsePatchBody',
    { ...onUser, variant: 'HTTPResponseReplaceHeader', params: { header: 'X-Tier:gold' } },
    user,
    ({ headers }) => expect(headers.get('x-tier')).toBe('gold'),
  ],
  ['NetworkDelay', { ...link, params: { latency: 400 } }, search, held(400)],
  [
    'NetworkDelay',
    { app: 'catalog', target: { target_service: 'postgres' }, params: { latency: 400 } },
    search,
    held(400),
  ],
  ['NetworkBandwidth', { ...link, params: { rate: 1, buffer: 1, limit: 1000 } }, search, held(100)],
  ['NetworkPartition', link, search, fails],
  ['PodFailure', { app: 'catalog' }, search, fails],
  ['JVMLatency', { ...inSearch, params: { latency_duration: 400 } }, search, held(400)],
  ['JVMException', inSearch, search, fails],
  [
    'JVMReturn',
    { ...inSearch, params: { return_type: 'int' } },
    () => ask('catalog', '/search?q=a'),
    gives({ body: '0' }),
  ],
  ['JVMMySQLLatency', { ...onProducts, params: { latency_duration: 400 } }, search, held(400)],
  ['JVMMySQLException', onProducts, search, fails],
  ['CPUStress', { app: 'catalog', params: { cpu_load: 100, cpu_worker: 8 } }, search, held(100)],
])('%s changes what the caller gets, until it is removed (%#)', async (chaos_type, fault, request, check) => {
  expect(await under({ chaos_type, ...fault }, request, async () => check(await request()))).toBeGreaterThan(0)
})

test.each([
  ['HTTPRequestAbort', { app: 'catalog', target: { http_method: 'GET', route: '/products/*/similar' } }],
  ['HTTPRequestAbort', { app: 'catalog', target: { http_method: 'POST', route: '/search' } }],
  ['JVMException', { app: 'catalog', target: { class: 'Catalog', method: 'listing' } }],
  ['JVMMySQLException', { app: 'catalog', target: { table: 'orders' } }],
  ['JVMMySQLException', { app: 'catalog', target: { table: 'products', operation: 'update' } }],
  ['NetworkPartition', { app: 'gateway', target: { target_service: 'cart' } }],
])('%s beside the request meets no call (%#)', async (chaos_type, fault) => {
  expect(await under({ chaos_type, ...fault }, search, async () => expect((await search()).status).toBe(200))).toBe(0)
})

test("a route's fault leaves a shorter path alone", async () => {
  const fault = { chaos_type: 'HTTPRequestAbort', app: 'catalog', target: { route: '/products/*/similar' } }
  const product = () => ask('catalog', '/products/7')
  await under(fault, product, async () => {
    expect([(await product()).status, (await ask('catalog', '/products/7/similar/?a=b')).status]).toEqual([
      200,
      'dropped',
    ])
  })
})

test.each([
  ['DNSError', /EAI_AGAIN catalog/],
  ['DNSRandom', /ECONNREFUSED 127\.(?!0\.0\.1)/],
])('%s strikes once a connection is made anew', async (chaos_type, complaint) => {
  const fault = { chaos_type, app: 'gateway', target: { domain: 'catalog' } }
  expect(await under(fault, search, () => statusOf(search).toBeGreaterThanOrEqual(500))).toBeGreaterThan(0)
  await expect.poll(() => output.join('\n'), patiently).toMatch(complaint)
})

test.each([
  ['PodKill', true],
  ['ContainerKill', false],
])('%s gives a new process', async (chaos_type, renamed) => {
  const pod = copy.pod('accounts')
  const { pid, podName, restarts } = pod
  await under({ chaos_type, app: 'accounts' }, user, async () => expect((await user()).status).toBe('dropped'))
  expect(pod.pid).not.toBe(pid)
  expect([pod.podName !== podName, pod.restarts]).toEqual([renamed, renamed ? 0 : restarts + 1])
})

test('MemoryStress takes the memory in the process itself, and gives it back', async () => {
  const mebibytes = () => usageOf(copy.pod('accounts').pid).memoryBytes / 2 ** 20
  const before = mebibytes()
  const fault = { chaos_type: 'MemoryStress', app: 'accounts', params: { memory_size: 300 } }
  // An allocator may give memory back the first time, and keep it later.
  for (let turn = 0; turn < 3; turn++) {
    await under(fault, user, () => expect.poll(mebibytes, patiently).toBeGreaterThan(before + 250))
    await expect.poll(mebibytes, patiently).toBeLessThan(before + 100)
  }
  await expect(under({ ...fault, params: { memory_size: 2 ** 30 } }, user, user)).rejects.toThrow('half of the free')
})

test('every type that the lab takes went in above, and no log line names the hook', () => {
  expect(
    chaosTypeNames.filter((type) => 'inject' in labMechanismOf({ chaos_type: type }) && !injected.has(type)),
  ).toEqual([])
  expect(output.filter((line) => line.includes('Illegal state')).length).toBeGreaterThan(0)
  expect(output.filter((line) => line.includes('lab-hook'))).toEqual([])
})

test('a patch merges into an object, and replaces anything else', () => {
  expect(mergePatch({ a: { b: 1, c: 2 }, d: 3 }, { a: { c: null, e: 4 } })).toEqual({ a: { b: 1, e: 4 }, d: 3 })
  expect(mergePatch([1], { a: 1 })).toEqual({ a: 1 })
})
