import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { BadInput, chaosTypeNames, chaosTypes } from '@stumper/shared'
import { expect, onTestFinished, test } from 'vitest'
import { needs, projectRoot, sharedPath } from '../../../../test/support/requirements.ts'
import { loadSystem, type SystemModel, simulateWindow } from './index.ts'

const example = join(projectRoot, 'examples/own-system')
const manifest = await readFile(join(example, 'catalog/library.yaml'), 'utf8')
const observed = await readFile(join(example, 'observed.json'), 'utf8')

async function load(files: { manifest?: string | Buffer; observed?: string | Buffer }, system = 'library') {
  const folder = await mkdtemp(join(tmpdir(), 'stumper-system-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  await mkdir(join(folder, 'catalog'))
  await writeFile(join(folder, 'catalog/points.yaml'), files.manifest ?? manifest)
  await writeFile(join(folder, 'observed.json'), files.observed ?? observed)
  return loadSystem({ system, catalogDir: join(folder, 'catalog'), observedFile: join(folder, 'observed.json') })
}

function simulate(model: SystemModel, spansPerWindow = 5000) {
  const window = { start_ms: 1_800_000_000_000, end_ms: 1_800_000_060_000 }
  return simulateWindow({ model, namespace: 'any0', window, seed: 1, spansPerWindow })
}

/** Calls for each user request, by `caller callee`. */
function edgeRates(model: SystemModel) {
  const { spans, roots } = simulate(model, 20_000)
  const services = new Map(spans.map((span) => [span.spanId, span.service]))
  const rates = new Map<string, number>()
  for (const span of spans) {
    const edge = `${services.get(span.parentSpanId)} ${span.service}`
    if (span.kind === 'Server' || span.kind === 'Consumer') rates.set(edge, (rates.get(edge) ?? 0) + 1 / roots.length)
  }
  return rates
}

test('shop has points of all 32 chaos types', async () => {
  const { points } = await loadSystem({ system: 'shop' })
  expect(new Set(points.map((point) => point.capability))).toEqual(
    new Set(chaosTypeNames.map((type) => chaosTypes[type].capability)),
  )
})

test('a system of your own gets its entrance and its call rates from the files', async () => {
  const model = await load({})
  expect(model.entrance).toBe('web')
  expect(edgeRates(model).get('web loans')).toBeCloseTo(0.25, 1)
  expect(edgeRates(model).get('loans books')).toBeCloseTo(0.5, 1)
})

test('files saved on Windows read like clean ones', async () => {
  const windows = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`
  const clean = await load({})
  const saved = await load({ manifest: windows(manifest), observed: Buffer.from(windows(observed), 'utf16le') })
  expect(saved.points).toEqual(clean.points)
  expect(simulate(saved)).toEqual(simulate(clean))
})

test('services that call each other or themselves still finish their requests', async () => {
  const traffic = JSON.parse(observed)
  for (const source of ['books', 'loans'])
    traffic.edges.push({ source, target: 'loans', count: 250, span_names: ['POST /loans'] })
  expect(simulate(await load({ observed: JSON.stringify(traffic) })).roots.length).toBeGreaterThan(100)
})

test.for([
  [{ system: 'nope' }, /Unknown system nope.*shop.*ts, otel-demo/],
  [{ system: 'tea' }, /To simulate teastore, give its files/],
  [{ system: 'ts', catalogDir: example }, /go together/],
  [{ system: 'library', catalogDir: example, observedFile: example }, /observed file .*: it is a folder/],
  [
    { system: 'library', catalogDir: join(example, 'gone'), observedFile: join(example, 'observed.json') },
    /catalog folder .*: it does not exist/,
  ],
  [
    { system: 'library', catalogDir: example, observedFile: join(example, 'observed.json') },
    /holds no point manifests/,
  ],
] as const)('%j is refused', async ([source, message]) => {
  await expect(loadSystem(source)).rejects.toThrow(message)
  await expect(loadSystem(source)).rejects.toBeInstanceOf(BadInput)
})

test.for([
  ['cut-off JSON', { observed: observed.slice(0, 80) }, /observed\.json: .*JSON/],
  ['a missing count', { observed: observed.replace(/"count"/, '"calls"') }, /observed\.json: http_endpoints\.0\.count/],
  ['no traffic', { observed: '{"system": "library", "services": ["web"]}' }, /no HTTP traffic into an entrance/],
  [
    'counts that multiply without bound',
    { observed: observed.replace('"count": 500', '"count": 5e12') },
    /one request would leave .* spans/,
  ],
  [
    'a misspelt service',
    { observed: observed.replace('"target": "loans"', '"target": "Loans"') },
    /"Loans", which is not among/,
  ],
  ['broken YAML', { manifest: 'a: [' }, /points\.yaml: .*line 1/],
  ['YAML of another kind', { manifest: 'kind: Pod' }, /points\.yaml: metadata/],
  [
    'another system',
    { manifest: manifest.replace('system: library', 'system: ts') },
    /describes the system "ts", not library/,
  ],
] as const)('%s is refused by name', async ([, files, message]) => {
  await expect(load(files)).rejects.toThrow(message)
})

const real = (system: string) =>
  loadSystem({
    system,
    catalogDir: sharedPath('data/aegis/catalog', system),
    observedFile: sharedPath('data/aegis/observed', `${system}.json`),
  })

test.for([
  ['ts', 'ts-ui-dashboard', 11_153],
  ['otel-demo', 'frontend-proxy', 692],
  ['hs', 'frontend', 109],
] as const)('%s makes its busy calls as often as the real system does', async ([system, entrance, points], context) => {
  needs(context, 'shared')
  const model = await real(system)
  expect([model.entrance, model.points.length]).toEqual([entrance, points])
  const rates = edgeRates(model)
  const requests = model.mix.reduce((sum, { weight }) => sum + weight, 0)
  const { edges } = JSON.parse(await readFile(sharedPath('data/aegis/observed', `${system}.json`), 'utf8'))
  const busy = edges.filter((edge) => edge.count / requests > 0.07 && edge.target !== 'flagd')
  expect(busy.length).toBeGreaterThan(5)
  for (const { source, target, count } of busy)
    expect((rates.get(`${source} ${target}`) ?? 0) / (count / requests), `${source} ${target}`).toBeCloseTo(1, 0.3)
})

test.for(['sn', 'teastore'])(
  'every service of %s gets traffic although its edges are incomplete',
  async (system, context) => {
    needs(context, 'shared')
    const model = await real(system)
    expect(new Set(simulate(model).spans.map((span) => span.service))).toEqual(
      new Set(model.points.map((point) => point.service)),
    )
  },
)
