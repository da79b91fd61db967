import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { graderService } from '@stumper/grader'
import { chaosTypeNames, chaosTypes } from '@stumper/shared'
import { verifierService } from '@stumper/verifier'
import { expect, onTestFinished, test, vi } from 'vitest'
import { serveInTest } from '../../../test/support/event-log.ts'
import { finishedPuzzles, outageOf } from '../../../test/support/finished-puzzles.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { openPuzzleCase } from './open-case.ts'
import { parseOpponent } from './opponent.ts'
import { runOpponent } from './runner.ts'

/** Prints all that it is given, and what each tool answers over both protocols, also to wrong requests. */
const collector = `
import { readdirSync } from 'node:fs'
import { text } from 'node:stream/consumers'

const { STUMPER_TOOLS_URL: tools, STUMPER_MCP_URL: mcp, HOME, TMPDIR } = process.env
const show = (value) => console.log(JSON.stringify(value))
const send = async (url, body) => {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' }
  const reply = await fetch(url, body && { method: 'POST', headers, body: JSON.stringify(body) })
  const answer = await reply.json()
  show([[...reply.headers], answer])
  return answer
}
const rpc = (method, params) => send(mcp, { jsonrpc: '2.0', id: 1, method, params })
const call = (name, args) => rpc('tools/call', { name, arguments: args }).then(() => send(tools + '/' + name, args))
show([await text(process.stdin), process.env, process.argv, process.cwd(), ['.', HOME, TMPDIR].map((folder) => readdirSync(folder))])
await rpc('initialize', { protocolVersion: '2025-03-26', capabilities: {}, clientInfo: { name: 'a', version: '1' } })
for (const method of ['tools/list', 'resources/list', 'prompts/list']) await rpc(method)
for (const { name } of [...(await send(tools)).tools, { name: 'fault' }]) {
  await call(name, {})
  await call(name, { namespace: 'other', service: "' OR 1 = 1 --" })
}
await send(new URL('/', tools))
for (const window of ['normal', 'abnormal']) {
  for (const filter of [{}, { errors_only: true }, { name: 'planted' }, { name: 'helper' }]) await call('search_spans', { window, ...filter })
}
for (const contains of ['planted', 'thrown']) await call('logs', { contains, limit: 200 })
for (const trace_id of ['planted', 'elsewhere', 'later']) await call('get_trace', { trace_id })
show({ causes: [] })
`

function plantedSpan(
  at: number,
  id: string,
  { service = 'cart', name = 'planted', namespace = 'shop0', message = '', attributes = '' },
) {
  const labels = `'service.namespace': '${namespace}', 'k8s.pod.labels.chaos-mesh.org/injected': 'PodFailure'`
  return `INSERT INTO otel.otel_traces (Timestamp, TraceId, SpanId, ServiceName, SpanName, SpanKind, Duration, StatusCode, StatusMessage, ResourceAttributes, SpanAttributes)
    VALUES (fromUnixTimestamp64Milli(${at}), '${id}', '${name}', '${service}', '${name}', 'Server', 90000000000, 'Error', '${message}', {${labels}}, {${attributes}})`
}

function plantedGauge(at: number, workload: string, metric: string) {
  return `INSERT INTO otel.otel_metrics_gauge (TimeUnix, MetricName, Value, ResourceAttributes)
    VALUES (fromUnixTimestamp64Milli(${at}), '${metric}', 1, {'k8s.namespace.name': 'shop0', 'k8s.deployment.name': '${workload}'})`
}

function plantedLine(at: number, body: string, { service = 'cart', namespace = 'shop0', attributes = '' } = {}) {
  return `INSERT INTO otel.otel_logs (Timestamp, ServiceName, SeverityText, Body, ResourceAttributes, LogAttributes)
    VALUES (fromUnixTimestamp64Milli(${at}), '${service}', 'ERROR', '${body}', {'service.namespace': '${namespace}'}, {${attributes}})`
}

test('nothing that an opponent can reach names the fault, or lies outside its namespace and windows', async () => {
  const { env, log, clickHouse, finish, graded } = await finishedPuzzles()
  const ending = {
    datapack: { id: 1, name: 'shop0-cart-pod-failure', built: true },
    resources: [{ leaf: 0, kind: 'PodChaos', name: 'aegis-podfail-5c08', injected: true, recovered: true }],
  }
  const ref = await finish([outageOf('cart')], { ending })
  const during = ref.windows.abnormal.start_ms + 1000
  const attributes = `'http.route': '/visible', 'fault.type': 'PodFailure', 'exception.stacktrace': 'at org.jboss.byteman.Rule', 'puzzle': 'r1p1'`
  for (const statement of [
    plantedSpan(during, 'planted', { message: 'thrown by Chaos Mesh', attributes }),
    plantedSpan(during, 'planted', { name: 'planted throw', message: 'java.io.IOException: BOOM' }),
    plantedSpan(during, 'planted', { name: 'planted BOOM' }),
    plantedSpan(during, 'planted', { service: 'chaos-daemon', name: 'helper PodFailure' }),
    plantedSpan(during, 'elsewhere', { name: 'planted in another namespace', namespace: 'shop1' }),
    plantedSpan(ref.windows.abnormal.end_ms, 'later', { name: 'planted after the window' }),
    plantedLine(during, 'planted complaint'),
    plantedLine(during, 'planted rule of Byteman'),
    plantedLine(during, 'planted exception', { attributes: `'exception.message': 'thrown BOOM'` }),
    plantedLine(during, 'planted PodFailure', { service: 'pod-failure-helper' }),
    plantedLine(during, 'planted PodFailure event', { attributes: `'k8s.event.reason': 'Killing'` }),
    plantedLine(during, 'planted in another namespace', { namespace: 'shop1' }),
    plantedLine(ref.windows.abnormal.end_ms, 'planted after the window'),
    plantedGauge(during, 'pod-failure-helper', 'k8s.pod.cpu.usage'),
    plantedGauge(during, 'cart', 'chaos_mesh_experiments'),
  ])
    await clickHouse.run(statement)
  await Promise.all([serveInTest(verifierService, env), serveInTest(graderService, env)])
  const incident = await openPuzzleCase(log, await graded(ref), env)
  onTestFinished(() => incident.close())
  expect(incident.key.culprits).toEqual([['cart']])

  for (const [name, value] of Object.entries({ ...env, STUMPER_STATE_DIR: '/state/of/shop' })) vi.stubEnv(name, value)
  onTestFinished(() => vi.unstubAllEnvs())
  const script = join(scratchFolder(), 'collector.mjs')
  writeFileSync(script, collector)
  const run = await runOpponent({ ...parseOpponent(`node ${script}`), unconfined: true }, incident, {
    timeoutMs: 120_000,
  })

  expect([run.error, run.evidenceFailure, run.stderr]).toEqual([null, null, ''])
  for (const evidence of [
    '"alerts"',
    '"callee":"cart"',
    '"self_ms"',
    '/visible',
    'planted throw',
    'planted complaint',
    'k8s.pod.cpu',
  ])
    expect(run.output).toContain(evidence)
  const faultNames = chaosTypeNames.flatMap((type) => [type, chaosTypes[type].capability, chaosTypes[type].resourceTag])
  const giveaways = [
    'chaos',
    'byteman',
    'boom',
    'aegis',
    'inject',
    'pod-failure',
    'hypothesis',
    'culprit',
    'r1p1',
    'landed',
  ]
  const outside = ['another namespace', 'after the window', env.NATS_URL, env.CLICKHOUSE_URL, '/state/of/shop']
  const reached = run.output.replaceAll(process.env.PATH, '').toLowerCase()
  expect(run.output.length).toBeLessThan(1_000_000)
  expect([...faultNames, ...giveaways, ...outside].filter((word) => reached.includes(word.toLowerCase()))).toEqual([])
})
