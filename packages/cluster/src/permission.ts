import { type Environment, loadSettings } from '@stumper/runtime'
import { type BackendName, BadInput, type Leaf } from '@stumper/shared'
import { faultNamed, faultNameOf } from './faults/table.ts'
import { type Resource, renderResources, runNameOf } from './resources/render.ts'
import { allowedNamespaces, type ClusterSettings, clusterSettings, kubernetesIsOn } from './settings.ts'

/** What the settings lack before these leaves may be injected directly. Undefined when nothing is missing. */
export function setupProblem(
  settings: ClusterSettings,
  { system, leaves = [], namespace }: { system: string; leaves?: readonly Leaf[]; namespace?: string },
): string | undefined {
  if (!kubernetesIsOn(settings))
    return 'A direct backend needs Kubernetes. Set STUMPER_KUBECONFIG to a kubeconfig, or STUMPER_IN_CLUSTER in a pod.'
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
  backend: BackendName
  system: string
  leaves?: readonly Leaf[]
  env: Environment
}

export function requireDirectSetup({ backend, env, ...wanted }: Request): void {
  const problem = backend === 'aegis' ? undefined : setupProblem(loadSettings(clusterSettings, env), wanted)
  if (problem) throw new BadInput(problem)
}

/** The resources that a run would create, without contacting anything. aegis makes its own, so it has none. */
export function previewResources({ backend, system, leaves = [], env }: Request): Resource[] {
  if (backend === 'aegis') return []
  const settings = loadSettings(clusterSettings, env)
  const [namespace = system] = allowedNamespaces(settings, system)
  return renderResources(backend, leaves, { system, namespace, run: runNameOf(JSON.stringify(leaves)), settings })
}
