import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { activeTraces, hittablePoints, readTrace, resourceNameOf } from '@stumper/aegis'
import { catalogOfModel } from '@stumper/sandbox'
import { startNats } from '@stumper/sandbox/servers'
import { expect, onTestFinished, test } from 'vitest'
import { runSql } from './support/clickhouse.ts'
import { kubernetesForFile } from './support/kubernetes.ts'
import { sandboxInTest } from './support/sandbox.ts'
import { jsonLines, runStumper, scratchFolder, startStumper } from './support/stumper.ts'

const cluster = kubernetesForFile()

async function doctor(env: Record<string, string>, ...flags: string[]) {
  const result = await runStumper(['doctor', 'shop', '--json', '--state-dir', scratchFolder(), ...flags], { env })
  const findings = jsonLines(result.stdout)
  for (const { status, mend } of findings) if (status === 'fail' || status === 'warn') expect(mend).toBeTruthy()
  const named = (status: string) => findings.filter((finding) => finding.status === status).map(({ check }) => check)
  return {
    ...result,
    failed: named('fail'),
    passed: named('ok'),
    of: Object.fromEntries(findings.map((finding) => [finding.check, finding])),
  }
}

test('a sound set-up passes without submitting anything', async () => {
  const { sandbox, submit, reached } = await sandboxInTest()
  await reached(await submit())
  const { code, passed, of } = await doctor(sandbox.env)
  expect(code).toBe(0)
  expect(passed).toEqual(
    expect.arrayContaining([
      'aegis sign-in',
      'aegis role',
      'aegis project',
      'aegis catalog',
      'ClickHouse schema',
      'ClickHouse permissions',
      'JetStream',
      'caps',
    ]),
  )
  expect(of.entrance.detail).toMatch(/^storefront served \d+ requests on 8 endpoint/)
  expect(of['reachable points'].detail).toMatch(/can reach [\d,]+ of 1,470 points/)
  expect(of['ClickHouse freshness'].detail).toContain("the newest injection's window has some")
  expect(sandbox.record()).toHaveLength(1)
})

test('each wrong setting is a finding with its mend, and the other checks go on', async () => {
  const { sandbox, submit, reached } = await sandboxInTest()
  await reached(await submit())
  const secret = 'ks_a_wrong_secret_key'
  const [key, names, inner, planning] = await Promise.all([
    doctor({ ...sandbox.env, AEGIS_KEY_SECRET: secret }),
    doctor({ ...sandbox.env, AEGIS_PROJECT: 'nope', CLICKHOUSE_DATABASE: 'elsewhere' }),
    doctor({ ...sandbox.env, STUMPER_ENTRANCE: 'Search' }),
    doctor({ ...sandbox.env, STUMPER_ENTRANCE: 'nobody' }, '--caps', 'strict', '--cap', 'network=2'),
  ])
  expect(key).toMatchObject({ code: 1, failed: ['aegis sign-in'] })
  expect(key.of['aegis sign-in'].mend).toContain('AEGIS_KEY_SECRET')
  expect(key.stdout + key.stderr).not.toContain(secret)
  expect(names.failed).toEqual(['aegis project', 'ClickHouse schema'])
  expect(names.of['aegis project'].mend).toContain('pair_diagnosis')
  expect(inner.of.entrance).toMatchObject({ status: 'warn', detail: expect.stringContaining('came from storefront') })
  expect(planning.failed).toEqual(['entrance', 'caps'])
  expect(planning.of.entrance.mend).toContain('storefront')
})

test('a ClickHouse that lacks the spans of a recent injection is the wrong one', async () => {
  const { sandbox, submit, reached } = await sandboxInTest()
  await reached(await submit())
  const { CLICKHOUSE_URL: url, CLICKHOUSE_PASSWORD: password } = sandbox.env
  await runSql(url.replace('//', `//default:${password}@`), 'TRUNCATE TABLE otel.otel_traces')
  expect((await doctor(sandbox.env)).failed).toEqual(['ClickHouse freshness'])
})

test('a JetStream with little room is a warning, and one that has gone exits 3', async () => {
  const storeDir = scratchFolder()
  writeFileSync(join(storeDir, 'small.conf'), 'jetstream { max_file_store: 64MB }')
  const nats = await startNats({ storeDir, extraArgs: ['-c', join(storeDir, 'small.conf')] })
  onTestFinished(() => nats.stop())
  const { of } = await doctor({ NATS_URL: nats.url })
  expect(of.ClickHouse).toMatchObject({ status: 'warn', detail: expect.stringContaining('datapacks') })
  expect(of['JetStream space']).toMatchObject({
    status: 'warn',
    detail: expect.stringContaining('less than 1,024 MiB'),
  })
  await nats.stop()
  expect(await doctor({ NATS_URL: nats.url })).toMatchObject({ code: 3, failed: expect.arrayContaining(['JetStream']) })
})

test('the canary runs a leaf, a batch and a kill, and our assumptions hold on the sandbox', async () => {
  const { sandbox } = await sandboxInTest()
  const { code, of } = await doctor(sandbox.env, '--canary')
  expect(code).toBe(0)
  expect(sandbox.record().map(({ faults }) => faults.length)).toEqual([1, 2, 1])
  expect(of['canary: the expected points take effect']).toMatchObject({
    status: 'ok',
    detail: expect.stringContaining('takes the first catalog row'),
  })
  expect(of['canary batch: the expected points take effect'].status).toBe('ok')
})

test('the canary reports the assumptions that prove false, even after a lost reply', async () => {
  const { sandbox } = await sandboxInTest()
  sandbox.failures.next('lost-reply')
  sandbox.failures.next('batch-refused')
  const { code, failed, of } = await doctor({ ...sandbox.env, STUMPER_EXACT_POINTS: 'true' }, '--canary')
  expect(code).toBe(1)
  expect(failed).toEqual(['canary: the expected points take effect'])
  expect(of['canary batch: the trace completes']).toMatchObject({
    status: 'warn',
    mend: expect.stringContaining('--no-batches'),
  })
  expect(sandbox.record()).toHaveLength(3)
})

test.for([
  ['during its fault', /fault\.injection\.started/],
  ['during a restart that would outlive a cancel', /restart\.pedestal\.started/],
] as const)('Ctrl-C %s leaves no fault of a canary', async ([, moment]) => {
  const { sandbox, aegis } = await sandboxInTest({}, { tuning: { fault: 600, restart: 2 } })
  sandbox.failures.next('revived-after-cancel')
  const running = startStumper(['doctor', 'shop', '--canary', '--state-dir', scratchFolder()], { env: sandbox.env })
  await running.printed(moment)
  running.child.kill('SIGINT')
  expect((await running.done).code).toBe(130)
  expect(sandbox.record()).toMatchObject([{ faults: [{ live: false }] }])
  expect(await activeTraces(aegis)).toEqual([])
  expect((await readTrace(aegis, sandbox.record()[0].trace_id)).tasks[0].state).toBe('Completed')
})

test("with Kubernetes, doctor checks CRDs and rights, and the canary looks for aegis's resources", async (context) => {
  const { client, kubeconfig, addNamespace } = await cluster(context)
  await addNamespace('shop0')
  const { sandbox } = await sandboxInTest()
  // Only the single leaf gets its resource, as aegis would name it.
  sandbox.afterCommit(async ({ trace_id: traceId, faults: [{ asked }, second] }) => {
    const point = hittablePoints(catalogOfModel(sandbox.model)).find(
      ({ app, chaos_type }) => app === asked.app && chaos_type === asked.chaos_type,
    )
    if (second || !point) return
    const metadata = { name: resourceNameOf({ traceId, pointId: point.point_id, chaosType: point.chaos_type }) }
    await client.create(
      { group: 'chaos-mesh.org', version: 'v1alpha1', plural: 'networkchaos', namespace: 'shop0' },
      {
        apiVersion: 'chaos-mesh.org/v1alpha1',
        kind: 'NetworkChaos',
        metadata,
        spec: { action: 'delay', mode: 'all', selector: {} },
      },
    )
  })
  const { of } = await doctor({ ...sandbox.env, STUMPER_KUBECONFIG: kubeconfig, STUMPER_POOL_SIZE: '1' }, '--canary')
  expect(of['Kubernetes rights'].status).toBe('ok')
  expect(of['Chaos CRDs'].status).toBe('ok')
  expect(of['Chaos Mesh runtime']).toBeDefined()
  expect(of['canary: chaos resources have the names that we compute'].status).toBe('ok')
  expect(of['canary batch: chaos resources have the names that we compute']).toMatchObject({
    status: 'fail',
    detail: '0 of 2 were found.',
  })
})
