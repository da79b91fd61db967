import type { DirectBackendName } from '@stumper/cluster'
import {
  allowedNamespaces,
  type ClusterSettings,
  clusterSettings,
  faultNamed,
  faultNameOf,
  kubernetesIsOn,
  type Resource,
  renderResources,
  runNameOf,
} from '@stumper/cluster'
import { type Environment, loadSettings } from '@stumper/runtime'
import { BadInput, type Leaf } from '@stumper/shared'

/** What the settings lack before these leaves may be injected directly. Undefined when nothing is missing. */
export function setupProblem(
  settings: ClusterSettings,
  { system, leaves = [], namespace }: { system: string; leaves?: readonly Leaf[]; namespace?: string },
): string | undefined {
  if (!kubernetesIsOn(settings))
    return 'A direct backend needs Kubernetes. Set STUMPER_KUBECONFIG to a kubeconfig, or to in-cluster in a pod.'
  const allowed = allowedNamespaces(settings, system)
  if (allowed.length === 0)
    return `No namespace of ${system} is on the allow-list. Set STUMPER_ALLOWED_NAMESPACES, as in ${system}0 or ${system}=staging.`
  if (namespace !== undefined && !allowed.includes(namespace))
    return `STUMPER_ALLOWED_NAMESPACES does not allow ${namespace} for ${system}.`
  const guarded = leaves
    .map((leaf) => faultNamed(faultNameOf(leaf)))
    .find((fault) => fault?.optIn && !settings.STUMPER_ALLOWED_FAULTS.includes(fault.optIn))
  return (
    guarded && `${guarded.name} reaches beyond its pod. Add ${guarded.optIn} to STUMPER_ALLOWED_FAULTS to allow it.`
  )
}

interface Request {
  backend: DirectBackendName
  system: string
  leaves?: readonly Leaf[]
  env: Environment
}

export function requireDirectSetup({ env, ...wanted }: Omit<Request, 'backend'>): void {
  const problem = setupProblem(loadSettings(clusterSettings, env), wanted)
  if (problem) throw new BadInput(problem)
}

/** The resources that a run would create, without contacting anything. */
export function previewResources({ backend, system, leaves = [], env }: Request): Resource[] {
  const settings = loadSettings(clusterSettings, env)
  const [namespace = system] = allowedNamespaces(settings, system)
  return renderResources(backend, leaves, { system, namespace, run: runNameOf(JSON.stringify(leaves)), settings })
}
