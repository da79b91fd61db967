import type { DirectBackendName } from '@stumper/cluster'
import {
  allowedNamespaces,
  appLabelOf,
  type ClusterSettings,
  clusterSettings,
  collectionOf,
  connectKubernetes,
  faults,
  isRefusal,
  type Kubernetes,
  kubernetesIsOn,
  liftQuarantine,
  listControllers,
  NamespaceLease,
  readWorkloads,
  recipeOf,
  unlessRefused,
} from '@stumper/cluster'
import { type Environment, loadSettings } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import { z } from 'zod'
import type { Finding } from '../../checkup.ts'
import { setupProblem } from '../permission.ts'
import { missingKinds } from './definitions.ts'
import { chaosMeshTraps, litmusRuntime } from './install-traps.ts'
import { type ClusterBackend, missingRights, neededRights } from './rights.ts'

interface Subject {
  kubernetes: Kubernetes
  settings: ClusterSettings
  backend: ClusterBackend
  system: string
  namespaces: readonly string[]
  signal?: AbortSignal
}

type Complaint = Omit<Finding, 'check' | 'detail'> & { fine: string }

/** One finding for all namespaces. Those with the same fault are named together. */
async function inEachNamespace(
  check: string,
  { namespaces }: Subject,
  { fine, ...complaint }: Complaint,
  problemIn: (namespace: string) => Promise<string | undefined>,
): Promise<Finding> {
  const byProblem = new Map<string, string[]>()
  for (const namespace of namespaces) {
    const problem = await problemIn(namespace)
    if (problem) byProblem.set(problem, [...(byProblem.get(problem) ?? []), namespace])
  }
  const detail = [...byProblem].map(([problem, where]) => `In ${where.join(', ')}: ${problem}.`).join(' ')
  if (namespaces.length === 0) return { check, status: 'skipped', detail: 'No namespace is known to check.' }
  return detail
    ? { check, detail, ...complaint }
    : { check, status: 'ok', detail: `${fine} in ${namespaces.join(', ')}.` }
}

function rights(subject: Subject): Promise<Finding> {
  const { kubernetes, backend, settings, signal } = subject
  const complaint: Complaint = {
    fine: 'We have every right that we need',
    // On aegis a puzzle runs without them, and only its real target and CPU limits stay unknown.
    status: backend === 'aegis' ? 'warn' : 'fail',
    mend: 'Grant them in a Role of that namespace. docs/backends.md lists the rules, and the Helm chart has them.',
  }
  return inEachNamespace('Kubernetes rights', subject, complaint, async (namespace) => {
    const missing = await missingRights(
      kubernetes,
      namespace,
      neededRights(backend, settings.STUMPER_ALLOWED_FAULTS),
      signal,
    )
    return missing.length > 0 ? `we may not ${missing.join(', ')}` : undefined
  })
}

function workloads(subject: Subject): Promise<Finding> {
  const { kubernetes, settings, system, signal } = subject
  const label = appLabelOf(settings, system)
  const mend = 'Deploy the system there, or set STUMPER_APP_LABEL to the pod label that names a service.'
  return inEachNamespace(
    'Workloads',
    subject,
    { fine: 'There are workloads', status: 'fail', mend },
    async (namespace) =>
      (await readWorkloads(kubernetes, label, [namespace], signal)).length > 0
        ? undefined
        : `no workload's pods have the label ${label}`,
  )
}

function quarantine(subject: Subject): Promise<Finding> {
  const mend = `Make sure that the fault is gone and restart the workloads. Then run: ${liftQuarantine('<namespace>')}`
  return inEachNamespace(
    'Quarantine',
    subject,
    { fine: 'There is none', status: 'warn', mend },
    async (namespace) => (await new NamespaceLease(subject.kubernetes, namespace).read(subject.signal))?.quarantine,
  )
}

function litmusExperiments(subject: Subject): Promise<Finding> {
  const { kubernetes, settings, signal } = subject
  const usable = faults.filter(({ optIn }) => !optIn || settings.STUMPER_ALLOWED_FAULTS.includes(optIn))
  const names = new Set(usable.flatMap((fault) => recipeOf(fault, 'litmus')?.kind ?? []))
  const mend = "Install Litmus's kubernetes-chaos chart in that namespace."
  return inEachNamespace(
    'Litmus experiments',
    subject,
    { fine: 'All are installed', status: 'warn', mend },
    async (namespace) => {
      const missing: string[] = []
      for (const name of names)
        if (!(await kubernetes.get(collectionOf('ChaosExperiment', namespace), name, { signal }))) missing.push(name)
      return missing.length > 0 ? `there is no ChaosExperiment ${missing.join(', ')}` : undefined
    },
  )
}

async function definitions({ kubernetes, settings, signal }: Subject, engine: DirectBackendName): Promise<Finding> {
  const check = 'Chaos CRDs'
  const missing = await missingKinds(kubernetes, engine, settings.STUMPER_ALLOWED_FAULTS, signal)
  if (missing.length === 0) return { check, status: 'ok', detail: `${kubernetes.server} serves those of ${engine}.` }
  const mend = `Install ${engine === 'litmus' ? 'the litmus-core chart' : 'the Chaos Mesh chart'}, or point STUMPER_KUBE_CONTEXT at the right cluster.`
  return { check, status: 'fail', detail: `${kubernetes.server} does not serve ${missing.join(', ')}.`, mend }
}

const nodeSchema = z.object({ nodeInfo: z.object({ containerRuntimeVersion: z.string() }) })

async function installTraps({ kubernetes, settings, backend, signal }: Subject): Promise<Finding[]> {
  const nodes = await unlessRefused(kubernetes.list({ group: '', version: 'v1', plural: 'nodes' }, { signal }), 403)
  const nodeRuntimes = nodes?.flatMap(
    ({ status }) => nodeSchema.safeParse(status).data?.nodeInfo.containerRuntimeVersion || [],
  )
  if (backend === 'litmus') return [litmusRuntime(settings, nodeRuntimes)]
  const components = await listControllers(kubernetes, { labelSelector: 'app.kubernetes.io/name=chaos-mesh' }, signal)
  return chaosMeshTraps({ components, nodeRuntimes, kernelFaults: settings.STUMPER_ALLOWED_FAULTS.includes('kernel') })
}

async function unlessForbidden(check: string, work: Promise<Finding | Finding[]>): Promise<Finding[]> {
  try {
    return [await work].flat()
  } catch (error) {
    if (!isRefusal(error, 403, 404)) throw error
    const mend = error.status === 403 ? 'To check this, run doctor once with a kubeconfig that may read it.' : undefined
    return [{ check, status: 'skipped', detail: error.message, mend }]
  }
}

async function findingsOf(subject: Subject): Promise<Finding[]> {
  const { backend } = subject
  const direct = backend !== 'aegis'
  return [
    await definitions(subject, direct ? backend : 'chaos-mesh'),
    await rights(subject),
    ...(direct ? await unlessForbidden('Workloads', workloads(subject)) : []),
    ...(direct ? await unlessForbidden('Quarantine', quarantine(subject)) : []),
    ...(backend === 'litmus' ? await unlessForbidden('Litmus experiments', litmusExperiments(subject)) : []),
    ...(await unlessForbidden('Chaos engine install', installTraps(subject))),
  ]
}

interface Request {
  backend: ClusterBackend
  system: string
  env: Environment
  /** aegis's pool. A direct backend has its allow-list. */
  namespaces?: readonly string[]
  signal?: AbortSignal
}

/** Our rights and the engine's install. It changes nothing, and what stops it becomes a finding. */
export async function checkCluster({ backend, system, env, namespaces = [], signal }: Request): Promise<Finding[]> {
  const check = 'Kubernetes'
  try {
    const settings = loadSettings(clusterSettings, env)
    if (backend === 'aegis' && !kubernetesIsOn(settings)) {
      const detail = "It is off, so the status and real target of aegis's chaos resources are not recorded."
      return [{ check, status: 'skipped', detail, mend: 'Set STUMPER_KUBECONFIG to turn it on.' }]
    }
    const mend = backend === 'aegis' ? undefined : setupProblem(settings, { system })
    if (mend) return [{ check, status: 'fail', detail: `Nothing can be injected through ${backend}.`, mend }]
    const pool = backend === 'aegis' ? namespaces : allowedNamespaces(settings, system)
    return await findingsOf({
      kubernetes: await connectKubernetes(settings),
      settings,
      backend,
      system,
      namespaces: pool,
      signal,
    })
  } catch (error) {
    const mend = 'Check the settings, and that kubectl reaches the cluster with the same kubeconfig and context.'
    return [{ check, status: 'fail', detail: messageOf(error), mend }]
  }
}
