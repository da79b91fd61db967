import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { resourceNameOf } from '@stumper/aegis'
import { clusterSettings, collectionOf } from '@stumper/cluster'
import { loadSettings } from '@stumper/runtime'
import { campaignConfigSchema, chaosTypes, type Leaf } from '@stumper/shared'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createResourceWatcher } from '../../packages/backends/src/aegis/watcher.ts'
import { neededRights } from '../../packages/backends/src/kubernetes/checks/rights.ts'
import { applierService } from '../../services/applier/src/index.ts'
import { freshLog, serveInTest } from '../support/event-log.ts'
import type { kubernetesForFile, TestKubernetes } from '../support/kubernetes.ts'
import { sandboxInTest } from '../support/sandbox.ts'
import { withWaits } from '../support/waits.ts'

const traceId = '11111111-2222-4333-8444-555555555555'
const patiently = { timeout: 120_000, interval: 20 }
const asked: Leaf = {
  chaos_type: 'HTTPRequestDelay',
  app: 'orders',
  target: { http_method: 'GET', route: '/orders/{id}' },
  params: { delay_duration: 800 },
  point_id: 'aaaa',
}
const kill: Leaf = { chaos_type: 'PodKill', app: 'cart', target: {}, params: {} }
const elsewhere = { target: 'Request', delay: '800ms', method: 'POST', path: '/orders', port: 8080 }

function status(phase: string, injectedCount: number) {
  const record = { id: 'ns/pod', selectorKey: '.', phase, injectedCount, recoveredCount: 0 }
  const conditions = [{ type: 'AllRecovered', status: phase === 'Injected' ? 'False' : 'True' }]
  return { conditions, experiment: { desiredPhase: 'Run', containerRecords: [record] } }
}

function createAsAegis(k: TestKubernetes, namespace: string, name: string, spec: object, state: object) {
  const labels = {
    'app.kubernetes.io/managed-by': 'aegis-chaos',
    'aegis-chaos/capability': chaosTypes.HTTPRequestDelay.capability,
  }
  return k.client.create(collectionOf('HTTPChaos', namespace), {
    apiVersion: 'chaos-mesh.org/v1alpha1',
    kind: 'HTTPChaos',
    metadata: { name, labels },
    spec: { mode: 'all', selector: { namespaces: [namespace], labelSelectors: { app: 'orders' } }, ...spec },
    status: state,
  })
}

function watch(env: Record<string, string>, namespace: string, leaves = [asked], sinceMs = Date.now()) {
  return createResourceWatcher({ settings: loadSettings(clusterSettings, env) })({
    traceId,
    namespace,
    leaves,
    sinceMs,
  })
}

/** A way to the API server on which the connections that are open can fall silent, as behind a NAT that forgot them. */
async function muteProxy(k: TestKubernetes) {
  const upstreams: Socket[] = []
  const bytes = { down: 0 }
  const proxy = createServer((client) => {
    const upstream = connect(Number(new URL(k.url).port), '127.0.0.1')
    upstreams.push(upstream)
    client.pipe(upstream).pipe(client)
    upstream.on('data', (data) => {
      bytes.down += data.length
    })
    for (const socket of [client, upstream]) socket.on('error', () => socket.destroy())
  }).listen(0, '127.0.0.1')
  await once(proxy, 'listening')
  onTestFinished(() => {
    for (const socket of upstreams) socket.end()
    proxy.close()
  })
  const kubeconfig = await k.kubeconfigWith(k.token, `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`)
  const mute = () => {
    for (const socket of upstreams) socket.unpipe().pause()
  }
  return { kubeconfig, mute, bytes }
}

/** The API server's own count of watches that are open on HTTPChaos. */
async function untilWatched(k: TestKubernetes) {
  await vi.waitFor(
    async () => expect(await k.metrics()).toMatch(/longrunning_requests\{.*"httpchaos".*"WATCH".*\} 1/),
    patiently,
  )
}

export function watchCases(cluster: ReturnType<typeof kubernetesForFile>): void {
  test('records the status and the real target, with only the rights that we ask for', async (context) => {
    const k = await cluster(context)
    const kubeconfig = await k.kubeconfigFor({ namespace: 'watch0', rules: neededRights('aegis') })
    const mutator: Leaf = { chaos_type: 'JVMRuntimeMutator', app: 'pay', target: {}, params: {} }
    const watching = watch({ STUMPER_KUBECONFIG: kubeconfig }, 'watch0', [asked, kill, mutator])
    await createAsAegis(k, 'watch0', 'aegis-first-row', elsewhere, status('Not Injected', 1))
    const { point_id, ...unnamed } = asked
    expect(await watching.stop()).toEqual({
      leaves: [{ ...unnamed, target: { http_method: 'POST', route: '/orders', port: 8080 } }, kill, mutator],
      resources: [
        expect.objectContaining({ leaf: 0, name: 'aegis-first-row', injected: true, recovered: true }),
        expect.objectContaining({ leaf: 1, kind: 'PodChaos', injected: false }),
        expect.objectContaining({ leaf: 2, injected: false, detail: 'aegis made no resource for it' }),
      ],
    })
  })

  test('AllRecovered is no injection, and an earlier puzzle is told apart by name or age', async (context) => {
    const k = await cluster(context)
    await k.addNamespace('watch1')
    const env = { STUMPER_KUBECONFIG: k.kubeconfig }
    const later = Date.now() + 120_000
    await createAsAegis(k, 'watch1', 'aegis-earlier', elsewhere, status('Injected', 1))
    expect(await watch(env, 'watch1', [asked], later).stop()).toEqual({ resources: [], leaves: [asked] })

    const name = resourceNameOf({ traceId, pointId: 'aaaa', chaosType: 'HTTPRequestDelay' })
    await createAsAegis(
      k,
      'watch1',
      name,
      { ...elsewhere, method: 'GET', path: '/orders/*' },
      status('Not Injected', 0),
    )
    const { resources, leaves } = await watch(env, 'watch1', [asked], later).stop()
    expect(resources).toMatchObject([{ name, injected: false, recovered: false }])
    expect(leaves).toMatchObject([asked])
  })

  test('a watch that goes quiet is made anew, and sees a resource that is gone by the end', async (context) => {
    const k = await cluster(context)
    await k.addNamespace('watch2')
    const { kubeconfig, mute, bytes } = await muteProxy(k)
    const env = { STUMPER_KUBECONFIG: kubeconfig, ...withWaits({ watchQuiet: 0.5, kubeTimeout: 3 }) }
    const watching = watch(env, 'watch2')
    await untilWatched(k)
    mute()
    // So large that the bytes through the proxy show when the watcher has been sent it twice, and so has read it once.
    const request_headers = { padding: 'x'.repeat(500_000) }
    await createAsAegis(k, 'watch2', 'aegis-brief', { ...elsewhere, request_headers }, status('Injected', 1))
    await vi.waitFor(() => expect(bytes.down).toBeGreaterThan(1_500_000), patiently)
    await k.client.remove(collectionOf('HTTPChaos', 'watch2'), 'aegis-brief')
    const seen = await watching.stop()
    expect(seen.resources).toMatchObject([{ name: 'aegis-brief', injected: true }])
    expect(seen.problem).toBeUndefined()
  })

  test('a missing permission is a problem with its mend, and proves nothing about the fault', async (context) => {
    const k = await cluster(context)
    const rules = [{ apiGroups: ['chaos-mesh.org'], resources: ['httpchaos'], verbs: ['list', 'watch'] }]
    const kubeconfig = await k.kubeconfigFor({ namespace: 'watch3', rules })
    await createAsAegis(k, 'watch3', 'aegis-allowed', elsewhere, status('Injected', 1))
    const { resources, leaves, problem } = await watch({ STUMPER_KUBECONFIG: kubeconfig }, 'watch3', [
      asked,
      kill,
    ]).stop()
    expect(problem).toMatch(/403.*cannot list resource "podchaos".*Grant list and watch .* in watch3/)
    expect(resources).toMatchObject([{ leaf: 0, injected: true }])
    expect(leaves[1]).toEqual(kill)
  })

  test("the applier ends a puzzle on aegis with the resource's status and target", async (context) => {
    const k = await cluster(context)
    await k.addNamespace('shop0')
    const { sandbox } = await sandboxInTest({ STUMPER_SANDBOX_SPANS: '300' })
    const { env, log, systems } = await freshLog({ ...sandbox.env, STUMPER_KUBECONFIG: k.kubeconfig })
    await serveInTest(applierService, env)
    await createAsAegis(k, 'shop0', 'aegis-real', elsewhere, status('Not Injected', 1))
    onTestFinished(() => k.client.removeAll(collectionOf('HTTPChaos', 'shop0'), {}))
    await systems.command('shop', {
      do: 'start',
      campaign: 'c',
      config: campaignConfigSchema.parse({ authored: true }),
    })
    const puzzles = [{ id: 'r1p1', round: 1, hypothesis: '', leaves: [asked] }]
    await systems.update('shop', () => ({ type: 'round.planned', data: { campaign: 'c', round: 1, puzzles } }))
    await systems.proposePlanned('shop')
    const ending = async () => (await log.loadPuzzle({ system: 'shop', campaign: 'c', puzzle: 'r1p1' })).ending
    expect(await vi.waitUntil(ending, patiently)).toMatchObject({
      resources: [{ name: 'aegis-real', injected: true, recovered: true }],
      leaves: [{ target: { http_method: 'POST', route: '/orders' } }],
    })
  })

  test('KUBECONFIG alone does not turn it on', async (context) => {
    const settings = loadSettings(clusterSettings, { KUBECONFIG: (await cluster(context)).kubeconfig })
    expect(createResourceWatcher({ settings })).toBeUndefined()
  })
}
