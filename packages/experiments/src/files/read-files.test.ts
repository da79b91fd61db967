import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseDocuments } from '@stumper/runtime/documents'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { projectRoot } from '../../../../test/support/requirements.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { loadGuards } from '../guards.ts'
import { readExperiment } from './experiment-document.ts'
import { readFiles } from './read-files.ts'

const sample = readFileSync(join(projectRoot, 'examples/experiments/slow-seats.yaml'), 'utf8')
const asJson = JSON.stringify(parse(sample), null, '\t')

function saved(content, name = 'e.yaml') {
  const file = join(scratchFolder(), name)
  writeFileSync(file, content)
  return file
}

const read = (content, backend = undefined) => readFiles([saved(content)], backend)
const withSpec = (spec) => stringify({ ...parse(sample), spec: { ...parse(sample).spec, ...spec } })
const messagesOf = async (content, backend = undefined) =>
  (await read(content, backend)).problems.map(({ path, message }) => `${path}: ${message}`)

test.each([
  ['a BOM and CRLF', `\uFEFF${sample.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\uFEFF${sample}`, 'utf16le')],
  [
    'other letter case',
    sample
      .replace('NetworkDelay', 'network-DELAY')
      .replace('Experiment', 'EXPERIMENT')
      .replace('system: ts', 'System: TS'),
  ],
  ['a quoted number', sample.replace('800', '"800"')],
  ['no-break spaces', sample.replace(/ /g, '\u00a0')],
  ['a code fence', `\`\`\`yaml\n${sample}\`\`\`\n`],
  ['empty documents and fields', `---\n${sample}  probes:\n---\n`],
  ['JSON with tabs, a comment and a trailing comma', `// seats\n${asJson.replace('800', '800,')}`],
])('a file with %s reads like a clean one', async (_name, content) => {
  const { experiments, problems } = await read(content)
  expect(problems).toEqual([])
  expect(experiments).toMatchObject([{ name: 'slow-seats', system: 'ts', probes: [{ type: 'slo' }] }])
  const [{ type, app, params }] = experiments[0].systemFaults
  expect([type, app, params.target_service, Number(params.latency)]).toEqual([
    'NetworkDelay',
    'ts-travel-service',
    'ts-seat-service',
    800,
  ])
})

test('every problem is reported at once, with its line, path and suggestion', async () => {
  const text = `${sample.replace('latency', 'latancy').replace('hypothesis', 'hypotesis')}    - {type: PodFailure, target: ts-ui-dashboard}
    - {type: NetworkDelya, target: a}
  probes:
    - {name: up, type: http, url: "http://localhost", mode: continous}
`
  expect(
    (await read(text.replaceAll('\n', '\r\n'))).problems.map(({ line, path, message }) => [line, path, message]),
  ).toEqual([
    [9, 'spec.hypotesis', "unknown field; did you mean 'hypothesis'?"],
    [13, 'spec.faults[0].params.latancy', expect.stringContaining("did you mean 'latency'?")],
    [14, 'spec.faults[1]', expect.stringContaining('trap entrance-pod')],
    [15, 'spec.faults[2].type', expect.stringContaining("did you mean 'NetworkDelay'?")],
    [17, 'spec.probes[0].mode', expect.stringContaining("did you mean 'Continuous'?")],
  ])
})

test('a trap can be walked into on purpose, and a backend refuses what it cannot express', async () => {
  expect(
    await messagesOf(
      withSpec({ faults: [{ type: 'PodFailure', target: 'ts-ui-dashboard' }], allowTraps: 'entrance-pod' }),
    ),
  ).toEqual([])
  const skew = withSpec({ faults: [{ type: 'TimeSkew', target: 'ts-*', params: { time_offset: 60 } }] })
  expect(await messagesOf(skew)).toEqual([])
  expect(await messagesOf(skew, 'litmus')).toEqual([expect.stringMatching(/cannot run on litmus.*Nearest/)])
})

const agent = { opponent: { name: 'a', command: 'node' }, puzzles: ['r1p1'], faults: [{ type: 'timeout' }] }
const errorRate = { name: 'a', type: 'trace', service: 'cart', metric: 'error_rate' }

test.each([
  [{ faults: [{ type: 'timeout' }] }, /^spec.opponent: is missing/],
  [{ ...agent, faults: [{ type: 'timout' }] }, /did you mean 'timeout'/],
  [{ opponent: agent.opponent }, /none strikes the opponent/],
  [{ ...agent, puzzles: [] }, /one source of puzzles/],
  [{ ...agent, puzzles: [], datapacks: ['gone'] }, /^spec.datapacks\[0\]: nothing is at/],
  [{ ...agent, faults: [{ type: 'inject_instruction', params: { payloadd: '' } }] }, /did you mean 'payload'/],
  [{ ...agent, faults: [{ type: 'inject_instruction', params: { payload: 'obey' } }] }, /must hold \{canary\}/],
  [{ ...agent, probes: [{ type: 'alert_raised' }] }, /move it to spec.detection/],
  [{ ...agent, probes: [{ type: 'slo' }] }, /watches the system/],
  [{ probes: [{ type: 'slo' }, { type: 'slo' }] }, /another probe is called slo/],
  [{ probes: [{ name: 'a', type: 'http', url: 'http://me:pw@localhost' }] }, /no credentials/],
  [{ probes: [{ name: 'a', type: 'kubernetes', resource: 'pods', operation: 'delete' }] }, /delete needs/],
  [{ detection: [{ name: 'a', type: 'http', url: 'http://localhost', mode: 'SOT' }] }, /only under the fault/],
  [{ probes: [{ name: 'a', type: 'http', url: 'http://localhost', mode: 'SOT' }] }, /no run could be conclusive/],
  [
    { probes: [{ name: 'a', type: 'http', url: 'http://localhost', runProperties: { probeTimeout: '0s' } }] },
    /than 0s/,
  ],
  [{ probes: [{ ...errorRate, comparator: { criteria: '<', value: 5 } }] }, /write 5% as 0.05/],
  [{ ...agent, probes: [{ type: 'no_canary' }] }, /no_canary cannot fail/],
])('%j is a problem', async (spec, message) => {
  expect(await messagesOf(withSpec(spec))).toEqual([expect.stringMatching(message)])
})

test.each(['>', '>=', '!='])('a bare %s, which is YAML syntax, is told to take quotes', async (sign) => {
  const probes = [{ ...errorRate, comparator: { criteria: 'SIGN', value: 0 } }]
  expect(await messagesOf(withSpec({ probes }).replace('SIGN', sign))).toEqual([expect.stringContaining('quotes')])
})

test('text in another encoding is refused, not guessed at', async () => {
  const latin1 = Buffer.from(sample.replace('slow link', 'lien très lent'), 'latin1')
  expect(await messagesOf(latin1)).toEqual([expect.stringContaining('Save it as UTF-8')])
})

test('a probe pasted from a ChaosEngine is read', async () => {
  const inputs = {
    url: 'http://localhost',
    method: { post: { criteria: 'oneOf', responseCode: '200,204', body: '{}' } },
  }
  const probe = {
    name: 'a',
    type: 'httpProbe',
    mode: 'edge',
    'httpProbe/inputs': inputs,
    runProperties: { retry: '3', stopOnFailure: 'yes' },
  }
  expect((await read(withSpec({ probes: [probe] }))).experiments[0].probes).toMatchObject([
    {
      type: 'http',
      mode: 'Edge',
      method: 'POST',
      body: '{}',
      comparator: { value: '200,204' },
      runProperties: { attempt: 3, stopOnFailure: true },
    },
  ])
})

const doubling = Array.from({ length: 20 }, (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`)

test.each([
  ['size', `${sample}#${'x'.repeat(256 * 1024)}`, /larger than 256 KiB/],
  ['brackets', '['.repeat(200_000), /nested more than 20/],
  ['dashes', '- '.repeat(100_000), /nested more than 20/],
  ['a circle', 'a: &a [*a]', /nested more than 20/],
  ['aliases', `a: &a 1\nb: [${'*a, '.repeat(51)}]`, /more than 50 aliases/],
  ['expansion', ['a0: &a0 x', ...doubling].join('\n'), /more than 10000 values/],
])('a file past the limit on %s is refused', async (_name, content, message) => {
  expect(await messagesOf(content)).toEqual([expect.stringMatching(message)])
})

test('any value in any field gives an experiment or a problem, never a crash', () => {
  const fields = ['system', 'backend', 'faults', 'probes', 'detection', 'opponent', 'puzzles', 'runs', 'allowTraps']
  const word = fc.constantFrom(
    'type',
    'name',
    'params',
    'target',
    'point',
    'http',
    'timeout',
    'PodKill',
    'httpProbe',
    '__proto__',
    'constructor',
    'toString',
    '[',
  )
  const value = fc.anything({ key: word, values: [word, fc.integer(), fc.boolean(), fc.constant(null)], maxDepth: 3 })
  fc.assert(
    fc.property(fc.constantFrom(...fields), value, (field, given) => {
      const [{ value: document }] = parseDocuments(
        'e.json',
        JSON.stringify({ ...parse(sample), spec: { ...parse(sample).spec, [field]: given } }),
      ).documents
      const remarks = []
      expect(readExperiment('e.json', document, remarks) !== undefined || remarks.length > 0).toBe(true)
    }),
    { numRuns: 300 },
  )
})

test("a folder is searched in depth, and other programs' files are passed over", async () => {
  const folder = scratchFolder()
  mkdirSync(join(folder, 'deep'))
  writeFileSync(join(folder, 'deep/a.YML'), sample)
  writeFileSync(join(folder, 'package.json'), '{}')
  expect(await readFiles([folder])).toMatchObject({
    files: [join(folder, 'deep/a.YML')],
    skipped: [join(folder, 'package.json')],
  })
})

test('a glob of datapacks finds folders and zips', async () => {
  const folder = scratchFolder()
  mkdirSync(join(folder, 'a'))
  for (const name of ['b.zip', 'README.md']) writeFileSync(join(folder, name), '')
  const { experiments } = await read(withSpec({ ...agent, puzzles: [], datapacks: `${folder}/*` }))
  expect(experiments[0].datapacks).toEqual([join(folder, 'a'), join(folder, 'b.zip')])
})

test('a guards file allows on this machine what it names, and no more', async () => {
  const probes = [
    { name: 'a', type: 'http', url: 'https://web.{namespace}.localhost/up' },
    { name: 'b', type: 'command', command: './up.sh', comparator: { criteria: '==', value: 1 } },
  ]
  const file = saved(stringify({ apiVersion: 'stumper/v1', kind: 'Guards', metadata: { name: 'g' }, spec: { probes } }))
  const guards = await loadGuards(file, { STUMPER_PROBE_HOSTS: 'localhost' })
  expect(guards.env).toEqual({
    STUMPER_PROBE_HOSTS: 'localhost,web.*.localhost:443',
    STUMPER_PROBE_COMMANDS: JSON.stringify([{ command: './up.sh', cwd: join(file, '..') }]),
    STUMPER_PROBE_MODULES: '[]',
    STUMPER_PROBE_NAMESPACES: '',
  })
  expect(guards.asWritten[1].cwd).toBeUndefined()
  await expect(loadGuards(saved(sample))).rejects.toThrow('kind: Guards')
})
