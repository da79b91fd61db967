import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { createLogger, freePorts, loadSettings, spawnGroup } from '@stumper/runtime'
import { startServerProcess } from '@stumper/sandbox/servers'
import { probeSchema } from '@stumper/shared'
import { expect, onTestFinished, test, vi } from 'vitest'
import { kubernetesForFile } from '../../../../test/support/kubernetes.ts'
import { stillAlive } from '../../../../test/support/processes.ts'
import { needs } from '../../../../test/support/requirements.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { createProbes, probeSettings } from './index.ts'
import { awaitSpans } from './trace.ts'

const cluster = kubernetesForFile()
const quick = { probeTimeout: '60s', interval: '1ms', probePollingInterval: '1ms' }
const ended = { namespace: 'shop0', windows: null }

function start(probes, given = {}, origin = 'experiment') {
  const env = { PATH: process.env.PATH, ...given }
  const parsed = probes.map((probe, index) =>
    probeSchema.parse({ name: `p${index}`, ...probe, runProperties: { ...quick, ...probe.runProperties } }),
  )
  const puzzle = { system: 'shop', puzzle: 'r1p1', intent: {}, proposal: { origin, probes: parsed } }
  const stopping = new AbortController()
  onTestFinished(() => stopping.abort())
  const logger = createLogger('test', 'silent', env)
  return createProbes({ settings: loadSettings(probeSettings, env), env, logger })(puzzle, 'shop0', stopping.signal)
}

async function once(probe, env = {}) {
  const run = start([{ ...probe, mode: 'SOT' }], env)
  await run.baseline()
  return (await run.finish(ended))[0]
}

async function serve(answer) {
  const requests = []
  const server = createServer((request, response) => {
    requests.push(request)
    answer(request, response, requests.length)
  })
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => void server.close().closeAllConnections())
  const host = `127.0.0.1:${server.address().port}`
  const seen = (count) => vi.waitUntil(() => requests.length >= count, { timeout: 60_000, interval: 5 })
  return { url: `http://${host}`, host, env: { STUMPER_PROBE_HOSTS: host }, requests, seen }
}

const statuses = (results) => results.map(({ name, phase, status }) => `${name} ${phase} ${status}`)

test('each mode runs at its own times', async () => {
  let stage = 'before'
  const calls = {}
  const server = await serve((request, response) => {
    calls[request.url] = [...(calls[request.url] ?? []), stage]
    response.end()
  })
  const modes = ['SOT', 'EOT', 'Edge', 'Continuous', 'OnChaos']
  const slow = { probePollingInterval: '1h' }
  const run = start(
    modes.map((mode) => ({ name: mode, type: 'http', mode, url: `${server.url}/${mode}`, runProperties: slow })),
    server.env,
  )
  expect(await run.baseline()).toBeUndefined()
  stage = 'under'
  run.faultStarted('shop0')
  await server.seen(5)
  stage = 'after'
  run.faultEnded()
  expect(statuses(await run.finish(ended))).toEqual([
    'SOT baseline passed',
    'EOT fault passed',
    'Edge baseline passed',
    'Edge fault passed',
    'Continuous baseline passed',
    'Continuous fault passed',
    'OnChaos fault passed',
  ])
  expect(calls).toEqual({
    '/SOT': ['before'],
    '/EOT': ['after'],
    '/Edge': ['before', 'after'],
    '/Continuous': ['before', 'under', 'after'],
    '/OnChaos': ['under'],
  })
})

test('a failed round ends the loop, and stopOnFailure asks for the fault to go', async () => {
  const server = await serve((_request, response, count) => response.writeHead(count === 3 ? 503 : 200).end())
  const run = start([{ type: 'http', url: server.url, runProperties: { stopOnFailure: true } }], server.env)
  await run.baseline()
  run.faultStarted('shop0')
  await new Promise((resolve) => run.stopRequested.addEventListener('abort', resolve))
  expect(run.stopRequested.reason).toMatch(/p0 failed: the status code was 503/)
  expect(statuses(await run.finish(ended))).toEqual(['p0 baseline passed', 'p0 fault failed'])
  expect(server.requests).toHaveLength(3)
})

test.each([
  [{ mode: 'OnChaos' }, 200, 'unfinished'],
  [{ mode: 'Continuous' }, 200, 'unfinished'],
  [{ mode: 'Continuous' }, 503, 'failed'],
  [{ mode: 'EOT' }, 200, 'passed'],
  [{ detection: true }, 200, 'passed'],
])('after a takeover, the probe %j that gets %i is %s', async (probe, code, status) => {
  const server = await serve((_request, response) => response.writeHead(code).end())
  const run = start([{ type: 'http', url: server.url, ...probe }], server.env)
  run.faultStarted('shop0')
  if (probe.mode !== 'EOT') await server.seen(1)
  expect((await run.finish(ended)).at(-1)).toMatchObject({ phase: 'fault', status })
})

test('a detection probe skips the baseline and passes once the alert comes', async () => {
  const server = await serve((_request, response, count) => response.writeHead(count < 3 ? 404 : 200).end())
  const run = start([{ type: 'http', url: server.url, detection: true }], server.env)
  await run.baseline()
  expect(server.requests).toHaveLength(0)
  run.faultStarted('shop0')
  await server.seen(3)
  expect(statuses(await run.finish(ended))).toEqual(['p0 fault passed'])
})

test('a probe that is still trying, or has not begun, has not passed', async () => {
  const server = await serve((_request, response) => response.writeHead(500).end())
  const probe = { type: 'http', url: server.url, mode: 'OnChaos' }
  const run = start(
    [
      { ...probe, runProperties: { attempt: 3, interval: '1h' } },
      { ...probe, runProperties: { initialDelay: '1h' } },
    ],
    server.env,
  )
  run.faultStarted('shop0')
  await server.seen(1)
  expect(statuses(await run.finish(ended))).toEqual(['p0 fault unfinished', 'p1 fault unfinished'])
})

test('the first success passes a round, and a failed baseline keeps the fault out', async () => {
  const server = await serve((_request, response, count) => response.writeHead(count === 2 ? 200 : 500).end())
  const probe = { type: 'http', url: server.url, runProperties: { attempt: 2 } }
  expect((await once(probe, server.env)).status).toBe('passed')
  expect((await start([probe], server.env).baseline()).cause).toBe('baseline-failed')
  expect((await start([probe], server.env, 'planner').baseline()).cause).toBe('guard-failed')
})

test('a silent server fails an HTTP probe', async () => {
  const server = await serve(() => 'never answers')
  expect(
    await once({ type: 'http', url: server.url, runProperties: { probeTimeout: '50ms' } }, server.env),
  ).toMatchObject({
    status: 'failed',
    detail: expect.stringContaining('time-out'),
  })
})

test('a host must be allowed, also behind a redirect, and a token stays with its origin', async () => {
  const other = await serve((_request, response) => response.end())
  const first = await serve((_request, response) => response.writeHead(302, { location: other.url }).end())
  const probe = { type: 'http', url: `${first.url}/{namespace}`, tokenFrom: 'STUMPER_PROBE_TOKEN' }
  const token = { STUMPER_PROBE_TOKEN: 'made-up' }
  expect((await once(probe, token)).detail).toContain('STUMPER_PROBE_HOSTS')
  expect(first.requests).toHaveLength(0)
  expect((await once(probe, { ...token, ...first.env })).status).toBe('error')
  expect(other.requests).toHaveLength(0)
  expect((await once(probe, { ...token, STUMPER_PROBE_HOSTS: `${first.host},${other.host}` })).status).toBe('passed')
  expect([first.requests[0].url, first.requests[0].headers.authorization]).toEqual(['/shop0', 'Bearer made-up'])
  expect(other.requests[0].headers.authorization).toBeUndefined()
})

test.each([
  [['0.2'], 'passed'],
  [['0.7'], 'failed'],
  [['NaN'], 'error'],
  [[], 'error'],
  [['0.1', '0.1'], 'error'],
])('the Prometheus series %j give %s', async (values, status) => {
  const result = values.map((value) => ({ metric: {}, value: [1, value] }))
  const server = await serve((_request, response) =>
    response.end(JSON.stringify({ data: { resultType: 'vector', result } })),
  )
  const comparator = { criteria: '<', value: 0.5 }
  const probe = { type: 'prometheus', endpoint: `${server.url}/`, query: 'up{ns="{namespace}"}', comparator }
  expect((await once(probe, server.env)).status).toBe(status)
  expect(decodeURIComponent(server.requests[0].url)).toBe('/api/v1/query?query=up{ns="shop0"}')
})

test('a real Prometheus gives one value to compare, and anything else is an error', async (context) => {
  needs(context, 'prometheus')
  const folder = scratchFolder()
  writeFileSync(join(folder, 'empty.yml'), '')
  const host = `127.0.0.1:${(await freePorts(1))[0]}`
  const args = [
    `--web.listen-address=${host}`,
    `--config.file=${folder}/empty.yml`,
    `--storage.tsdb.path=${folder}/data`,
  ]
  const prometheus = await startServerProcess('prometheus', args, /ready to receive web requests/)
  onTestFinished(() => prometheus.stop())
  for (const [query, status, detail] of [
    ['label_replace(vector(0.1 + 0.1), "ns", "{namespace}", "", "")', 'passed', '0.2'],
    ['scalar(vector(0.7))', 'failed', '0.7'],
    ['vector(0) / 0', 'error', 'NaN'],
    ['up', 'error', 'no series'],
    ['vector(0) or label_replace(vector(0), "a", "b", "", "")', 'error', '2 series'],
    ['up[1m]', 'error', 'instant vector'],
    ['rate(', 'error', 'parse error'],
  ]) {
    const probe = { type: 'prometheus', endpoint: `http://${host}`, query, comparator: { criteria: '<', value: 0.5 } }
    const result = await once(probe, { STUMPER_PROBE_HOSTS: host })
    expect(result, query).toMatchObject({ status, detail: expect.stringContaining(detail) })
  }
})

const commandProbe = (command, rest = {}) => ({
  type: 'command',
  command,
  comparator: { type: 'string', criteria: 'equal', value: 'shop0' },
  ...rest,
})

test.each([
  ['echo " $STUMPER_NAMESPACE$AEGIS_TOKEN "', '60s', 'passed'],
  ['echo other', '60s', 'failed'],
  ['echo shop0; exit 3', '60s', 'error'],
  ['sleep 600; echo shop0', '50ms', 'error'],
  ['yes', '60s', 'error'],
])('the command %s within %s gives %s', async (command, probeTimeout, status) => {
  const env = { STUMPER_PROBE_COMMANDS: JSON.stringify([command]), AEGIS_TOKEN: 'made-up' }
  expect((await once(commandProbe(command, { runProperties: { probeTimeout } }), env)).status).toBe(status)
})

test("a command's child does not survive an applier that is killed", async () => {
  const file = join(scratchFolder(), 'pid')
  const command = `sleep 600 & echo $! > ${file}; wait`
  const script = `import { commandCheck } from ${JSON.stringify(new URL('./command.ts', import.meta.url))}
    const command = ${JSON.stringify(command)}
    const context = { puzzle: { system: 'shop' }, phase: 'fault', signal: new AbortController().signal }
    await commandCheck({ STUMPER_PROBE_COMMANDS: [command] }, process.env)({ command }, context)`
  const applier = spawnGroup([process.execPath, '--import', 'tsx', '--input-type=module', '-e', script])
  onTestFinished(() => applier.kill())
  const pidOf = () => Number(/\d+\n/.exec(readFileSync(file, 'utf8'))[0])
  const child = [{ pid: await vi.waitFor(pidOf, { timeout: 60_000 }) }]
  onTestFinished(() => stillAlive(child).map(({ pid }) => process.kill(pid)))
  expect(stillAlive(child)).toHaveLength(1)
  applier.kill()
  await expect.poll(() => stillAlive(child), { timeout: 10_000 }).toEqual([])
})

test('only an allowed command runs, and only in its allowed folder', async () => {
  const cwd = scratchFolder()
  const command = 'echo ran > mark'
  for (const allowed of [[], ['echo ran'], [command], [{ command, cwd: scratchFolder() }]]) {
    const result = await once(commandProbe(command, { cwd }), { STUMPER_PROBE_COMMANDS: JSON.stringify(allowed) })
    expect(result).toMatchObject({ status: 'error', detail: expect.stringContaining('STUMPER_PROBE_COMMANDS') })
  }
  expect(existsSync(join(cwd, 'mark'))).toBe(false)
  await once(commandProbe(command, { cwd }), { STUMPER_PROBE_COMMANDS: JSON.stringify([{ command, cwd }]) })
  expect(readFileSync(join(cwd, 'mark'), 'utf8')).toBe('ran\n')
})

test.each([
  ['({ namespace, with: given }: Record<string, never>): boolean => namespace === given.name', 'passed'],
  ['async () => ({ passed: false, detail: "no" })', 'failed'],
  ['() => { throw new Error("broken") }', 'error'],
  ['() => "yes"', 'error'],
])('the custom check %s gives %s, once its module is allowed', async (source, status) => {
  const module = join(scratchFolder(), 'check.ts')
  writeFileSync(module, `export default ${source}`)
  const probe = { type: 'custom', module, with: { name: 'shop0' } }
  expect((await once(probe)).detail).toContain('STUMPER_PROBE_MODULES')
  expect((await once(probe, { STUMPER_PROBE_MODULES: JSON.stringify([module]) })).status).toBe(status)
})

test('a window is not read while its slowest spans may still be on their way', async () => {
  const arrived = { traceTable: 'spans', query: async () => [{}] }
  const settings = loadSettings(probeSettings, { STUMPER_TELEMETRY_LAG_S: '3600' })
  const read = (end_ms, signal) =>
    awaitSpans(arrived, { namespace: 'shop0', window: { start_ms: 0, end_ms } }, settings, signal)
  await expect(read(Date.now() - 3_600_000, new AbortController().signal)).resolves.toBeUndefined()
  await expect(read(Date.now(), AbortSignal.timeout(50))).rejects.toThrow(/abort/)
})

test('a Kubernetes probe reads anywhere, and writes only where it is allowed', async (context) => {
  const server = await cluster(context)
  await server.addNamespace('shop0')
  const env = { STUMPER_KUBECONFIG: server.kubeconfig, STUMPER_PROBE_NAMESPACES: 'shop*' }
  const status = async (fields, given = env) =>
    (await once({ type: 'kubernetes', resource: 'configmaps', ...fields }, given)).status
  const create = {
    operation: 'create',
    data: '{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {is: here}}}',
  }
  expect(await status(create, { STUMPER_KUBECONFIG: server.kubeconfig })).toBe('error')
  expect(await status({ resourceNames: ['a'] })).toBe('failed')
  expect(await status(create)).toBe('passed')
  expect(await status(create)).toBe('failed')
  expect(await status({ labelSelector: 'is=here' })).toBe('passed')
  expect(await status({ resourceNames: ['a', 'b'] })).toBe('failed')
  expect(await status({ operation: 'absent', resourceNames: ['a', 'b'] })).toBe('failed')
  expect(await status({ operation: 'delete', resourceNames: ['a'] })).toBe('passed')
  expect(await status({ operation: 'absent', labelSelector: 'is=here' })).toBe('passed')
  expect(await status({ operation: 'absent', resource: 'configmapz' })).toBe('error')
  expect(await status({}, {})).toBe('error')
})
