// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the system file's placeholders
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Ajv } from 'ajv'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { projectRoot } from '../../../../test/support/requirements.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { launchOf } from '../processes/launch.ts'
import { readSystem } from './check.ts'
import { loadSystemFile, systemJsonSchemaText } from './load-system.ts'

const exampleFolder = join(projectRoot, 'examples/lab')
const example = readFileSync(join(exampleFolder, 'system.yaml'), 'utf8')

function load(content) {
  const folder = scratchFolder()
  cpSync(exampleFolder, folder, { recursive: true })
  writeFileSync(join(folder, 'system.yaml'), content)
  return loadSystemFile('hello', join(folder, 'system.yaml'))
}

test('the JSON Schema is current and accepts the shipped files; `npx vitest run load-system -u` writes it', async () => {
  await expect(systemJsonSchemaText()).toMatchFileSnapshot(join(projectRoot, 'schema/system.v1.schema.json'))
  const accepts = new Ajv({ strict: false, logger: false }).compile(JSON.parse(systemJsonSchemaText()))
  expect(accepts(parse(example))).toBe(true)
  expect(accepts(parse(readFileSync(join(projectRoot, 'systems/market.yaml'), 'utf8')))).toBe(true)
  expect(accepts(parse(example.replace('peers:', 'pears:')))).toBe(false)
})

test('the manual shows the example as it is', () => {
  expect(readFileSync(join(projectRoot, 'docs/lab.md'), 'utf8')).toContain(example.slice(example.indexOf('apiVersion')))
})

test.each([
  ['peers: [greeter]', 'peers: [greter]', /:11:13: services.front.peers\[0\]: is no service; did you mean 'greeter'/],
  ['peers: [greeter]', 'pears: [greeter]', /:11:5: services.front.pears: unknown field; did you mean 'peers'/],
  ['peers: [greeter]', 'peers: []', /:13:7: services.front.env.GREETER_URL: .*must be listed under peers/],
  ['entrance: front', 'entrance: frnt', /:5:1: entrance: is no service; did you mean 'front'/],
  ['port: { protocol: http }', 'port: 8080', /:9:5: services.front.port: takes no number/],
  ['port: { protocol: http }', 'port: { protocol: grpc }', /entrance: must be a service with an http port/],
  ['[node, --require, ./tracing.cjs, front.cjs]', 'node front.cjs', /:8:5: .*must be a list.*\[node, front.cjs\]/],
  [
    '[node, --require, ./tracing.cjs, greeter.cjs]',
    '[python3, g.py]',
    /methods: .*only where the command starts with node/,
  ],
  ['greeter.cjs: [Greeter', 'nowhere.cjs: [Greeter', /:18:7: services.greeter.methods.nowhere.cjs: is no file/],
  ['GREETER_URL', 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', /is set by the lab/],
  ['${one:', '${any:', /:22:22: load.requests\[0\].path: has the unknown placeholder/],
  ['front.cjs]', 'front.cjs, ${port}]', /:8:\d+: .*put text that holds a placeholder in quotes/],
  ['window: 3s', 'window: 3', /:23:1: window: must be a duration with its unit/],
  ['rate: 25', 'rate: 1e9', /:20:3: load.rate: must be at most 1000/],
  ['name: hello', 'name: other', /describes other, and the command names hello/],
])('%s as %s is refused with its place', async (right, wrong, message) => {
  await expect(load(example.replace(right, () => wrong))).rejects.toThrow(message)
})

test('a file as Windows saves it reads like a clean one', async () => {
  const { folder: _a, ...clean } = await load(example)
  const { folder: _b, ...saved } = await load(Buffer.from(`\ufeff${example.replaceAll('\n', '\r\n')}`, 'utf16le'))
  expect(saved).toEqual(clean)
})

test('arguments and variables stay as they were typed', async () => {
  const { services } = await load(
    example
      .replace('front.cjs]', 'front.cjs, 1.0, 1e3]')
      .replace('env:', 'env:\n      V: 1.10\n      Z: 007\n      B: True'),
  )
  expect(services.front.command.slice(-2)).toEqual(['1.0', '1e3'])
  expect(services.front.env).toMatchObject({ V: '1.10', Z: '007', B: 'True' })
})

test('a system that does not ship needs its file', async () => {
  await expect(loadSystemFile('mine')).rejects.toThrow('The lab comes with market. To run mine, name its file')
})

test('any value in any field gives a system or a remark, never a crash', () => {
  const pathsOf = (value, path = []) =>
    typeof value === 'object'
      ? Object.entries(value).flatMap(([key, inner]) => [[...path, key], ...pathsOf(inner, [...path, key])])
      : []
  const values = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('\0', '__proto__', 'x'.repeat(5000), 'front.cjs/x'),
  )
  fc.assert(
    fc.property(fc.constantFrom(...pathsOf(parse(example))), values, (path, value) => {
      const document = parse(example)
      path.slice(0, -1).reduce((inner, key) => inner[key], document)[path.at(-1)] = value
      const remarks = []
      expect(readSystem({ value: document, asTyped: () => document }, exampleFolder, remarks) === undefined).toBe(
        remarks.length > 0,
      )
    }),
    { numRuns: 300 },
  )
})

test("a service gets its peers and the lab's receiver, and none of stumper's secrets or the user's collector", async () => {
  const { services, folder } = await load(
    example.replace('front.cjs]', 'front.cjs, "-p${port}", "$${HOME}"]'.replaceAll('$', '$$$$')),
  )
  const peers = new Map([['greeter', { host: 'greeter', port: 4001 }]])
  const placement = { name: 'front', namespace: 'hello1', port: 4000, peers, folder, otlpUrl: 'http://127.0.0.1:9/s' }
  const inherited = { PATH: '/bin', AEGIS_TOKEN: 'x', https_proxy: 'x', OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'x' }
  const { argv, env } = launchOf(services.front, placement, 'front-1', inherited)
  expect(argv.slice(-3)).toEqual(['front.cjs', '-p4000', '${HOME}'])
  expect(env).toMatchObject({ PATH: '/bin', PORT: '4000', HOST: '127.0.0.1', GREETER_URL: 'http://greeter:4001' })
  expect(env.OTEL_EXPORTER_OTLP_ENDPOINT).toBe('http://127.0.0.1:9/s/hello1/front/front-1')
  expect(Object.values(env)).not.toContain('x')
})
