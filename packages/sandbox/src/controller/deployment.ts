import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { collectionOf, type Kubernetes, optIns, recipeKinds, unlessRefused, usualSockets } from '@stumper/cluster'
import { groupBy } from '@stumper/shared'
import type { SystemModel } from '../simulator/index.ts'

function deploymentsOf({ services, appLabelKey }: SystemModel): object[] {
  return [...services.values()].map(({ app, container, cpuLimitCores, memoryLimitMib, jvm }) => {
    const labels = { [appLabelKey]: app }
    const main = {
      name: container,
      image: `sandbox.invalid/${jvm ? 'java' : 'service'}`,
      ports: [{ name: 'http', containerPort: 8080 }],
      resources: { limits: { cpu: String(cpuLimitCores), memory: `${memoryLimitMib}Mi` } },
    }
    const template = { metadata: { labels }, spec: { containers: [main] } }
    return { metadata: { name: app }, spec: { replicas: 0, selector: { matchLabels: labels }, template } }
  })
}

async function addNamespace(kubernetes: Kubernetes, name: string): Promise<void> {
  await unlessRefused(
    kubernetes.create({ group: '', version: 'v1', plural: 'namespaces' }, { metadata: { name } }),
    409,
  )
}

/** The parts of a sound Chaos Mesh release that doctor looks for. */
export async function deployChaosMesh(kubernetes: Kubernetes): Promise<void> {
  const namespace = 'chaos-mesh'
  await addNamespace(kubernetes, namespace)
  const volumes = [{ name: 'socket-path', hostPath: { path: usualSockets.containerd } }]
  const resources = { limits: { cpu: '500m', memory: '256Mi' } }
  const components = [
    { name: 'chaos-daemon', plural: 'daemonsets', args: ['--runtime', 'containerd'] },
    { name: 'chaos-dns-server', plural: 'deployments', args: [] },
  ]
  for (const { name, plural, args } of components) {
    const labels = { 'app.kubernetes.io/name': 'chaos-mesh', 'app.kubernetes.io/component': name }
    const pod = { containers: [{ name, image: 'sandbox.invalid/chaos', args, resources }], volumes }
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } }
    const at = { group: 'apps', version: 'v1', plural, namespace }
    await unlessRefused(kubernetes.create(at, { metadata: { name, labels }, spec }), 409)
  }
}

/** What a namespace with the system and Litmus's experiments in it looks like from the API server. */
export async function deploySystem(kubernetes: Kubernetes, model: SystemModel, namespace: string): Promise<void> {
  await addNamespace(kubernetes, namespace)
  const deployments = { group: 'apps', version: 'v1', plural: 'deployments', namespace }
  const experiments = collectionOf('ChaosExperiment', namespace)
  // A real system's traces name peers, such as addresses, that can be no Deployment's name.
  for (const deployment of deploymentsOf(model))
    await unlessRefused(kubernetes.create(deployments, deployment), 409, 422)
  for (const name of recipeKinds('litmus', optIns)) {
    const experiment = { apiVersion: 'litmuschaos.io/v1alpha1', kind: 'ChaosExperiment', metadata: { name } }
    await unlessRefused(kubernetes.create(experiments, experiment), 409)
  }
}

/** The system's catalog as point manifests, in `<folder>/<system>/`. JSON is YAML too. */
export async function writeManifests(folder: string, { system, points }: SystemModel): Promise<void> {
  const byOrigin = groupBy(points, ({ service, instance, chart_version }) => `${service}/${instance}/${chart_version}`)
  await mkdir(join(folder, system), { recursive: true })
  const documents = [...byOrigin.values()].map((group) => {
    const { service, instance, chart_version } = group[0]
    const spec = { points: group.map(({ capability, target }) => ({ capability, target })) }
    return `---\n${JSON.stringify({ metadata: { system, service, instance, chart_version }, spec })}\n`
  })
  await writeFile(join(folder, system, 'points.yaml'), documents.join(''))
}
