import { loadSettings } from '@stumper/runtime'
import { expect, test } from 'vitest'
import { leafOf, sampleLeaves } from '../../../../test/cluster/sample-faults.ts'
import { brokenRules } from '../../../../test/cluster/webhook-rules.ts'
import {
  allowedNamespaces,
  clusterSettings,
  kubeObjectSchema,
  leafOfResource,
  renderResources,
  runNameOf,
} from '../index.ts'

const placement = { system: 'ts', namespace: 'ts0', run: runNameOf('puzzle'), settings: clusterSettings.parse({}) }
const specOf = (backend, type: string, params: Record<string, unknown>, more = {}) =>
  renderResources(backend, [leafOf(type, params, backend)], { ...placement, ...more })[0].spec
const selector = (app: string) => ({ namespaces: ['ts0'], labelSelectors: { app } })

test('Chaos Mesh gets the exact pair, route and table', () => {
  expect(specOf('chaos-mesh', 'NetworkDelay', { target_service: 'seat', latency: 800 })).toEqual({
    action: 'delay',
    mode: 'all',
    selector: selector('orders'),
    duration: '180s',
    direction: 'to',
    target: { mode: 'all', selector: selector('seat') },
    delay: { latency: '800ms' },
  })
  expect(
    specOf('chaos-mesh', 'HTTPResponseReplaceCode', {
      port: 80,
      route: '/a/{id:[0-9]{2}}/b/:x/[y]/index',
      status_code: 503,
    }),
  ).toMatchObject({
    target: 'Response',
    path: '/a/*/b/*/*',
    replace: { code: 503 },
  })
  const everyStatement = specOf('chaos-mesh', 'JVMMySQLLatency', { table: 't', operation: 'all', latency_duration: 5 })
  expect(everyStatement).toMatchObject({ action: 'mysql', table: 't', latency: 5, mysqlConnectorVersion: '8' })
  expect(everyStatement).not.toHaveProperty('sqlType')
  expect(specOf('chaos-mesh', 'DNSError', { domain: 'seat, a.example' }).patterns).toEqual([
    'seat.ts0.svc.cluster.local',
    'a.example',
  ])
})

test("a ChaosEngine names the workload's kind and the system's own label", () => {
  const more = { system: 'otel-demo', workloads: [{ app: 'orders', kind: 'statefulset' }] }
  const spec = specOf('litmus', 'NetworkLoss', { target_service: 'seat', loss: 30 }, more)
  expect(spec.appinfo).toEqual({ appns: 'ts0', applabel: 'app.kubernetes.io/name=orders', appkind: 'statefulset' })
  expect(spec.experiments[0].name).toBe('pod-network-loss')
  expect(Object.fromEntries(spec.experiments[0].spec.components.env.map(Object.values))).toMatchObject({
    TOTAL_CHAOS_DURATION: '66',
    NETWORK_PACKET_LOSS_PERCENTAGE: '30',
    DESTINATION_HOSTS: 'seat.ts0.svc.cluster.local',
    SOCKET_PATH: '/run/containerd/containerd.sock',
  })
})

test("a fault enters the workload's main container, unless it names another", () => {
  const more = { workloads: [{ app: 'orders', kind: 'deployment', container: 'server' }] }
  const entered = (type: string, params: Record<string, unknown>) =>
    specOf('chaos-mesh', type, params, more).containerNames
  expect(entered('CPUStress', { cpu_load: 50 })).toEqual(['server'])
  expect(entered('ContainerKill', {})).toEqual(['server'])
  expect(entered('ContainerKill', { container: 'envoy' })).toEqual(['envoy'])
  expect(entered('PodKill', {})).toBeUndefined()
})

test.for(['chaos-mesh', 'litmus'] as const)(
  'every %s resource is opaque, keeps the rules and reads back',
  (backend) => {
    for (const leaf of sampleLeaves(backend, 5)) {
      const [resource] = renderResources(backend, [leaf], placement)
      expect(resource.metadata).toEqual({
        name: `${placement.run}-0`,
        namespace: 'ts0',
        labels: { 'app.kubernetes.io/managed-by': 'stumper', 'stumper.io/run': placement.run },
      })
      expect(brokenRules(resource)).toEqual([])
      const read = leafOfResource(kubeObjectSchema.parse(resource))
      // Litmus has one HTTP delay, and a host fault names no service.
      if (resource.spec.experiments?.[0].name !== 'pod-http-latency')
        expect([read.variant, read.chaos_type]).toEqual([leaf.variant, leaf.chaos_type])
      expect(renderResources(backend, [{ ...read, app: read.app || leaf.app }], placement)).toEqual([resource])
    }
  },
)

test('the allow-list is empty by default, exact, and per system', () => {
  const of = (list: string, system: string) =>
    allowedNamespaces(loadSettings(clusterSettings, { STUMPER_ALLOWED_NAMESPACES: list }), system)
  expect(of('', 'ts')).toEqual([])
  expect(of('ts, ts0,ts-1,ts0,ts-prod,tsx1,ob=ts2,ts = staging', 'ts')).toEqual(['ts', 'ts0', 'ts-1', 'staging'])
  expect(() => of('ts*', 'ts')).toThrow(/STUMPER_ALLOWED_NAMESPACES.*exact name/)
})
