import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { collectionOf, faults, type Kubernetes, recipeOf, unlessRefused, usualSockets } from '@stumper/cluster'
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

function litmusExperiments(): object[] {
  const names = new Set(faults.flatMap((fault) => recipeOf(fault, 'litmus')?.kind ?? []))
  return [...names].map((name) => ({
    apiVersion: 'litmuschaos.io/v1alpha1',
    kind: 'ChaosExperiment',
    metadata: { name },
  }))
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
  for (const experiment of litmusExperiments()) await unlessRefused(kubernetes.create(experiments, experiment), 409)
}

/** The system's catalog as point manifests, in `<folder>/<system>/`. JSON is YAML too. */
export async function writeManifests(folder: string, { system, points }: SystemModel): Promise<void> {
  const byOrigin = new Map<string, { metadata: object; spec: { points: object[] } }>()
  for (const { capability, target, ...origin } of points) {
    const key = JSON.stringify(origin)
    const manifest = byOrigin.get(key) ?? { metadata: { system, ...origin }, spec: { points: [] } }
    manifest.spec.points.push({ capability, target })
    byOrigin.set(key, manifest)
  }
  await mkdir(join(folder, system), { recursive: true })
  const documents = [...byOrigin.values()].map((manifest) => `---\n${JSON.stringify(manifest)}\n`)
  await writeFile(join(folder, system, 'points.yaml'), documents.join(''))
}
