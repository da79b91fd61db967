// Our assumptions about Chaos Mesh. By default against the sandbox; docs/backends.md says how to point it at a real one.
import { randomBytes } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import {
  chaosMeshStatus,
  clusterSettings,
  collectionOf,
  connectKubernetes,
  leafOfResource,
  renderResources,
} from '@stumper/cluster'
import { pause } from '@stumper/runtime'
import { startSandbox } from '@stumper/sandbox'
import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { leafOf, sampleLeaves } from '../cluster/sample-faults.ts'
import { brokenRules } from '../cluster/webhook-rules.ts'
import { kubernetesForFile } from '../support/kubernetes.ts'

const { CONFORMANCE_KUBECONFIG: kubeconfig, CONFORMANCE_NAMESPACE, CONFORMANCE_APPS } = process.env
if (kubeconfig && !(CONFORMANCE_NAMESPACE && CONFORMANCE_APPS))
  throw new Error('Also set CONFORMANCE_NAMESPACE, and CONFORMANCE_APPS to two of its services, such as cart,pricing.')
const namespace = kubeconfig ? CONFORMANCE_NAMESPACE : 'shop0'
/** The third, if there is one, runs on a node that has no chaos-daemon. */
const [app, peer, unreachable] = (kubeconfig ? CONFORMANCE_APPS : 'cart,pricing,tax').split(',')
const settings = clusterSettings.parse({ STUMPER_APP_LABEL: process.env.STUMPER_APP_LABEL })
const patiently = { timeout: 120_000, interval: 100 }

const cluster = kubernetesForFile()
const cleanups = []
let connected: ReturnType<typeof connectKubernetes> | undefined
afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup()
})

async function connect(context) {
  if (kubeconfig) {
    console.warn(
      `In ${namespace}, this kills a pod of ${app}, fails its pods, and slows its calls to ${peer}, each for seconds. A third service loses its pods. It deletes every resource that it makes.`,
    )
    return connectKubernetes({ ...settings, STUMPER_KUBECONFIG: kubeconfig })
  }
  const k = await cluster(context)
  const stateDir = mkdtempSync(join(tmpdir(), 'stumper-conformance-'))
  const env = {
    STUMPER_SANDBOX_KUBECONFIG: k.kubeconfig,
    STUMPER_POOL_SIZE: '1',
    STUMPER_SANDBOX_SPANS: '100',
    STUMPER_SANDBOX_FAILURES: `${unreachable}=never-injects`,
  }
  const sandbox = await startSandbox({ system: 'shop', seed: 1, stateDir, env, backend: 'chaos-mesh' })
  cleanups.push(() => rmSync(stateDir, { recursive: true, force: true }), sandbox.stop)
  return k.client
}
const clientIn = (context) => (connected ??= connect(context))
const rendered = (leaves) =>
  renderResources('chaos-mesh', leaves, {
    system: 'shop',
    namespace,
    run: `st-${randomBytes(6).toString('hex')}`,
    settings,
  })

async function inject(context, type, params, { on = app, ...spec } = {}) {
  const client = await clientIn(context)
  const [resource] = rendered([leafOf(type, params, 'chaos-mesh', on)])
  const [at, { name }] = [collectionOf(resource.kind, namespace), resource.metadata]
  await client.create(at, { ...resource, spec: { ...resource.spec, ...spec } })
  const remove = async () => {
    await client.remove(at, name)
    await vi.waitFor(async () => expect(await client.get(at, name)).toBeUndefined(), patiently)
  }
  if (on !== unreachable) onTestFinished(remove)
  const reaches = (status) =>
    vi.waitFor(async () => {
      const stored = await client.get(at, name)
      expect(chaosMeshStatus(stored)).toMatchObject(status)
      return stored
    }, patiently)
  return { reaches, remove, client, at, name }
}

test('every resource, at both ends of its ranges, is admitted and reads back as it was sent', async (context) => {
  const client = await clientIn(context)
  const resources = rendered(sampleLeaves('chaos-mesh', 0))
  expect(new Set(resources.map(({ kind }) => kind)).size).toBe(11)
  for (const resource of resources) {
    const stored = await client
      .create(collectionOf(resource.kind, namespace), resource, { dryRun: true })
      .catch((error) => error.message)
    expect.soft(stored, JSON.stringify(resource.spec)).toMatchObject({ kind: resource.kind })
    if (stored.kind) expect.soft(leafOfResource(stored)).toMatchObject(leafOfResource(resource))
    expect(brokenRules(resource), JSON.stringify(resource.spec)).toEqual([])
  }
})

test('a lasting fault is held by a finalizer, and is over when its duration has passed', async (context) => {
  const { reaches } = await inject(context, 'PodFailure', {}, { duration: '6s' })
  expect((await reaches({ injected: true, live: true, over: false })).metadata.finalizers).toEqual([
    'chaos-mesh/records',
  ])
  await reaches({ injected: true, live: false, over: true })
})

test.for(['to', 'from', 'both'])(
  'a delay %s a peer has records of both ends, and goes with its resource',
  async (direction, context) => {
    const { reaches, remove } = await inject(context, 'NetworkDelay', { target_service: peer, latency: 50, direction })
    const { status } = await reaches({ injected: true, live: true })
    expect(new Set(status.experiment.containerRecords.map(({ selectorKey }) => selectorKey))).toEqual(
      new Set(['.', '.Target']),
    )
    await remove()
  },
)

test.skipIf(!unreachable)(
  'a delay that fails for want of a daemon never went in, though its idle peer says Injected, and will not go',
  async (context) => {
    const { reaches, client, at, name } = await inject(
      context,
      'NetworkDelay',
      { target_service: peer, latency: 50 },
      { on: unreachable },
    )
    const { status } = await reaches({
      injected: false,
      live: false,
      detail: expect.stringMatching(/^injected into 0 of \d+ targets: ./),
    })
    expect(status.experiment.containerRecords).toContainEqual(
      expect.objectContaining({ selectorKey: '.Target', phase: 'Injected' }),
    )
    await client.remove(at, name)
    await pause(3000)
    expect((await client.get(at, name))?.metadata.finalizers).toEqual(['chaos-mesh/records'])
    // The rule waits on the pod, so the pod goes first.
    await client.removeAll(
      { group: '', version: 'v1', plural: 'pods', namespace },
      { labelSelector: `${settings.STUMPER_APP_LABEL ?? 'app'}=${unreachable}` },
    )
    await client.patch(at, name, { metadata: { finalizers: null } }).catch(String)
  },
)

test('a selector that matches no pod injects nothing', async (context) => {
  const { reaches } = await inject(context, 'PodFailure', {}, { on: 'no-such-service' })
  await reaches({ injected: false, detail: 'the selector matched no pod' })
})

test('a kill fires once', async (context) => {
  await (await inject(context, 'PodKill', {})).reaches({ injected: true, oneShot: true })
})
