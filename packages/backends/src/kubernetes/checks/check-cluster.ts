import {
  allowedNamespaces,
  appLabelOf,
  type ClusterSettings,
  clusterSettings,
  collectionOf,
  connectKubernetes,
  type DirectBackendName,
  isDirectBackend,
  isRefusal,
  type Kubernetes,
  kubernetesIsOn,
  liftQuarantine,
  listControllers,
  NamespaceLease,
  readWorkloads,
  recipeKinds,
  unlessRefused,
} from '@stumper/cluster'
import { type Environment, loadSettings } from '@stumper/runtime'
import { groupBy, messageOf } from '@stumper/shared'
import { z } from 'zod'
import { type CheckFinding, type CheckResult, fail, ok, skipped, warn } from '../../checkup.ts'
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

/** One result for all namespaces. Those with the same problem are named together. */
async function inEachNamespace(
  { namespaces }: Subject,
  fine: string,
  complain: (detail: string) => CheckResult,
  problemIn: (namespace: string) => Promise<string | undefined>,
): Promise<CheckResult> {
  if (namespaces.length === 0) return skipped('No namespace is known to check.')
  const problems = new Map<string, string | undefined>()
  for (const namespace of namespaces) problems.set(namespace, await problemIn(namespace))
  const sentences = [...groupBy(namespaces, (namespace) => problems.get(namespace))].flatMap(([problem, where]) =>
    problem ? `In ${where.join(', ')}: ${problem}.` : [],
  )
  return sentences.length > 0 ? complain(sentences.join(' ')) : ok(`${fine} in ${namespaces.join(', ')}.`)
}

function rights(subject: Subject): Promise<CheckResult> {
  const { kubernetes, backend, settings, signal } = subject
  const needed = neededRights(backend, settings.STUMPER_ALLOWED_FAULTS)
  const fix = 'Grant them in a Role of that namespace. docs/backends.md lists the rules, and the Helm chart has them.'
  // On aegis a puzzle runs without them, and only its real target and CPU limits stay unknown.
  const complain = (detail: string): CheckResult => (backend === 'aegis' ? warn : fail)(detail, fix)
  return inEachNamespace(subject, 'We have every right that we need', complain, async (namespace) => {
    const missing = await missingRights(kubernetes, namespace, needed, signal)
    return missing.length > 0 ? `we may not ${missing.join(', ')}` : undefined
  })
}

function workloads(subject: Subject): Promise<CheckResult> {
  const { kubernetes, settings, system, signal } = subject
  const label = appLabelOf(settings, system)
  const complain = (detail: string): CheckResult =>
    fail(detail, 'Deploy the system there, or set STUMPER_APP_LABEL to the pod label that names a service.')
  return inEachNamespace(subject, 'There are workloads', complain, async (namespace) => {
    const found = await readWorkloads(kubernetes, label, [namespace], signal)
    return found.length > 0 ? undefined : `no workload's pods have the label ${label}`
  })
}

function quarantine(subject: Subject): Promise<CheckResult> {
  const fix = `Make sure that the fault is gone and restart the workloads. Then run: ${liftQuarantine('<namespace>')}`
  const reasonIn = async (namespace: string): Promise<string | undefined> =>
    (await new NamespaceLease(subject.kubernetes, namespace).read(subject.signal))?.quarantine
  return inEachNamespace(subject, 'There is none', (detail) => warn(detail, fix), reasonIn)
}

function litmusExperiments(subject: Subject): Promise<CheckResult> {
  const { kubernetes, settings, signal } = subject
  const complain = (detail: string): CheckResult =>
    warn(detail, "Install Litmus's kubernetes-chaos chart in that namespace.")
  return inEachNamespace(subject, 'All are installed', complain, async (namespace) => {
    const missing: string[] = []
    for (const name of recipeKinds('litmus', settings.STUMPER_ALLOWED_FAULTS))
      if (!(await kubernetes.get(collectionOf('ChaosExperiment', namespace), name, { signal }))) missing.push(name)
    return missing.length > 0 ? `there is no ChaosExperiment ${missing.join(', ')}` : undefined
  })
}

const charts = { 'chaos-mesh': 'Chaos Mesh', litmus: 'litmus-core' }

async function definitions({ kubernetes, settings, signal }: Subject, engine: DirectBackendName): Promise<CheckResult> {
  const missing = await missingKinds(kubernetes, engine, settings.STUMPER_ALLOWED_FAULTS, signal)
  if (missing.length === 0) return ok(`${kubernetes.server} serves those of ${engine}.`)
  const fix = `Install the ${charts[engine]} chart, or point STUMPER_KUBE_CONTEXT at the right cluster.`
  return fail(`${kubernetes.server} does not serve ${missing.join(', ')}.`, fix)
}

const nodeSchema = z.object({ nodeInfo: z.object({ containerRuntimeVersion: z.string() }) })

async function installTraps({ kubernetes, settings, backend, signal }: Subject): Promise<CheckFinding[]> {
  const nodes = await unlessRefused(kubernetes.list({ group: '', version: 'v1', plural: 'nodes' }, { signal }), 403)
  const nodeRuntimes = nodes?.flatMap(
    ({ status }) => nodeSchema.safeParse(status).data?.nodeInfo.containerRuntimeVersion || [],
  )
  if (backend === 'litmus') return [{ check: 'Litmus runtime', ...litmusRuntime(settings, nodeRuntimes) }]
  const components = await listControllers(kubernetes, { labelSelector: 'app.kubernetes.io/name=chaos-mesh' }, signal)
  return chaosMeshTraps({ components, nodeRuntimes, kernelFaults: settings.STUMPER_ALLOWED_FAULTS.includes('kernel') })
}

async function unlessForbidden(check: string, work: Promise<CheckResult | CheckFinding[]>): Promise<CheckFinding[]> {
  try {
    return [await work].flat().map((result) => ({ check, ...result }))
  } catch (error) {
    if (!isRefusal(error, 403, 404)) throw error
    const mend = error.status === 403 ? 'To check this, run doctor once with a kubeconfig that may read it.' : undefined
    return [{ check, status: 'skipped', detail: error.message, mend }]
  }
}

async function findingsOf(subject: Subject): Promise<CheckFinding[]> {
  const { backend } = subject
  const direct = isDirectBackend(backend)
  return [
    { check: 'Chaos CRDs', ...(await definitions(subject, direct ? backend : 'chaos-mesh')) },
    { check: 'Kubernetes rights', ...(await rights(subject)) },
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
export async function checkCluster({
  backend,
  system,
  env,
  namespaces = [],
  signal,
}: Request): Promise<CheckFinding[]> {
  const check = 'Kubernetes'
  try {
    const settings = loadSettings(clusterSettings, env)

    const direct = isDirectBackend(backend)
    if (!direct && !kubernetesIsOn(settings)) {
      const detail = "It is off, so the status and real target of aegis's chaos resources are not recorded."
      return [{ check, status: 'skipped', detail, mend: 'Set STUMPER_KUBECONFIG to turn it on.' }]
    }
    const problem = direct && setupProblem(settings, { system })
    if (problem) return [{ check, ...fail(`Nothing can be injected through ${backend}.`, problem) }]
    const pool = direct ? allowedNamespaces(settings, system) : namespaces
    const kubernetes = await connectKubernetes(settings)
    return await findingsOf({ kubernetes, settings, backend, system, namespaces: pool, signal })
  } catch (error) {
    const mend = 'Check the settings, and that kubectl reaches the cluster with the same kubeconfig and context.'
    return [{ check, status: 'fail', detail: messageOf(error), mend }]
  }
}
