import { z } from 'zod'
import { connectKubernetes, type Kubernetes } from './api/kubernetes.ts'
import type { KubeObject } from './api/objects.ts'
import { appLabelOf, type KubernetesSettings, kubernetesIsOn } from './settings.ts'

const words = z.array(z.string()).default([])
const containerSchema = z.object({
  name: z.string(),
  image: z.string().default(''),
  command: words,
  args: words,
  env: z.array(z.object({ name: z.string() })).default([]),
  ports: z.array(z.object({ containerPort: z.number(), name: z.string().default('') })).default([]),
  resources: z.object({ limits: z.record(z.string(), z.string()).default({}) }).prefault({}),
})
export type Container = z.infer<typeof containerSchema>

export const podSpecSchema = z.object({
  containers: z.array(containerSchema),
  volumes: z.array(z.object({ name: z.string(), hostPath: z.object({ path: z.string() }).optional() })).default([]),
})
export type PodSpec = z.infer<typeof podSpecSchema>

const templateSchema = z.object({
  template: z.object({
    metadata: z.object({ labels: z.record(z.string(), z.string()).default({}) }),
    spec: podSpecSchema,
  }),
})

export interface Controller {
  /** In lower case. */
  kind: string
  object: KubeObject
  podLabels: ReadonlyMap<string, string>
  pod: PodSpec
}

export const workloadKinds = ['deployment', 'statefulset', 'daemonset'] as const

/** Without a namespace, across the cluster. */
export async function listControllers(
  kubernetes: Kubernetes,
  { namespace, labelSelector }: { namespace?: string; labelSelector?: string },
  signal?: AbortSignal,
): Promise<Controller[]> {
  const found: Controller[] = []
  for (const kind of workloadKinds) {
    const at = { group: 'apps', version: 'v1', plural: `${kind}s`, namespace }
    for (const object of await kubernetes.list(at, { labelSelector, signal })) {
      const { metadata, spec } = templateSchema.parse(object.spec).template
      found.push({ kind, object, podLabels: new Map(Object.entries(metadata.labels)), pod: spec })
    }
  }
  return found
}

export interface Workload {
  app: string
  kind: string
  container: string
  /** Its HTTP port, as far as the names tell. */
  port?: number
  cpuLimitCores?: number
  jvm: boolean
}

const multiples = new Map([
  ['n', 1e-9],
  ['u', 1e-6],
  ['m', 1e-3],
  ['', 1],
  ['k', 1e3],
])

export function coresOf(quantity: string | undefined): number | undefined {
  const [, amount, suffix = ''] = /^([\d.]+(?:e[+-]?\d+)?)([numk]?)$/.exec(quantity ?? '') ?? []
  const cores = Number(amount) * (multiples.get(suffix) ?? Number.NaN)
  return cores > 0 ? Number(cores.toPrecision(9)) : undefined
}

const sidecar = /^(istio-proxy|linkerd-proxy|envoy|otc-container|daprd)$|sidecar|exporter$/

function runsJava({ image, command, args, env }: Container): boolean {
  const started = /\b(java|openjdk|jdk|jre|temurin|corretto|tomcat)\b|\.jar\b/.test(
    [image, ...command, ...args].join(' '),
  )
  return started || env.some(({ name }) => /^_?(JAVA|JDK|JVM|CATALINA|SPRING)_/.test(name))
}

export function workloadOf({ kind, podLabels, pod: { containers } }: Controller, appLabel: string): Workload[] {
  const app = podLabels.get(appLabel)
  const main =
    containers.find(({ name }) => name === app) ?? containers.find(({ name }) => !sidecar.test(name)) ?? containers[0]
  if (!app || !main) return []
  const port = main.ports.find(({ name }) => /^(http|web)/.test(name)) ?? main.ports[0]
  const cpuLimitCores = coresOf(main.resources.limits.cpu)
  return [{ app, kind, container: main.name, port: port?.containerPort, cpuLimitCores, jvm: runsJava(main) }]
}

/** A pool's namespaces hold copies of one system, so the first that has workloads speaks for all. */
export async function readWorkloads(
  kubernetes: Kubernetes,
  appLabel: string,
  namespaces: readonly string[],
  signal?: AbortSignal,
): Promise<Workload[]> {
  for (const namespace of namespaces) {
    const controllers = await listControllers(kubernetes, { namespace }, signal)
    const workloads = controllers.flatMap((controller) => workloadOf(controller, appLabel))
    if (workloads.length > 0) return workloads
  }
  return []
}

const addressesSchema = z.object({ podIPs: z.array(z.object({ ip: z.string() })).default([]) }).prefault({})

export async function readPodAddresses(
  kubernetes: Kubernetes,
  namespace: string,
  labelSelector: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const pods = await kubernetes.list({ group: '', version: 'v1', plural: 'pods', namespace }, { labelSelector, signal })
  return pods.flatMap(({ status }) => addressesSchema.parse(status).podIPs.map(({ ip }) => ip))
}

/** Cores by app. Empty when Kubernetes is off. */
export async function readCpuLimits(
  settings: KubernetesSettings,
  system: string,
  namespaces: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, number>> {
  if (!kubernetesIsOn(settings)) return new Map()
  const workloads = await readWorkloads(
    await connectKubernetes(settings),
    appLabelOf(settings, system),
    namespaces,
    signal,
  )
  return new Map(workloads.flatMap(({ app, cpuLimitCores }) => (cpuLimitCores ? [[app, cpuLimitCores]] : [])))
}
