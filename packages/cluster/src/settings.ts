import { setting, timeSettings } from '@stumper/runtime'
import { knownSystems, systemNameSchema } from '@stumper/shared'
import { z } from 'zod'
import { optIns } from './faults/fault.ts'

export const kubernetesSettings = z.object({
  ...timeSettings.shape,
  STUMPER_KUBECONFIG: setting
    .text()
    .optional()
    .describe(
      "Turns Kubernetes on: a kubeconfig's path, or `in-cluster` for the pod's service account. `KUBECONFIG` and `~/.kube/config` are never read.",
    ),
  STUMPER_KUBE_CONTEXT: setting.text().optional().describe('A context in that file, instead of its current one.'),
  STUMPER_APP_LABEL: setting
    .text()
    .optional()
    .describe("The pod label that holds a service's name. By default the known system's, otherwise `app`."),
})
export type KubernetesSettings = z.infer<typeof kubernetesSettings>

export function kubernetesIsOn(settings: KubernetesSettings): boolean {
  return settings.STUMPER_KUBECONFIG !== undefined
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

export const usualSockets = {
  containerd: '/run/containerd/containerd.sock',
  crio: '/var/run/crio/crio.sock',
  docker: '/var/run/docker.sock',
} as const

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
  STUMPER_LITMUS_ACCOUNT: setting.text().default('litmus-admin').describe("The service account of Litmus's pods."),
  STUMPER_RUNTIME_SOCKET: setting
    .text()
    .default(usualSockets.containerd)
    .describe(
      "The socket of the nodes' container runtime, for Litmus. A path with `crio` or `docker` in it names that runtime.",
    ),
})
export type ClusterSettings = z.infer<typeof clusterSettings>

/** The runtime is told by its socket's path, as in `/run/k3s/containerd/containerd.sock`. */
export function litmusRuntimeOf({ STUMPER_RUNTIME_SOCKET: socket }: ClusterSettings): {
  runtime: string
  socket: string
} {
  return { runtime: Object.keys(usualSockets).find((name) => socket.includes(name)) ?? 'containerd', socket }
}

export function allowedNamespaces(settings: ClusterSettings, system: string): string[] {
  const names = settings.STUMPER_ALLOWED_NAMESPACES.filter((entry) =>
    entry.system === undefined
      ? entry.name.startsWith(system) && /^(-?\d+)?$/.test(entry.name.slice(system.length))
      : entry.system === system,
  ).map((entry) => entry.name)
  return [...new Set(names)]
}
