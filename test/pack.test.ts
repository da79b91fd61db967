import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer'
import { resourceFromAttributes } from '@opentelemetry/resources'
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { rawRows } from '@stumper/telemetry/packing'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { needs, sharedPath } from './support/requirements.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

async function packed(...args) {
  const out = join(scratchFolder(), 'pack')
  const { code, stderr } = await runStumper(['pack', ...args, '--out', out])
  expect(code, stderr).toBe(0)
  return out
}
const graded = async (...packs) => jsonLines((await runStumper(['grade', '--json', ...packs])).stdout)

test('OTLP as an SDK exported it is graded like the datapack of the same run', async (context) => {
  needs(context, 'shared')
  const files = ['traces', 'logs'].map((name) => sharedPath(`data/formats/otlp/${name}.jsonl.gz`))
  const windows = ['--normal', '1798564060..1798564075', '--abnormal', '2026-12-29T17:07:55Z..2026-12-29 17:08:10']
  const pack = await packed(
    ...files,
    ...windows,
    '--fault',
    'HTTPRequestAbort app=inventory http_method=POST route=/reservations',
  )
  const [ours, theirs] = await graded(pack, sharedPath('data/recorded/rig-05'))
  for (const field of ['system', 'outcome', 'culprits', 'fairness', 'slo', 'path'])
    expect(ours[field]).toEqual(theirs[field])
  expect([ours.leaves[0].verdict, ours.suspects[0]]).toEqual(['landed', 'inventory'])
  expect(readFileSync(join(pack, 'conclusion.csv'), 'utf8')).toMatch(/^SpanName,Issues,.*"\{""slo""/s)
  expect((await runStumper(['grade', files[0]])).stderr).toContain('stumper pack')
})

test("Jaeger's JSON with no fault gives the suspects and their reasoning", async (context) => {
  needs(context, 'shared')
  const pack = await packed(
    sharedPath('data/formats/jaeger.json'),
    '--normal',
    '1700000000..1700000060',
    '--abnormal',
    '1700000060..1700000120',
  )
  const [{ suspects, reasoning }] = await graded(pack)
  expect(suspects[0]).toBe('geo')
  expect(reasoning).toContainEqual(expect.objectContaining({ about: 'cause', service: 'geo' }))
  expect((await runStumper(['grade', pack])).stdout).toMatch(/path +\S.*geo\n +suspects geo.*cause +geo: /s)
})

test('an RCAEval case needs no windows', async () => {
  const folder = scratchFolder()
  const spans = Array.from({ length: 600 }, (_, trace) => {
    const [start, slow] = [1_700_000_000_000_000 + trace * 200_000, trace >= 300 ? 800_000 : 0]
    return `t${trace},a,web,GET /,,${start},${slow + 9000},0.0\nt${trace},b,cart,GetCart,a,${start + 1000},${slow + 5000},`
  })
  const files = {
    'inject_time.txt': '1700000060\r\n',
    'traces.csv': `\ufefftraceID,spanID,serviceName,operationName,parentSpanID,startTime,duration,statusCode\n${spans.join('\n')}\n`,
    'logs.csv': 'timestamp,container_name,message\n1700000061000000000,cart,"slow, again"\n',
    'simple_metrics.csv': 'time,cart_cpu,cart_mem\n1700000001,5,\n1700000061,95,1e8\n',
  }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text)
  const out = join(scratchFolder(), 'pack')
  const { stdout } = await runStumper(['pack', folder, '--out', out, '--json'])
  expect(jsonLines(stdout)).toMatchObject([{ spans: { normal: 600, abnormal: 600 }, logs: 1, gauges: 3 }])
  expect((await graded(out))[0].suspects[0]).toBe('cart')
})

async function rowsIn(content) {
  const file = join(scratchFolder(), 'telemetry')
  writeFileSync(file, content)
  const rows = []
  for await (const some of rawRows(file)) rows.push(...some)
  return rows.map(({ columns }) => [columns.ServiceName, columns.SpanName])
}
const request = (...names) => ({
  resourceSpans: names.map((name) => ({
    resource: { attributes: [{ key: 'service.name', value: { stringValue: 'cart' } }] },
    scopeSpans: [{ spans: [{ traceId: 'ab', spanId: 'cd', name, startTimeUnixNano: '1700000000000000000' }] }],
  })),
})

test('OTLP reads the same however its JSON is laid out and saved', async () => {
  const layouts = [
    (names) => JSON.stringify(request(...names), null, 2),
    (names) => names.map((name) => JSON.stringify(request(name))).join('\r\n\r\n'),
    (names) => JSON.stringify(names.map((name) => request(name))),
  ]
  const savings = [
    (text) => text,
    (text) => gzipSync(`\ufeff${text}`),
    (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  ]
  const names = fc.array(fc.string({ unit: 'grapheme' }), { minLength: 1 })
  await fc.assert(
    fc.asyncProperty(names, fc.constantFrom(...layouts), fc.constantFrom(...savings), async (all, layout, save) => {
      expect(await rowsIn(save(layout(all)))).toEqual(all.map((name) => ['cart', name]))
    }),
    { numRuns: 40 },
  )
})

test("protobuf is read as an SDK sends it, and with the file exporter's lengths", async () => {
  const exporter = new InMemorySpanExporter()
  const resource = resourceFromAttributes({ 'service.name': 'cart' })
  const tracer = new NodeTracerProvider({ resource, spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer(
    't',
  )
  for (let span = 0; span < 2000; span++) tracer.startSpan('work').end()
  const sent = Buffer.from(ProtobufTraceSerializer.serializeRequest(exporter.getFinishedSpans()))
  const length = Buffer.alloc(4)
  length.writeUInt32BE(sent.length)
  for (const parts of [
    [sent, sent],
    [length, sent, length, sent],
  ])
    expect(await rowsIn(Buffer.concat(parts))).toEqual(new Array(4000).fill(['cart', 'work']))
  await expect(rowsIn(sent.subarray(0, -9))).rejects.toThrow('ends in the middle')
})

const line = JSON.stringify(request('a'))
test.each([
  [`${line}\n${line}\n{"resourceSpans": [oops]}\n`, /Line 3 is broken/],
  [`${line}\n${line.slice(0, -9)}`, /begins on line 2 is cut short/],
  [`${line}\n{"resourceSpans": [{"scopeSpans": 4}]}`, /Line 2 .*scopeSpans/],
  ['['.repeat(100_000), /nested over 64/],
  ['{"hello": 1}', /neither OTLP/],
  [gzipSync(line).subarray(0, 30), /gzip is broken/],
  ['', /empty/],
])('broken input is named (%#)', async (content, message) => {
  await expect(rowsIn(content)).rejects.toThrow(message)
})

test.each([
  ['--normal 1..2 --abnormal 2..3', /The spans run from 2023-11-14T22:13:20/],
  ['--normal 1..5 --abnormal 2..6', /overlap/],
  ['--normal 2..1', /later end/],
  ['--fault PodKil', /did you mean 'PodKill'/],
  ['', /Give both windows/],
])('pack %s is refused, and writes nothing', async (flags, message) => {
  const cwd = scratchFolder()
  writeFileSync(join(cwd, 'a.json'), line)
  const result = await runStumper(['pack', 'a.json', '--out', 'out', ...flags.split(' ').filter(Boolean)], { cwd })
  expect([result.code, result.stderr, existsSync(join(cwd, 'out'))]).toEqual([2, expect.stringMatching(message), false])
})
