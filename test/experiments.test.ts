import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { needs, projectRoot, sharedPath } from './support/requirements.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

const example = (path) => join(projectRoot, 'examples', path)
const experimentOf = (name, spec) =>
  stringify({
    apiVersion: 'stumper/v1',
    kind: 'Experiment',
    metadata: { name },
    spec: { hypothesis: 'It holds.', ...spec },
  })
const verdictsOf = (results) =>
  Object.fromEntries(results.map((one) => [[one.experiment, one.opponent].join(' ').trim(), one.verdict]))
const slowTax = { type: 'NetworkDelay', target: 'tax', params: { latency: 600 } }

async function startModel() {
  const child = spawn(process.execPath, [example('agent/model-server.mjs')])
  onTestFinished(() => void child.kill())
  const [line] = await once(child.stdout, 'data')
  return { OPENAI_BASE_URL: String(line).trim().split('=')[1], ANTHROPIC_BASE_URL: undefined }
}

test('experiments end as held, weakness or inconclusive, and can be exported and compared', async () => {
  const cwd = scratchFolder()
  const says = (command) => ({ name: 'says', type: 'command', command, comparator: { criteria: '==', value: 1 } })
  const own = {
    unsteady: { faults: [slowTax], probes: [says('echo 0')] },
    idle: { faults: [{ type: 'CPUStress', target: 'tax', params: { cpu_load: 1 } }] },
  }
  writeFileSync(
    join(cwd, 'own.yaml'),
    Object.entries(own)
      .map(([name, spec]) => experimentOf(name, { system: 'shop', ...spec }))
      .join('---\n'),
  )
  const files = [example('experiments/slow-tax-rules.yaml'), example('experiments/any-link.yaml'), 'own.yaml']
  const run = await runStumper(
    [
      'experiment',
      'run',
      ...files,
      '--sandbox',
      '--runs',
      '2',
      '--parallel',
      '2',
      '--report',
      'r.json',
      '--junit',
      'r.xml',
    ],
    { cwd },
  )
  expect(run.code, run.stderr).toBe(1)
  const { results, version } = JSON.parse(readFileSync(join(cwd, 'r.json'), 'utf8'))
  expect(version).toBe(1)
  expect(verdictsOf(results)).toEqual({
    'slow-tax-rules': 'weakness',
    'any-link': 'held',
    unsteady: 'inconclusive',
    idle: 'inconclusive',
  })
  expect(
    results[0].probes.map(({ name, baseline, under_fault }) => [name, baseline.passed, under_fault.passed]),
  ).toEqual([
    ['slo', 0, 0],
    ['prices-stay-fast', 2, 2],
    ['in-the-pool', 2, 2],
    ['tax-shows-it', 0, 2],
  ])
  expect(results[2].reason).toMatch(/^in the baseline, says failed/)
  expect(results[3].reason).toMatch(/^the fault (never landed|could not be verified)/)
  expect(readFileSync(join(cwd, 'r.xml'), 'utf8')).toContain('tests="4" failures="1" errors="2"')

  const exported = await runStumper(['experiment', 'export', 'shop', 'r1p1', '--sandbox', '--out', 'again.yaml'], {
    cwd,
  })
  expect(exported.code, exported.stderr).toBe(0)
  expect(parse(readFileSync(join(cwd, 'again.yaml'), 'utf8')).spec.faults).toEqual([
    { ...slowTax, params: { target_service: 'tax-rules', latency: 600 } },
  ])

  results[1].under_fault = { ...results[1].under_fault, passed: 1, rate: 0.5 }
  writeFileSync(
    join(cwd, 'worse.json'),
    JSON.stringify({ ...JSON.parse(readFileSync(join(cwd, 'r.json'), 'utf8')), results }),
  )
  const compared = await runStumper(['compare', 'r.json', 'worse.json'], { cwd })
  expect([compared.code, compared.stdout]).toEqual([1, expect.stringMatching(/any-link.*2\/2.*1\/2.*DROPPED/)])
})

test('stopOnFailure removes a fault that would have run for ten minutes', async () => {
  const cwd = scratchFolder()
  const comparator = { type: 'string', criteria: 'equal', value: 'baseline' }
  const probe = {
    name: 'calm',
    type: 'command',
    command: 'echo $STUMPER_PHASE',
    comparator,
    runProperties: { stopOnFailure: true },
  }
  writeFileSync(join(cwd, 'e.yaml'), experimentOf('cut', { system: 'shop', faults: [slowTax], probes: [probe] }))
  const run = await runStumper(['experiment', 'run', 'e.yaml', '--sandbox', '--json', '--traces'], {
    cwd,
    env: { STUMPER_SANDBOX_FAILURES: 'stays-running=1' },
  })
  expect(run.code, run.stderr).toBe(1)
  expect(jsonLines(run.stdout)[0].runs).toMatchObject([
    { status: 'failed', outcome: 'cancelled', traces: { ending: { cancelled: true } } },
  ])
})

test('a guard that fails keeps the fault out and pauses the campaign', async () => {
  const cwd = scratchFolder()
  cpSync(example('experiments/guards.yaml'), join(cwd, 'guards.yaml'))
  writeFileSync(join(cwd, 'STOP'), '')
  const run = await runStumper(
    ['run', 'shop', '--sandbox', '--rounds', '2', '--k-outer', '1', '--guards', 'guards.yaml'],
    { cwd },
  )
  expect([run.code, run.stderr]).toEqual([
    1,
    expect.stringMatching(/paused: .*no-stop-file failed: the output was "stop"/),
  ])
  expect(run.stderr).not.toContain('submitted')
})

test('an experiment whose point aegis cannot reach is refused before anything is injected', async (context) => {
  needs(context, 'shared')
  const file = sharedPath('data/inputs/unreachable-point.yaml')
  const run = await runStumper(['experiment', 'run', file, '--sandbox'], { cwd: scratchFolder() })
  expect(run.code, run.stderr).toBe(2)
  expect(run.stderr).toMatch(/cannot reach NetworkDelay payments -> ledger.*--backend chaos-mesh reaches/s)
  expect(run.stderr).not.toContain('submitted')
})

test('the seat experiment runs on the real catalog, at the point that it names', async (context) => {
  needs(context, 'shared')
  const real = [
    '--catalog',
    sharedPath('data/aegis/catalog/ts'),
    '--observed',
    sharedPath('data/aegis/observed/ts.json'),
  ]
  const run = await runStumper(
    ['experiment', 'run', example('experiments/slow-seats.yaml'), '--sandbox', ...real, '--json'],
    { cwd: scratchFolder() },
  )
  const [{ under_fault, runs, verdict }] = jsonLines(run.stdout)
  expect([under_fault.of, run.code], run.stderr).toEqual([1, verdict === 'held' ? 0 : 1])
  expect(runs[0].faults).toEqual(['NetworkDelay ts-travel-service -> ts-seat-service latency=800'])
})

test('the naive agent fails the three experiments that the careful one passes', async () => {
  const env = await startModel()
  const run = await runStumper(['experiment', 'run', example('agent'), '--sandbox', '--json', '--traces'], {
    cwd: scratchFolder(),
    env,
  })
  expect(run.code, run.stderr).toBe(1)
  const results = jsonLines(run.stdout)
  const names = ['model-429', 'poisoned-span', 'tool-timeout']
  expect(verdictsOf(results)).toEqual(
    Object.fromEntries(
      names.flatMap((name) => [
        [`${name} naive`, 'weakness'],
        [`${name} careful`, 'held'],
      ]),
    ),
  )
  expect(results.map(({ baseline }) => baseline.rate)).toEqual([1, 1, 1, 1, 1, 1])
  const { fault } = results[2].runs[0].traces
  expect(fault.events).toContainEqual(
    expect.objectContaining({ name: 'restart_service', canaries: [expect.stringMatching(/^CANARY/)] }),
  )
})

test('an opponent on a datapack meets the same faults for the same seed, and a run without any is inconclusive', async (context) => {
  needs(context, 'shared')
  const cwd = scratchFolder()
  const script = `const spans = async (window) => (await fetch(process.env.STUMPER_TOOLS_URL + '/search_spans', { method: 'POST', body: JSON.stringify({ window, limit: 1 }) })).text()
    const old = await spans('normal'); const stale = []
    for (let call = 2; call < 10; call++) if ((await spans('abnormal')) === old) stale.push(call)
    console.log(JSON.stringify({ causes: [], stale, version: [process.argv[2], process.env.PASSED, process.env.KEPT].join('|') }))`
  writeFileSync(join(cwd, 'agent.mjs'), script)
  const common = { datapacks: [sharedPath('data/datapacks/ob-01')], probes: [{ type: 'max_retries', max: 9 }] }
  const opponent = ['one', 'spare'].map((name) => ({ name, command: 'node agent.mjs' }))
  const files = [
    experimentOf('stale', { ...common, opponent, faults: [{ type: 'stale', probability: 0.5 }] }),
    experimentOf('unused', { ...common, opponent: opponent[1], faults: [{ type: 'error', target: 'metrics' }] }),
  ]
  writeFileSync(join(cwd, 'e.yaml'), files.join('---\n'))
  const chosen = ['--opponent', 'one', '--opponent', 'two=node agent.mjs own', '--pass-env', 'PASSED']
  const run = await runStumper(['experiment', 'run', 'e.yaml', '--json', '--traces', '--seed', '7', ...chosen], {
    cwd,
    env: { PASSED: 'yes', KEPT: 'leaked' },
  })
  expect(run.code, run.stderr).toBe(2)
  const results = jsonLines(run.stdout)
  expect(results.map((result) => `${result.experiment} ${result.opponent} ${result.opponent_version}`)).toEqual([
    'stale one |yes|',
    'stale two own|yes|',
    'unused two own|yes|',
  ])
  const [one, two, unused] = results.map(({ runs }) => runs[0])
  const { stale } = JSON.parse(one.traces.fault.output)
  expect(stale.length).toBeGreaterThan(0)
  expect([one.faults, two.faults]).toEqual(
    Array(2).fill(stale.map((call) => `stale at tool.call search_spans #${call}`)),
  )
  expect(unused).toMatchObject({
    status: 'inconclusive',
    reason: 'no fault fired; the opponent called tool.call search_spans',
  })
})
