import { setting } from '@stumper/runtime'
import { knownSystems, systemNameSchema } from '@stumper/shared'
import { z } from 'zod'
import { optIns } from './faults/fault.ts'

export const kubernetesSettings = z.object({
  STUMPER_KUBECONFIG: setting
    .text()
    .optional()
    .describe('Path of a kubeconfig, which turns Kubernetes on. `KUBECONFIG` and `~/.kube/config` are never read.'),
  STUMPER_KUBE_CONTEXT: setting.text().optional().describe('A context in that file, instead of its current one.'),
  STUMPER_IN_CLUSTER: setting.flag().describe("Turns Kubernetes on, with the pod's own service account."),
  STUMPER_KUBE_TIMEOUT_S: setting.seconds(15).describe('The time limit of one request to Kubernetes.'),
  STUMPER_APP_LABEL: setting
    .text()
    .optional()
    .describe("The pod label that holds a service's name. By default the known system's, otherwise `app`."),
})
export type KubernetesSettings = z.infer<typeof kubernetesSettings>

export function kubernetesIsOn(settings: KubernetesSettings): boolean {
  return settings.STUMPER_KUBECONFIG !== undefined || settings.STUMPER_IN_CLUSTER
}

export function appLabelOf(settings: KubernetesSettings, system: string): string {
  return settings.STUMPER_APP_LABEL ?? knownSystems.get(system)?.appLabelKey ?? 'app'
}

const allowedNamespace = z
  .string()
  .transform((entry) => {
    const equals = entry.indexOf('=')
    return { system: equals < 0 ? undefined : entry.slice(0, equals).trim(), name: entry.slice(equals + 1).trim() }
  })
  .pipe(
    z.object({
      system: systemNameSchema.or(z.undefined()),
      name: z.string().regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'must be the exact name of a namespace'),
    }),
  )

/** What planner, applier, doctor and a dry run must agree on. */
export const clusterSettings = z.object({
  ...kubernetesSettings.shape,
  STUMPER_ALLOWED_NAMESPACES: setting
    .list()
    .pipe(z.array(allowedNamespace))
    .describe(
      'Where a direct backend may inject: `ts0,ts1,ob=staging`. A bare name belongs to the system it names without its number.',
    ),
  STUMPER_ALLOWED_FAULTS: setting
    .list()
    .pipe(z.array(z.enum(optIns)))
    .describe('Opt-ins for faults that reach beyond a pod: any of `node`, `host` and `kernel`.'),
  STUMPER_POINTS_DIR: setting
    .text()
    .optional()
    .describe('Point manifests for a direct backend. Without them, points are derived from workloads and traces.'),
  STUMPER_WINDOW_S: z.coerce
    .number()
    .min(1)
    .max(86_400)
    .default(60)
    .describe("The length of a direct backend's normal window, and of its fault window."),
  STUMPER_INJECT_DEADLINE_S: setting.seconds(120).describe('How long a chaos resource may take to go in.'),
  STUMPER_LITMUS_ACCOUNT: setting.text().default('litmus-admin').describe("The service account of Litmus's pods."),
  STUMPER_LITMUS_CPU: setting.text().default('250m').describe("CPU request and limit of Litmus's pods."),
  STUMPER_LITMUS_MEMORY: setting.text().default('256Mi').describe("Memory request and limit of Litmus's pods."),
  STUMPER_CONTAINER_RUNTIME: z
    .enum(['containerd', 'crio', 'docker'])
    .default('containerd')
    .describe("The nodes' container runtime, for Litmus."),
  STUMPER_RUNTIME_SOCKET: setting.text().optional().describe("That runtime's socket, where it is not the usual one."),
})
export type ClusterSettings = z.infer<typeof clusterSettings>

export const usualSockets = {
  containerd: '/run/containerd/containerd.sock',
  crio: '/var/run/crio/crio.sock',
  docker: '/var/run/docker.sock',
} as const

export function allowedNamespaces(settings: ClusterSettings, system: string): string[] {
  const names = settings.STUMPER_ALLOWED_NAMESPACES.filter((entry) =>
    entry.system === undefined
      ? entry.name.startsWith(system) && /^(-?\d+)?$/.test(entry.name.slice(system.length))
      : entry.system === system,
  ).map((entry) => entry.name)
  return [...new Set(names)]
}
