import { pointOfTarget } from '@stumper/aegis'
import { clusterSettings, coresOf, derivePoints, podSpecSchema, readPointManifests, workloadOf } from '@stumper/cluster'
import { describeLeaf, type Profile, pointKey } from '@stumper/shared'
import { expect, test } from 'vitest'
import { needs, sharedPath } from '../../../../test/support/requirements.ts'
import { directPoints, pointsFor } from './points.ts'

const workload = (app: string, jvm = false) => ({ app, kind: 'deployment', container: 'main', port: 8080, jvm })

test('points are derived only where traffic went, and JVM points only for a JVM', () => {
  const operations = [
    { service: 'web', kind: 'client', peer: 'api.example.com', code: 'a.B.c' },
    { service: 'orders', kind: 'server', protocol: 'http', verb: 'GET', route: '/orders/*' },
    { service: 'orders', kind: 'server', protocol: 'http', verb: 'PUT', route: '/orders' },
    { service: 'orders', kind: 'internal', code: 'shop.Orders.find' },
    { service: 'orders', kind: 'client', protocol: 'db', verb: 'select', table: 'items', peer: 'mysql.ts0.svc:3306' },
    { service: 'constructor', kind: 'server', protocol: 'http', route: '/' },
    { service: 'web', kind: 'consumer' },
  ]
  const profile = {
    operations,
    edges: [
      { from: 0, to: 1 },
      { from: 1, to: 3 },
      { from: 1, to: 6 },
    ],
  } as Profile
  const workloads = [workload('web'), workload('orders', true), workload('mysql'), workload('load-generator')]
  const points = derivePoints(workloads, [profile, profile])
  const named = (backend, ...types: string[]) =>
    pointsFor(backend, points)
      .filter(({ chaos_type }) => types.includes(chaos_type))
      .map(describeLeaf)
      .sort()
  expect(named('chaos-mesh', 'PodKill', 'NetworkLoss', 'HTTPRequestAbort', 'JVMLatency', 'JVMMySQLLatency')).toEqual([
    'HTTPRequestAbort orders GET /orders/*',
    'HTTPRequestAbort orders PUT /orders',
    'JVMLatency orders Orders.find',
    'JVMMySQLLatency orders select items',
    'NetworkLoss orders -> mysql',
    'NetworkLoss web -> orders',
    'PodKill mysql',
    'PodKill orders',
    'PodKill web',
  ])
  expect(named('litmus', 'HTTPRequestAbort', 'JVMLatency', 'PodFailure')).toEqual(['HTTPRequestAbort orders'])
})

test("a workload's own container is told from a sidecar, and its HTTP port from the others", () => {
  const ports = [
    { containerPort: 9090, name: 'metrics' },
    { containerPort: 8080, name: 'http' },
  ]
  const main = { name: 'server', env: [{ name: 'JAVA_TOOL_OPTIONS' }], ports, resources: { limits: { cpu: '250m' } } }
  const pod = podSpecSchema.parse({ containers: [{ name: 'istio-proxy' }, main] })
  expect(workloadOf({ kind: 'statefulset', podLabels: new Map([['app', 'orders']]), pod }, 'app')).toEqual([
    { app: 'orders', kind: 'statefulset', container: 'server', port: 8080, cpuLimitCores: 0.25, jvm: true },
  ])
  expect(['2', '1500m', '0.5', '1e3', '0', 'lots', undefined].map(coresOf)).toEqual([
    2,
    1.5,
    0.5,
    1000,
    undefined,
    undefined,
    undefined,
  ])
})

test.for(['hs', 'otel-demo'])(
  'Chaos Mesh reaches every point of the real %s catalog, mutators aside',
  async (system, context) => {
    needs(context, 'shared')
    const folder = sharedPath('data/aegis/catalog')
    const rows = await readPointManifests(`${folder}/${system}`, system)
    const listed = rows.map(({ capability, target }) => pointOfTarget(capability, target))
    const settings = clusterSettings.parse({ STUMPER_POINTS_DIR: folder })
    const usable = await directPoints({ backend: 'chaos-mesh', system, settings, profiles: [] })
    expect(new Set(usable.map(pointKey))).toEqual(
      new Set(listed.filter((point) => point.chaos_type !== 'JVMRuntimeMutator').map(pointKey)),
    )
  },
)
