import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadSettings } from '@stumper/runtime'
import { startNats } from '@stumper/sandbox/servers'
import { campaignConfigSchema } from '@stumper/shared'
import { expect, onTestFinished, test } from 'vitest'
import { parseAllDocuments } from 'yaml'
import { neededRights, type Right } from '../../packages/backends/src/kubernetes/checks/rights.ts'
import { loadService, serviceNames } from '../../packages/cli/src/session/services.ts'
import { kubernetesForFile } from '../support/kubernetes.ts'
import { needs } from '../support/requirements.ts'
import { sandboxInTest } from '../support/sandbox.ts'
import { runStumper, scratchFolder } from '../support/stumper.ts'
import { type Env, startContainer, tool, wasJudged, watchLog } from './deployed.ts'

const cluster = kubernetesForFile()
const chart = 'deploy/stumper'
const secret = (key: string) => ({ name: 'stumper', key })

function withValues(values: object): string[] {
  const file = join(scratchFolder(), 'values.json')
  writeFileSync(file, JSON.stringify(values))
  return ['-f', 'examples/deploy/values.yaml', '-f', file]
}

const render = async (values: object = {}) =>
  (await tool('helm', ['template', 'stumper', chart, ...withValues(values)])).stdout
const objectsOf = (yaml: string) => parseAllDocuments(yaml).flatMap((document) => document.toJS() ?? [])
const containerOf = (objects, name: string) =>
  objects.find(({ kind, metadata }) => /Deployment|StatefulSet/.test(kind) && metadata.name === `stumper-${name}`).spec
    .template.spec.containers[0]
const envOf = (container, secrets: Env = {}): Env =>
  Object.fromEntries(
    container.env.map(({ name, value, valueFrom }) => [
      name,
      value ?? secrets[valueFrom.secretKeyRef.key] ?? 'a-secret-of-any-kind',
    ]),
  )
const grants = (rules: Right[]) =>
  new Set(
    rules.flatMap(({ apiGroups, resources, verbs, resourceNames = [] }) =>
      resources.flatMap((resource) => verbs.map((verb) => `${verb} ${apiGroups}/${resource} ${resourceNames}`)),
    ),
  )

const everything = {
  image: { pullSecrets: ['pull'] },
  aegis: { caCert: secret('aegis-ca'), chaosServer: 'https://chaos.example.com' },
  nats: { url: 'tls://nats.example.com:4222', logReplicas: 3, creds: secret('creds'), caCert: secret('nats-ca') },
  kubernetes: { backends: ['aegis', 'chaos-mesh', 'litmus'], allowedFaults: ['kernel', 'host'] },
  systems: {
    ts: {
      namespaces: ['ts0'],
      entrance: 'ts-ui-dashboard',
      cap: { network: 40, pod: 0 },
      sourceDir: '/sources/ts',
      sourceVolume: { persistentVolumeClaim: { claimName: 'source' } },
    },
  },
  env: { STUMPER_LOG_MAX_BYTES: 20_000_000_000 },
  planner: { env: { STUMPER_RAMP: false } },
  grader: { volumes: [{ name: 'agents', emptyDir: {} }], volumeMounts: [{ name: 'agents', mountPath: '/agents' }] },
  console: {
    hosts: ['stumper.example.com'],
    secretEnv: { STUMPER_WEBHOOK_URL: secret('webhook') },
    storage: { className: 'fast' },
  },
  nodeSelector: { pool: 'tools' },
  tolerations: [{ key: 'tools', operator: 'Exists' }],
}

test('helm lint passes', async (context) => {
  needs(context, 'helm')
  const { stdout } = await tool('helm', [
    'lint',
    '--strict',
    chart,
    ...withValues({ ...everything, serviceMonitor: { enabled: true } }),
  ])
  expect(stdout).toContain('0 chart(s) failed')
})

test.for([
  [{ console: { token: null } }, 'Set console.token'],
  [{ aegis: { keySecret: 'ks_in_plain_text' } }, '/aegis/keySecret'],
  [{ env: { AEGIS_KEY_SECRET: 'ks_in_plain_text' } }, 'AEGIS_KEY_SECRET'],
  [{ planner: { replicas: 2 } }, 'replicas'],
  [{ systems: { ts: { cap: { netwrok: 40 } } } }, 'netwrok'],
  [{ kubernetes: { backends: ['aegis', 'litmus'] } }, 'systems.<name>.namespaces'],
  [{ kubernetes: { backends: [] } }, 'watchAllNamespaces'],
  [{ nats: { logReplicas: 3 } }, 'The bundled NATS is one server'],
  [{ aegis: { server: '' } }, 'Nothing could inject a fault'],
] as const)('the values %j are refused', async ([values, message], context) => {
  needs(context, 'helm')
  await expect(render(values).catch((error) => error.stderr)).resolves.toContain(message)
})

test('each service accepts the settings that the chart gives it', async (context) => {
  needs(context, 'helm')
  const objects = objectsOf(await render(everything))
  for (const name of serviceNames) {
    const env = envOf(containerOf(objects, name), { webhook: 'https://hooks.example.com' })
    expect(loadSettings((await loadService[name]()).settings, env)).toMatchObject({
      NATS_CREDS: '/secrets/NATS_CREDS',
      AEGIS_CA_CERT: '/secrets/AEGIS_CA_CERT',
      STUMPER_LOG_MAX_BYTES: 20_000_000_000,
      STUMPER_SYSTEMS: {
        ts: { entrance: 'ts-ui-dashboard', pool_size: 5, cap: { network: 40, pod: 0 }, source_dir: '/sources/ts' },
      },
    })
    expect(env.STUMPER_RAMP).toBe(name === 'planner' ? 'false' : undefined)
    expect('STUMPER_CONSOLE_TOKEN' in env).toBe(name === 'console')
  }
})

test.for([
  ['aegis', []],
  ['chaos-mesh', []],
  ['chaos-mesh', ['kernel', 'host']],
  ['litmus', ['node']],
] as const)(
  "the applier's Role for %s %j has the rights that it needs and no others",
  async ([backend, allowedFaults], context) => {
    needs(context, 'helm')
    const objects = objectsOf(
      await render({
        kubernetes: { backends: [backend], allowedFaults, watchAllNamespaces: false },
        systems: { ts: { namespaces: ['ts0'] } },
      }),
    )
    const role = objects.find(({ kind, metadata }) => kind === 'Role' && metadata.name.endsWith(':stumper-applier'))
    expect(grants(role.rules)).toEqual(grants(neededRights(backend, allowedFaults)))
    expect(objects.filter(({ kind }) => kind.startsWith('Cluster'))).toEqual([])
  },
)

test('the right to watch every namespace brings no right to write beyond the listed ones', async (context) => {
  needs(context, 'helm')
  const roles = objectsOf(await render(everything)).filter(({ kind }) => kind === 'ClusterRole')
  expect(grants(roles.flatMap(({ rules }) => rules))).toEqual(grants(neededRights('aegis')))
})

test('without a backend, no pod gets a token or a Role, and the ServiceMonitors cover every service', async (context) => {
  needs(context, 'helm')
  const objects = objectsOf(
    await render({
      kubernetes: { backends: [], watchAllNamespaces: false },
      serviceMonitor: { enabled: true, labels: { release: 'metrics' } },
    }),
  )
  const ofKind = (kind: string) => objects.filter((object) => object.kind === kind)
  expect(ofKind('Role')).toEqual([])
  expect(ofKind('ServiceAccount').map((account) => account.automountServiceAccountToken)).toEqual(
    serviceNames.map(() => false),
  )
  expect(
    ofKind('ServiceMonitor')
      .flatMap(({ spec }) => spec.selector.matchExpressions[0].values)
      .sort(),
  ).toEqual([...serviceNames].sort())
  expect(ofKind('ServiceMonitor')[0].metadata.labels.release).toBe('metrics')
})

test('a real API server accepts every object, under the restricted pod security standard', async (context) => {
  needs(context, 'helm', 'kubectl')
  const { client, kubeconfig, addNamespace } = await cluster(context)
  await addNamespace('ts0')
  await client.patch({ group: '', version: 'v1', plural: 'namespaces' }, 'default', {
    metadata: { labels: { 'pod-security.kubernetes.io/warn': 'restricted' } },
  })
  for (const values of [{}, everything]) {
    const folder = scratchFolder()
    const manifests = await render(values)
    writeFileSync(join(folder, 'chart.yaml'), manifests)
    const strictly = ['--dry-run=server', '--validate=strict', '--warnings-as-errors', '--cache-dir', folder]
    const { stdout } = await tool('kubectl', ['create', ...strictly, '-f', join(folder, 'chart.yaml')], {
      KUBECONFIG: kubeconfig,
    })
    expect(stdout.match(/server dry run/g)).toHaveLength(objectsOf(manifests).length)
  }
})

test("with the chart's settings and Role, campaigns run on aegis and on Chaos Mesh, and the volumes outlive an uninstall", {
  timeout: 480_000,
}, async (context) => {
  needs(context, 'helm')
  const { client, kubeconfig, kubeconfigOfAccount, addNamespace } = await cluster(context)
  const pace = { STUMPER_SANDBOX_KUBECONFIG: kubeconfig, STUMPER_POOL_SIZE: '2', STUMPER_WINDOW_S: '2' }
  const { env: platform } = (await sandboxInTest(pace, { backend: 'chaos-mesh' })).sandbox
  const secrets = {
    'aegis-key-id': platform.AEGIS_KEY_ID,
    'aegis-key-secret': platform.AEGIS_KEY_SECRET,
    'clickhouse-password': platform.CLICKHOUSE_PASSWORD,
    'nats-token': 'token-of-nats-server',
    'console-token': 'token-of-the-console',
  }
  const values = {
    aegis: { server: platform.AEGIS_SERVER },
    clickhouse: { url: platform.CLICKHOUSE_URL },
    kubernetes: { backends: ['aegis', 'chaos-mesh'] },
    systems: { shop: { poolSize: 2, namespaces: ['shop0', 'shop1'] } },
    env: Object.fromEntries(Object.entries(platform).filter(([name]) => name.endsWith('_S'))),
  }
  await addNamespace('stumper')
  const helm = (...args: string[]) =>
    tool('helm', [...args, '-n', 'stumper'], { KUBECONFIG: kubeconfig, KUBECACHEDIR: scratchFolder() })
  await helm('install', 'stumper', chart, ...withValues(values))
  const objects = objectsOf((await helm('get', 'manifest', 'stumper')).stdout)

  // What a pod would get from the cluster: a network, volumes and its service account's token.
  expect(objects.find(({ kind }) => kind === 'ConfigMap').data['nats.conf']).toContain('sync_interval: always')
  const natsArgs = containerOf(objects, 'nats').args.filter(
    (arg) => !/^--(config|store_dir|addr|port|http_port)=/.test(arg),
  )
  const nats = await startNats({
    storeDir: scratchFolder(),
    extraArgs: natsArgs.map((arg) => arg.replace('$(NATS_TOKEN)', secrets['nats-token'])),
  })
  onTestFinished(() => nats.stop())
  const podEnv = async (name: string): Promise<Env> => {
    const env = envOf(containerOf(objects, name), secrets)
    expect(env.NATS_URL).toBe('nats://stumper-nats:4222')
    if (env.STUMPER_KUBECONFIG === 'in-cluster')
      env.STUMPER_KUBECONFIG = await kubeconfigOfAccount('stumper', `stumper-${name}`)
    if (env.STUMPER_STATE_DIR) env.STUMPER_STATE_DIR = scratchFolder()
    return { ...env, NATS_URL: nats.url }
  }
  const pods = await Promise.all(
    serviceNames.map(async (name) => startContainer(containerOf(objects, name).args, await podEnv(name))),
  )
  for (const [at, { url }] of pods.entries()) {
    const { livenessProbe, readinessProbe } = containerOf(objects, serviceNames[at])
    for (const probe of [livenessProbe, readinessProbe])
      expect((await fetch(url + probe.httpGet.path)).status).toBe(200)
  }

  const { systems, puzzlesOfCampaign } = await watchLog(await podEnv('grader'))
  const start = [
    'campaign',
    'start',
    'shop',
    '--rounds',
    '1',
    '--k-outer',
    '2',
    '--server',
    pods[serviceNames.indexOf('console')].url,
  ]
  const started = await runStumper(start, { env: { STUMPER_CONSOLE_TOKEN: secrets['console-token'] } })
  expect(started.code, started.stderr).toBe(0)
  expect((await puzzlesOfCampaign(1, 2)).map(wasJudged)).toEqual([true, true])
  const config = campaignConfigSchema.parse({ rounds: 1, k_outer: 1, batches: false, backend: 'chaos-mesh' })
  await systems.command('shop', { do: 'start', campaign: 'direct', config })
  const [direct] = await puzzlesOfCampaign(2, 1)
  expect(direct.ending).toMatchObject({ failure: null, resources: [{ injected: true }] })
  expect(wasJudged(direct)).toBe(true)

  const doctor = await runStumper(['doctor', 'shop', '--backend', 'chaos-mesh'], { env: await podEnv('applier') })
  expect(doctor.stdout).toMatch(/^ok +Kubernetes rights/m)
  for (const { code, stderr, stdout } of await Promise.all(pods.map((pod) => pod.stop()))) {
    expect(code).toBe(0)
    expect(stdout + stderr).not.toMatch(/forbidden|may not|"level":"error"/i)
  }

  const claims = { group: '', version: 'v1', plural: 'persistentvolumeclaims', namespace: 'stumper' }
  const natsSet = await client.get(
    { group: 'apps', version: 'v1', plural: 'statefulsets', namespace: 'stumper' },
    'stumper-nats',
  )
  expect(natsSet?.spec).toMatchObject({ persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain' } })
  await helm('uninstall', 'stumper')
  expect((await client.list(claims)).map(({ metadata }) => [metadata.name, metadata.deletionTimestamp])).toEqual([
    ['stumper-console', undefined],
  ])
})
