import {
  clusterSettings,
  collectionOf,
  type DirectBackendName,
  kindsOf,
  NamespaceLease,
  readCpuLimits,
  renderResources,
  runNameOf,
} from '@stumper/cluster'
import { createLogger, loadSettings } from '@stumper/runtime'
import { type SandboxCluster, startCluster } from '@stumper/sandbox/controller'
import { loadSystem, type SimulatedWindow } from '@stumper/sandbox/simulator'
import type { Gap, Leaf, Puzzle } from '@stumper/shared'
import { afterAll, expect, type TestContext, test, vi } from 'vitest'
import { neededRights } from '../../packages/backends/src/kubernetes/checks/rights.ts'
import { createDirectInjector } from '../../packages/backends/src/kubernetes/injector.ts'
import { directPoints } from '../../packages/backends/src/kubernetes/points.ts'
import type { kubernetesForFile } from '../support/kubernetes.ts'
import { withWaits } from '../support/waits.ts'
import { leafOf } from './sample-faults.ts'

const patiently = { timeout: 120_000, interval: 50 }
const never = () => new AbortController().signal
const backends = ['chaos-mesh', 'litmus'] as const
const namespaces = Array.from({ length: 12 }, (_, at) => `shop${at}`)

export function backendCases(cluster: ReturnType<typeof kubernetesForFile>): void {
  const written: SimulatedWindow[] = []
  let sandbox: SandboxCluster | undefined
  let starting: ReturnType<typeof start> | undefined
  afterAll(() => sandbox?.stop())

  async function start(context: TestContext) {
    const k = await cluster(context)
    const model = await loadSystem({ system: 'shop' })
    const env = {
      STUMPER_SANDBOX_KUBECONFIG: k.kubeconfig,
      STUMPER_POOL_SIZE: String(namespaces.length),
      STUMPER_SANDBOX_FAILURES: 'shop2=stuck-finalizer,shop3=stuck-finalizer,shop4=never-injects',
      STUMPER_WINDOW_S: '1',
    }
    const insert = async (windows: SimulatedWindow[]) => void written.push(...windows)
    sandbox = await startCluster({ models: [model], seed: 1, stateDir: k.folder, env, spansPerWindow: 200, insert })
    const kubeconfigs = {
      'chaos-mesh': await k.kubeconfigFor({ namespace: namespaces, rules: neededRights('chaos-mesh') }),
      litmus: await k.kubeconfigFor({ namespace: namespaces, rules: neededRights('litmus') }),
    }
    return { k, model, kubeconfigs, env: sandbox.env }
  }

  /** A backend with only the rights that we ask for, and one puzzle for it. */
  async function given(
    context: TestContext,
    name: DirectBackendName,
    namespace: string,
    { waits = {}, ...more } = {},
    leaves?: Leaf[],
  ) {
    await cluster(context)
    starting ??= start(context)
    const { k, model, kubeconfigs, env } = await starting
    const settings = loadSettings(clusterSettings, {
      ...env,
      STUMPER_KUBECONFIG: kubeconfigs[name],
      STUMPER_ALLOWED_NAMESPACES: namespace,
      ...withWaits({ injectDeadline: 120, removeDeadline: 120, ...waits }),
      ...more,
    })
    const replica = () => createDirectInjector(name, { settings, logger: createLogger('applier', 'silent', {}) })
    const proposal = { leaves: leaves ?? [leafOf('HTTPRequestAbort', { port: 8080 }, name, model.entrance)] }
    const attempt = {
      puzzle: { system: 'shop', proposal } as Puzzle,
      label: `${name}-${namespace}`,
      namespace,
      sinceMs: 0,
    }
    const submission = { trace_id: runNameOf(attempt.label), namespace, adopted: false }
    const gaps: Gap[] = []
    const follow = (signal = never(), faultStarted = () => {}, faultEnded = () => {}) =>
      replica().follow(attempt, submission, { faultStarted, faultEnded, gapNoticed: (gap) => gaps.push(gap) }, signal)
    const left = async () =>
      (
        await Promise.all(
          [...kindsOf(name, []), 'ChaosResult'].map((kind) => k.client.list(collectionOf(kind, namespace))),
        )
      ).flat()
    /** Follows until the fault is in, and then dies. */
    const followIntoFault = async () => {
      const death = new AbortController()
      await expect(follow(death.signal, () => death.abort())).rejects.toThrow(/abort/)
    }
    const backend = replica()
    const submit = () => backend.submit(attempt, never())
    const usable = () => backend.usableNamespaces('shop', never())
    return { k, model, settings, backend, attempt, submission, gaps, submit, usable, follow, followIntoFault, left }
  }

  test.concurrent.for(backends)('%s: another replica ends the fault in the same windows', async (name, context) => {
    const namespace = `shop${backends.indexOf(name)}`
    const { k, backend, attempt, submission, submit, usable, follow, followIntoFault, left } = await given(
      context,
      name,
      namespace,
    )
    expect(await backend.find(attempt, never())).toBeUndefined()
    expect(await submit()).toEqual({ result: 'accepted', submission })
    expect(await backend.find(attempt, never())).toMatchObject({ trace_id: submission.trace_id })
    expect(await usable()).toEqual([])
    expect(await backend.submit({ ...attempt, label: 'other' }, never())).toMatchObject({ result: 'deferred' })

    await followIntoFault()
    const { normal, abnormal } = await new NamespaceLease(k.client, namespace).read()
    let leftAtTheEnd: ReturnType<typeof left> | undefined
    const ending = await follow(never(), undefined, () => {
      leftAtTheEnd ??= left()
    })
    expect(await leftAtTheEnd).toEqual([])
    expect(ending).toMatchObject({
      failure: null,
      windows: { normal, abnormal: { start_ms: abnormal.start_ms } },
      resources: [{ leaf: 0, injected: true, recovered: true }],
    })
    if (name === 'litmus') expect(ending.resources[0].detail).toBe('ChaosResult Completed, verdict Pass')
    expect(normal.end_ms).toBeLessThanOrEqual(abnormal.start_ms)
    // A replica that dies before it records the ending must not make the next one inject again.
    expect(await follow()).toEqual(ending)
    await vi.waitFor(
      () => expect(written.filter((one) => one.namespace === namespace && one.truth[0]?.hadEffect)).toHaveLength(1),
      patiently,
    )
    expect(await left()).toEqual([])
    expect(await usable()).toEqual([namespace])
  })

  test.concurrent.for(backends)('%s: a resource that will not go quarantines its namespace', async (name, context) => {
    const namespace = `shop${2 + backends.indexOf(name)}`
    const { k, backend, attempt, gaps, submit, usable, follow } = await given(context, name, namespace, {
      waits: { removeDeadline: 1 },
    })
    await submit()
    expect((await follow()).failure).toMatchObject({
      cause: 'removal-failed',
      detail: expect.stringMatching(/st-\w+-0 would not go/),
    })
    expect(gaps.at(-1)?.workaround).toContain(`kubectl -n ${namespace} delete lease stumper`)
    expect(await usable()).toEqual([])
    expect(await backend.submit({ ...attempt, label: 'next' }, never())).toMatchObject({
      result: 'deferred',
      failure: { detail: `${namespace} is in quarantine.` },
    })
    const leases = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases', namespace }
    await k.client.patch(leases, 'stumper', { metadata: { annotations: { 'stumper.io/state': 'edited by hand' } } })
    expect(await usable()).toEqual([])
    await k.client.remove(leases, 'stumper')
    expect(await usable()).toEqual([namespace])
  })

  test.concurrent('an engine that never starts is given up at the deadline', async (context) => {
    const { gaps, submit, follow, left } = await given(context, 'litmus', 'shop4', { waits: { injectDeadline: 1 } })
    await submit()
    expect(await follow()).toMatchObject({ failure: null, resources: [{ injected: false, recovered: false }] })
    expect(gaps).toMatchObject([{ key: 'litmus-never-injected-ChaosEngine' }])
    expect(await left()).toEqual([])
  })

  test.concurrent("Litmus's own error is the failure", async (context) => {
    const leaves = [leafOf('PodKill', {}, 'litmus', 'no-such-app')]
    const { submit, follow } = await given(context, 'litmus', 'shop5', {}, leaves)
    await submit()
    const { windows, failure } = await follow()
    expect([windows, failure.cause]).toEqual([null, 'injection-failed'])
    expect(failure.detail).toContain('no target pods found')
  })

  test.concurrent.for(backends)('%s: a stop removes the fault, and can be repeated', async (name, context) => {
    const { backend, attempt, submission, submit, usable, followIntoFault, left } = await given(
      context,
      name,
      `shop${6 + backends.indexOf(name)}`,
    )
    await submit()
    await followIntoFault()
    expect(await left()).not.toEqual([])
    const ending = await backend.remove(attempt, submission, never())
    expect(ending).toMatchObject({ cancelled: true, failure: null, resources: [{ injected: true, recovered: true }] })
    expect(await backend.remove(attempt, submission, never())).toEqual(ending)
    expect(await left()).toEqual([])
    expect(await usable()).toHaveLength(1)
  })

  test.concurrent('a sweep spares a run in use and one with a live Lease, and removes an orphan', async (context) => {
    const { k, settings, backend, attempt, submit, usable, followIntoFault, left } = await given(
      context,
      'chaos-mesh',
      'shop8',
      { waits: { orphanSweep: 0 } },
    )
    await submit()
    await followIntoFault()
    const placement = { system: 'shop', namespace: 'shop8', run: 'st-orphan', settings }
    const [orphan] = renderResources('chaos-mesh', attempt.puzzle.proposal.leaves, placement)
    await k.client.create(collectionOf(orphan.kind, 'shop8'), orphan)
    await k.client.create(collectionOf(orphan.kind, 'shop8'), { ...orphan, metadata: { name: 'theirs' } })
    const namesAfterSweep = async (...labels: string[]) => {
      await backend.sweep(async () => new Set(labels), never())
      return (await left()).map(({ metadata }) => metadata.name)
    }
    const ours = `${runNameOf(attempt.label)}-0`
    expect(await namesAfterSweep()).toEqual([ours, 'theirs'])
    await new NamespaceLease(k.client, 'shop8').change((state) => ({ ...state, expires_ms: 1 }))
    expect(await namesAfterSweep(attempt.label)).toEqual([ours, 'theirs'])
    expect(await usable()).toEqual([])
    expect(await namesAfterSweep()).toEqual(['theirs'])
    expect(await usable()).toEqual(['shop8'])
  })

  test.concurrent('a fault that someone else deletes leaves its windows marked as disturbed', async (context) => {
    const { k, submit, follow, followIntoFault, left } = await given(context, 'chaos-mesh', 'shop9')
    await submit()
    await followIntoFault()
    await k.client.removeAll(collectionOf('HTTPChaos', 'shop9'), {})
    await vi.waitFor(async () => expect(await left()).toEqual([]), patiently)
    expect((await follow()).disturbance).toMatch(/ended from outside/)
  })

  test.concurrent("a kill's window opens with its resource, and never waits for a recovery", async (context) => {
    const leaves = [leafOf('PodKill', {}, 'chaos-mesh', (await loadSystem({ system: 'shop' })).entrance)]
    const { submit, follow } = await given(context, 'chaos-mesh', 'shop10', {}, leaves)
    await submit()
    const { windows, disturbance, resources } = await follow()
    expect([windows.abnormal.start_ms, disturbance, resources[0].injected]).toEqual([windows.normal.end_ms, null, true])
  })

  test.concurrent('nothing is taken without the allow-list, the opt-in and the right', async (context) => {
    const kernel = [leafOf('KernelFault', {}, 'chaos-mesh')]
    const { k, backend, attempt, submit } = await given(context, 'chaos-mesh', 'shop11', {}, kernel)
    const optedIn = await given(context, 'chaos-mesh', 'shop11', { STUMPER_ALLOWED_FAULTS: 'kernel' }, kernel)
    const unlisted = await given(context, 'chaos-mesh', 'shop11', { STUMPER_ALLOWED_NAMESPACES: '' })
    const refusals = [
      await submit(),
      await backend.submit({ ...attempt, namespace: 'shop0' }, never()),
      await optedIn.submit(),
    ]
    expect(refusals.map(({ result, failure }) => `${result}: ${failure.detail}`)).toEqual([
      expect.stringMatching(/^refused: .*Add kernel to STUMPER_ALLOWED_FAULTS/),
      expect.stringMatching(/^refused: .*does not allow shop0/),
      expect.stringMatching(/^refused: .*403.*cannot create resource "kernelchaos"/),
    ])
    await expect(unlisted.usable()).rejects.toThrow(/No namespace of shop is on the allow-list/)
    expect(await new NamespaceLease(k.client, 'shop11').read()).toBeUndefined()
  })

  test.concurrent('CPU limits and points are read from the workloads, or points from manifests', async (context) => {
    const { model, settings } = await given(context, 'chaos-mesh', 'shop11')
    const limits = await readCpuLimits(settings, 'shop', ['shop11'])
    for (const { app, cpuLimitCores } of model.workloads) expect(limits.get(app)).toBe(cpuLimitCores)
    expect(await readCpuLimits(clusterSettings.parse({}), 'shop', ['shop11'])).toEqual(new Map())

    const request = { backend: 'chaos-mesh', system: 'shop', profiles: [] } as const
    const derived = await directPoints({ ...request, settings: { ...settings, STUMPER_POINTS_DIR: undefined } })
    expect(derived).toContainEqual({ chaos_type: 'PodKill', app: model.entrance, target: {} })
    const types = (await directPoints({ ...request, settings })).map(({ chaos_type }) => chaos_type)
    expect(types).toEqual(expect.arrayContaining(['NetworkDelay', 'HTTPRequestDelay', 'JVMMySQLLatency']))
    const mislabelled = { ...settings, STUMPER_POINTS_DIR: undefined, STUMPER_APP_LABEL: 'name' }
    await expect(directPoints({ ...request, settings: mislabelled })).rejects.toThrow(/Set STUMPER_APP_LABEL/)
  })
}
