import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { collectionOf, isFree, kindsOf, NamespaceLease, optIns } from '@stumper/cluster'
import { roundFileSchema } from '@stumper/shared'
import { expect, test, vi } from 'vitest'
import { parseAllDocuments } from 'yaml'
import { kubernetesForFile, type TestKubernetes } from '../support/kubernetes.ts'
import { jsonLines, runStumper, scratchFolder, startStumper } from '../support/stumper.ts'
import { brokenRules } from './webhook-rules.ts'

const cluster = kubernetesForFile()
const example = 'examples/experiments/litmus-slow-tax.yaml'

async function namespacesWithResources(k: TestKubernetes, kinds: string[]): Promise<string[]> {
  const found = await Promise.all(kinds.map((kind) => k.client.list(collectionOf(kind))))
  return [...new Set(found.flat().map(({ metadata }) => metadata.namespace))]
}

/** Faults that are sure to show, so that a no-op can only be the controller's doing. */
function busyPoints(): string {
  const routes = [
    'tax POST /tax/compute',
    'tax-rules GET /rules/{region}',
    'pricing POST /quotes',
    'warehouse GET /shelves/{sku}',
  ]
  const points = routes
    .map((route) => route.split(' '))
    .map(([app, method, path]) => ({ capability: 'http_request_abort', target: { app, method, path, port: 8080 } }))
  const metadata = { system: 'shop', service: 'several', instance: 'seed', chart_version: '1' }
  const folder = scratchFolder()
  writeFileSync(join(folder, 'points.yaml'), JSON.stringify({ metadata, spec: { points } }))
  return folder
}

test('a campaign on Chaos Mesh outlives its applier and three kinds of broken resource', async (context) => {
  const k = await cluster(context)
  const stateDir = scratchFolder()
  const flags = '--sandbox --backend chaos-mesh --rounds 1 --k-outer 4 --no-batches --seed 1'
  const run = startStumper(['run', 'shop', ...flags.split(' '), '--state-dir', stateDir], {
    env: {
      STUMPER_SANDBOX_KUBECONFIG: k.kubeconfig,
      STUMPER_SANDBOX_FAILURES: 'shop1=no-effect,shop2=never-injects,shop3=stuck-finalizer',
      // All four puzzles start at once, so each namespace gets one.
      STUMPER_RAMP: 'false',
      STUMPER_POINTS_DIR: busyPoints(),
      STUMPER_WINDOW_S: '3',
      STUMPER_LOG_LEVEL: 'info',
    },
  })
  const [, applierPid] = await run.printed(/"service":"applier","pid":(\d+)/)
  const leaseWith = (step: 'abnormal' | 'ending') =>
    vi.waitFor(
      async () => {
        const state = await new NamespaceLease(k.client, 'shop0').read()
        expect(state?.[step]).toBeDefined()
        return state
      },
      { timeout: 120_000, interval: 100 },
    )
  const { normal, abnormal } = await leaseWith('abnormal')
  process.kill(Number(applierPid), 'SIGKILL')
  expect(await namespacesWithResources(k, kindsOf('chaos-mesh', optIns))).toContain('shop0')
  expect((await leaseWith('ending')).ending.windows).toEqual({ normal, abnormal })
  const { code, stderr } = await run.done
  expect(code, stderr).toBe(0)
  expect(stderr).toContain('The applier ended (SIGKILL)')

  const rounds = join(stateDir, 'shop/rounds')
  const { puzzles } = roundFileSchema.parse(JSON.parse(readFileSync(join(rounds, readdirSync(rounds)[0]), 'utf8')))
  const [takenOver, idle, neverIn, stuck] = [0, 1, 2, 3].map((at) =>
    puzzles.find(({ submit }) => submit.ns === `shop${at}`),
  )
  expect(takenOver).toMatchObject({ failure: null, leaves: [{ verdict: 'landed' }] })
  expect(idle).toMatchObject({ outcome: 'injection-noop', leaves: [{ noop_cause: 'no-visible-effect' }] })
  expect(neverIn).toMatchObject({ outcome: 'injection-noop', leaves: [{ noop_cause: 'never-injected' }] })
  expect(stuck.failure.cause).toBe('removal-failed')
  expect(await namespacesWithResources(k, kindsOf('chaos-mesh', optIns))).toEqual(['shop2', 'shop3'])
  expect(readFileSync(join(stateDir, 'shop/aegisctl_gaps.md'), 'utf8')).toContain(
    'kubectl -n shop3 delete lease stumper',
  )

  const env = { STUMPER_KUBECONFIG: k.kubeconfig, STUMPER_ALLOWED_NAMESPACES: 'shop3' }
  const refused = await runStumper(['run', 'shop', '--backend', 'chaos-mesh', '--state-dir', scratchFolder()], { env })
  expect([refused.code, refused.stderr]).toEqual([
    2,
    expect.stringContaining('Every namespace of shop is in quarantine'),
  ])
})

test("a Chaos Mesh campaign's exported datapacks are blind, and grade as the campaign did", async (context) => {
  const k = await cluster(context)
  const where = ['shop', '--sandbox', '--state-dir', scratchFolder()]
  const env = {
    STUMPER_SANDBOX_KUBECONFIG: k.kubeconfig,
    STUMPER_POOL_SIZE: '2',
    STUMPER_RAMP: 'false',
    STUMPER_POINTS_DIR: busyPoints(),
    STUMPER_WINDOW_S: '3',
  }
  const run = await runStumper(
    ['run', ...where, ...'--backend chaos-mesh --rounds 1 --k-outer 2 --no-batches'.split(' ')],
    { env },
  )
  expect(run.code, run.stderr).toBe(0)

  const out = join(scratchFolder(), 'bench')
  const exportAll = ['export', ...where, '--out', out, '--outcome', 'all', '--datapacks', '--json']
  const exported = await runStumper(exportAll)
  expect(jsonLines(exported.stdout), exported.stderr).toMatchObject([{ complete: true, puzzles: 2, datapacks: 2 }])
  const answers = jsonLines(readFileSync(join(out, 'answers/answers.jsonl'), 'utf8')).filter(({ control }) => !control)
  expect(answers.flatMap(({ verdicts }) => verdicts)).toContain('landed')
  const graded = await runStumper(['grade', '--json', ...answers.map(({ datapack }) => join(out, 'answers', datapack))])
  expect(jsonLines(graded.stdout), graded.stderr).toMatchObject(
    answers.map(({ outcome, hard, verdicts, evidence }) => ({
      simulated: true,
      outcome,
      hard,
      leaves: [{ verdict: verdicts[0], evidence }],
    })),
  )
  const blind = readdirSync(join(out, 'questions', answers[0].datapack))
  expect(blind).toEqual(expect.arrayContaining(['env.json', 'abnormal_traces.parquet', 'abnormal_logs.parquet']))
  expect(blind).not.toContain('injection.json')

  rmSync(join(where[3], 'shop/.sandbox/clickhouse'), { recursive: true })
  rmSync(join(out, 'answers', answers[0].datapack), { recursive: true })
  const expired = await runStumper(exportAll)
  expect([expired.code, ...jsonLines(expired.stdout)[0].problems]).toEqual([
    1,
    { puzzle: answers[0].puzzle, problem: expect.stringContaining('They have expired') },
  ])
})

test('an experiment on Litmus finds the weakness, although its ChaosResult says Pass', async (context) => {
  const k = await cluster(context)
  const env = { STUMPER_SANDBOX_KUBECONFIG: k.kubeconfig, STUMPER_POOL_SIZE: '1', STUMPER_WINDOW_S: '3' }
  const flags = ['--sandbox', '--json', '--traces', '--state-dir', scratchFolder()]
  const { code, stdout, stderr } = await runStumper(['experiment', 'run', example, ...flags], { env })
  expect(code, stderr).toBe(1)
  const [result] = jsonLines(stdout)
  expect(result).toMatchObject({
    backend: 'litmus',
    simulated: true,
    verdict: 'weakness',
    runs: [{ status: 'failed' }],
  })
  expect(JSON.stringify(result.runs[0].traces)).toContain('ChaosResult Completed, verdict Pass')
  expect(await namespacesWithResources(k, ['ChaosEngine', 'ChaosResult'])).toEqual([])
})

test.for([
  ['run', 'shop', '--rounds', '1', '--k-outer', '1'],
  ['experiment', 'run', example],
])('Ctrl-C on %s leaves no fault in', async (command, context) => {
  const k = await cluster(context)
  const env = {
    STUMPER_SANDBOX_KUBECONFIG: k.kubeconfig,
    STUMPER_POOL_SIZE: '1',
    STUMPER_POINTS_DIR: busyPoints(),
    STUMPER_WINDOW_S: '1',
    // So the resource stays until the deadline for its injection.
    STUMPER_SANDBOX_FAILURES: 'shop0=never-injects',
  }
  const run = startStumper([...command, '--sandbox', '--backend', 'litmus', '--state-dir', scratchFolder()], { env })
  const engines = () => namespacesWithResources(k, ['ChaosEngine'])
  await vi.waitFor(async () => expect(await engines()).toEqual(['shop0']), { timeout: 120_000, interval: 100 })
  run.child.kill('SIGINT')
  const { code, stderr } = await run.done
  expect([code, await engines()], stderr).toEqual([130, []])
  expect(isFree(await new NamespaceLease(k.client, 'shop0').read())).toBe(true)
})

test('a dry run prints resources that the server accepts, and creates none', async (context) => {
  const k = await cluster(context)
  const flags = '--sandbox --backend litmus --dry-run --k-outer 3'.split(' ')
  const env = { STUMPER_SANDBOX_KUBECONFIG: k.kubeconfig, STUMPER_POOL_SIZE: '1' }
  const { code, stdout, stderr } = await runStumper(['run', 'shop', ...flags, '--state-dir', scratchFolder()], { env })
  expect(code, stderr).toBe(0)
  const resources = parseAllDocuments(stdout).map((document) => document.toJS())
  expect(resources.length).toBeGreaterThanOrEqual(3)
  for (const resource of resources) {
    await k.client.create(collectionOf('ChaosEngine', 'shop0'), resource, { dryRun: true })
    expect(brokenRules(resource)).toEqual([])
  }
  expect(await namespacesWithResources(k, ['ChaosEngine'])).toEqual([])
})

test('stumper faults lists faults and drills, and explains one', async () => {
  const [all, one, unknown] = await Promise.all(
    [['--json'], ['clock-skew'], ['NetwrkLoss']].map((args) => runStumper(['faults', ...args])),
  )
  expect(jsonLines(all.stdout)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        name: 'IOFault',
        family: 'stress',
        backends: ['chaos-mesh'],
        mechanism: expect.stringContaining('FUSE'),
      }),
      expect.objectContaining({ name: 'NodeRestart', manual: true, always_refused: true }),
    ]),
  )
  expect(one.stdout).toContain(
    'litmus: refused, as open-source Litmus has no time fault. Nearest: TimeSkew on chaos-mesh.',
  )
  expect([unknown.code, unknown.stderr]).toEqual([2, expect.stringContaining("did you mean 'NetworkLoss'?")])
})
