import {
  cpSync,
  createWriteStream,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { insertsOf, loadSystem, simulateWindow } from '@stumper/sandbox/simulator'
import { collectorTables, openEmbedded } from '@stumper/telemetry'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { ZipFile } from 'yazl'
import { jsonLines, runStumper } from './support/stumper.ts'

const root = mkdtempSync(join(tmpdir(), 'stumper-test-'))
const start = 1_772_366_400
const env = {
  NAMESPACE: 'shop0',
  TIMEZONE: 'Asia/Shanghai',
  NORMAL_START: `${start}`,
  NORMAL_END: `${start + 60}`,
  ABNORMAL_START: `${start + 60}`,
  ABNORMAL_END: `${start + 120}`,
}
const delay = {
  chaos_type: 'HTTPResponseDelay',
  app: 'cart',
  http_method: 'POST',
  route: '/carts/*/items',
  delay_duration: 900,
}
const current = { engine_config: [{ system: 'shop', ...delay }], ground_truth: [{ service: ['cart'] }] }
const older = {
  fault_type: 8,
  engine_config: 'opaque',
  ground_truth: { service: ['storefront', 'cart'] },
  display_config: JSON.stringify({
    delay_duration: 900,
    injection_point: {
      app_name: 'storefront',
      method: 'POST',
      route: delay.route,
      server_address: 'cart',
      server_port: '8080',
    },
  }),
}

const layouts = {
  raw: {
    traces: `Timestamp, TraceId, SpanId, ParentSpanId, ServiceName, SpanName, SpanKind, Duration, StatusCode, StatusMessage,
      toJSONString(ResourceAttributes) AS ResourceAttributes, toJSONString(SpanAttributes) AS SpanAttributes`,
    metrics: 'TimeUnix, MetricName, Value, ServiceName, toJSONString(ResourceAttributes) AS ResourceAttributes',
  },
  normalised: {
    traces: `Timestamp AS time, TraceId AS trace_id, SpanId AS span_id, nullIf(ParentSpanId, '') AS parent_span_id,
      ServiceName AS service_name, SpanName AS span_name, SpanKind AS "attr.span_kind", Duration AS duration, StatusCode AS "attr.status_code",
      toUInt16OrNull(SpanAttributes['http.response.status_code']) AS "attr.http.response.status_code",
      nullIf(SpanAttributes['http.request.method'], '') AS "attr.http.request.method", ResourceAttributes['k8s.pod.name'] AS "attr.k8s.pod.name"`,
    metrics: `TimeUnix AS time, MetricName AS metric, Value AS value, ResourceAttributes['k8s.deployment.name'] AS service_name`,
  },
  maps: { traces: '*', metrics: '*' },
  bare: {
    traces: 'Timestamp, TraceId, SpanId, ServiceName, SpanName, Duration',
    metrics: 'TimeUnix, MetricName, Value',
  },
}

function pack(name, layout, files = {}) {
  const folder = join(root, name)
  cpSync(join(root, 'layouts', layout), folder, { recursive: true })
  for (const [file, content] of Object.entries({ 'env.json': env, 'injection.json': current, ...files }))
    if (content === null) rmSync(join(folder, file), { force: true })
    else
      writeFileSync(
        join(folder, file),
        typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      )
  return folder
}

async function zipOf(folder, prefix) {
  const zip = new ZipFile()
  for (const file of readdirSync(folder)) zip.addFile(join(folder, file), prefix + file)
  zip.end()
  const path = `${folder}${prefix.length}.zip`
  await pipeline(zip.outputStream, createWriteStream(path))
  return path
}

beforeAll(async () => {
  const engine = await openEmbedded()
  const model = await loadSystem({ system: 'shop' })
  const { chaos_type, app, delay_duration, ...target } = delay
  for (const [side, from, leaves] of [
    ['normal', start, []],
    ['abnormal', start + 60, [{ chaos_type, app, target, params: { delay_duration } }]],
  ]) {
    const window = { start_ms: from * 1000, end_ms: (from + 60) * 1000 }
    const simulated = simulateWindow({ model, namespace: 'shop0', window, seed: 1, leaves, spansPerWindow: 2000 })
    for (const statement of collectorTables(side)) await engine.query(statement)
    for (const { query, data } of insertsOf([simulated], side)) await engine.query(`${query}\n${data}`)
    for (const [layout, columns] of Object.entries(layouts))
      for (const [signal, table] of [
        ['traces', 'otel_traces'],
        ['metrics', 'otel_metrics_gauge'],
      ]) {
        mkdirSync(join(root, 'layouts', layout), { recursive: true })
        const file = join(root, 'layouts', layout, `${side}_${signal}.parquet`)
        await engine.query(
          `INSERT INTO FUNCTION file('${file}', Parquet) SELECT ${columns[signal]} FROM ${side}.${table}`,
        )
      }
  }
  await engine.close()
})

afterAll(() => rmSync(root, { recursive: true, force: true }))

test('folders and zips, in both layouts and with both forms of injection.json, get the same grade', async () => {
  const raw = pack("it's {a,b} * é", 'raw')
  const saved = Buffer.from(`\ufeff${JSON.stringify(env, null, 2).replaceAll('\n', '\r\n')}`, 'utf16le')
  const paths = [
    raw,
    pack('normalised', 'normalised', { 'env.json': saved }),
    await zipOf(raw, ''),
    await zipOf(
      pack('no-metrics', 'raw', { 'normal_metrics.parquet': null, 'abnormal_metrics.parquet': null }),
      'pack/',
    ),
    pack('maps', 'maps', { 'env.json': { ...env, SIMULATED: 'true' } }),
    pack('older', 'normalised', { 'injection.json': older }),
  ]
  const { code, stdout, stderr } = await runStumper(['grade', '--json', ...paths], {
    env: { CLICKHOUSE_URL: 'unused' },
  })
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
  const lines = jsonLines(stdout)
  expect(lines.map((line) => line.datapack)).toEqual(paths)
  expect(lines.map((line) => line.simulated)).toEqual(paths.map((path) => path.endsWith('maps')))
  for (const line of lines) {
    expect(line).toMatchObject({
      leaves: [
        {
          chaos_type: 'HTTPResponseDelay',
          verdict: 'landed',
          evidence: expect.stringMatching(/\d+ of \d+ spans slow/),
        },
      ],
      slo_impact: 'violated',
      outcome: 'valid',
      simulated_rca: { inference_chain_length: 2 },
    })
    expect(line.suspects[0]).toBe('cart')
  }
  expect(lines.map((line) => line.leaves[0].app)).toEqual(['cart', 'cart', 'cart', 'cart', 'cart', 'storefront'])
})

test('a broken pack gets a line that names the file and the cause, and the rest go on', async () => {
  const whole = readFileSync(join(root, 'layouts/raw/abnormal_traces.parquet'))
  const damaged = Buffer.from(whole).fill(0xff, 100, whole.length >> 1)
  writeFileSync(join(root, 'notes.zip'), 'not a zip')
  const broken = [
    [join(root, 'nowhere'), /no such folder or file/],
    [join(root, 'notes.zip'), /neither a folder nor a whole zip/],
    [pack('a', 'raw', { 'normal_traces.parquet': null }), /no normal_traces\.parquet/],
    [
      pack('c', 'raw', { 'abnormal_traces.parquet': whole.subarray(0, 500) }),
      /abnormal_traces\.parquet is not a whole parquet/,
    ],
    [pack('d', 'raw', { 'abnormal_traces.parquet': damaged }), /abnormal_traces\.parquet cannot be read/],
    [pack('e', 'bare'), /normal_traces\.parquet has no column ParentSpanId or parent_span_id/],
    [pack('f', 'raw', { 'env.json': '{\n"NAMESPACE": ' }), /env\.json is not JSON.* line 2/],
    [
      pack('g', 'raw', { 'env.json': { ...env, NORMAL_END: 'noon' } }),
      /env\.json: NORMAL_END must be a time in epoch seconds/,
    ],
    [
      pack('h', 'raw', { 'injection.json': { engine_config: [{ app: 'cart', chaos_type: 'Gremlin' }] } }),
      /unknown chaos type, "Gremlin"/,
    ],
    [pack('i', 'raw', { 'injection.json': '['.repeat(200_000) }), /injection\.json is nested too deeply/],
  ]
  const { code, stdout, stderr } = await runStumper(['grade', ...broken.map(([path]) => path), pack('good', 'raw')])
  const lines = stderr.trim().split('\n')
  expect(lines).toHaveLength(broken.length)
  broken.forEach(([path, cause], place) => {
    expect(lines[place]).toContain(`${path}: `)
    expect(lines[place]).toMatch(cause)
  })
  expect(stdout).toMatch(/│ good +│ HTTPResponseDelay cart .*│ landed +│ violated +│ valid +│ cart /)
  expect(code).toBe(2)
})

test('a verdict says when the claim may be at fault, and heeds what the applier saw', async () => {
  const claiming = (name, spec, more = {}) =>
    pack(name, 'raw', { 'injection.json': { engine_config: [{ ...delay, ...spec }], ...more } })
  const resources = [{ leaf: 0, kind: 'HTTPChaos', name: 'x', injected: false, recovered: false }]
  const endingAt = (name, seconds) =>
    pack(name, 'raw', {
      'env.json': { ...env, ABNORMAL_END: `${start + seconds}` },
      'injection.json': { engine_config: [{ ...delay, app: 'search', route: '/none' }] },
    })
  const expected = [
    [claiming('misspelt', { app: 'cart-service' }), 'inconclusive', /service cart-service; the nearest name is cart/],
    [claiming('other-route', { route: '/none' }), 'noop', /does show on another target of cart/],
    [claiming('disturbed', {}, { disturbance: 'the machine stalled' }), 'inconclusive', /the machine stalled/],
    [claiming('never-in', { app: 'search' }, { resources }), 'noop', /never showed HTTPChaos x as injected/],
    [endingAt('built-early', 148), 'noop', /a route that was never called/],
    [endingAt('cut-off', 180), 'inconclusive', /reported no span for/],
  ]
  const { stdout } = await runStumper(['grade', '--json', ...expected.map(([path]) => path)])
  expect(jsonLines(stdout).map((line) => line.leaves[0])).toMatchObject(
    expected.map(([, verdict, evidence]) => ({ verdict, evidence: expect.stringMatching(evidence) })),
  )
})
