import { createHash } from 'node:crypto'
import { waitMs } from '@stumper/runtime'
import { BadInput, type Leaf } from '@stumper/shared'
import { podSelector } from '../faults/chaos-mesh-recipes.ts'
import type { DirectBackendName, Fault, FaultIdentity } from '../faults/fault.ts'
import type { Recipe, RecipeSite } from '../faults/recipe.ts'
import { engineSupport, faultNamed, faultNameOf, recipeOf, recipeParameters } from '../faults/table.ts'
import { faultOfLeaf, readFault } from '../faults/written-fault.ts'
import { appLabelOf, type ClusterSettings, litmusRuntimeOf } from '../settings.ts'
import type { Workload } from '../workloads.ts'
import { apiGroups, managedByLabel, runLabel } from './kinds.ts'

export interface Resource {
  apiVersion: string
  kind: string
  metadata: { name: string; namespace: string; labels: Record<string, string> }
  spec: Record<string, unknown>
}

export interface Placement {
  system: string
  namespace: string
  /** From `runNameOf`. */
  run: string
  settings: ClusterSettings
  /** What runs in the namespace. A preview goes without. */
  workloads?: readonly Workload[]
  /** By app. Litmus's partition is a NetworkPolicy, and most network plugins apply one only to pods' own addresses. */
  podAddresses?: ReadonlyMap<string, readonly string[]>
}

/** Says nothing of the fault, since an RCA agent may see it in an event or in the name of a pod. */
export function runNameOf(label: string): string {
  return `st-${createHash('sha256').update(label).digest('hex').slice(0, 12)}`
}

type Entries = [path: string, value: unknown][]

/** Left to themselves the engines take a pod's first container, which may be a sidecar. A kill must name one. */
function usualContainer(fault: Fault, app: string, workload: Workload | undefined): string | undefined {
  return workload?.container ?? (fault.name === 'ContainerKill' ? app : undefined)
}

function entriesOf(
  fault: Fault,
  recipe: Recipe,
  values: Partial<Leaf['params']>,
  backend: DirectBackendName,
  site: RecipeSite,
): Entries {
  const parameters = recipeParameters(fault, backend)
  const given = new Map(Object.entries(values))
  const fields = Object.entries(recipe.fields).flatMap(([path, field]): Entries => {
    const value = given.get(field.name) ?? parameters[field.name]?.fallback
    return value === undefined || typeof value === 'boolean' ? [] : [[path, field.write(value, site)]]
  })
  return [...Object.entries(recipe.fixed), ...fields].filter(([, value]) => value !== undefined)
}

function nested(entries: Entries): Record<string, unknown> {
  const blocks = new Map<string, Entries>()
  const object: Record<string, unknown> = {}
  for (const [path, value] of entries) {
    const [key = '', ...rest] = path.split('.')
    if (rest.length === 0) object[key] = value
    else blocks.set(key, [...(blocks.get(key) ?? []), [rest.join('.'), value]])
  }
  for (const [key, inner] of blocks) object[key] = nested(inner)
  return object
}

interface Parts {
  name: string
  recipe: Recipe
  entries: Entries
  site: RecipeSite
  placement: Placement
  workload: Workload | undefined
  peerAddresses: readonly string[] | undefined
}

/**
 * We end the fault by deleting it, so the duration only counts if we are gone. It runs from the resource's creation,
 * and must outlast the slowest injection that is still accepted.
 */
function chaosMeshBody({ name, recipe, entries, site, placement }: Parts): Pick<Resource, 'kind' | 'spec'> {
  const { settings } = placement
  const spec = {
    mode: String(recipe.fixed.action).endsWith('-kill') ? 'one' : 'all',
    selector: podSelector(site),
    duration: `${Math.ceil(settings.STUMPER_WINDOW_S + waitMs(settings, 'injectDeadline') / 1000)}s`,
    ...(recipe.kind === 'JVMChaos' ? { name } : {}),
    ...nested(entries),
  }
  return { kind: recipe.kind, spec }
}

/** A helper pod inherits the experiment's resources. Where the stress runs inside it, a limit would cap the fault. */
const stressesFromHelper = /^node-(cpu-hog|memory-hog|io-stress)$/

/** A stop deletes Litmus's pods, and by default gives the helper no time to take its fault out. */
const revertS = 30

function litmusBody({
  recipe,
  entries,
  site,
  placement,
  workload,
  peerAddresses,
}: Parts): Pick<Resource, 'kind' | 'spec'> {
  const { settings } = placement
  const amounts = { cpu: '250m', memory: '256Mi' }
  const { runtime, socket } = litmusRuntimeOf(settings)
  const bounded = (): object => ({ requests: { ...amounts }, limits: { ...amounts } })
  const resources = stressesFromHelper.test(recipe.kind) ? { requests: { ...amounts } } : bounded()
  // Litmus counts from the injection, which we see a little later.
  const duration = Math.ceil(settings.STUMPER_WINDOW_S * 1.1)
  const variables: Entries = [
    ['TOTAL_CHAOS_DURATION', duration],
    // A kill is repeated at this interval, and we want one.
    ...(['pod-delete', 'container-kill'].includes(recipe.kind) ? Object.entries({ CHAOS_INTERVAL: duration }) : []),
    // In series each pod would have the fault for a whole duration in turn. pod-fio-stress has no default at all.
    ['SEQUENCE', 'parallel'],
    ['CONTAINER_RUNTIME', runtime],
    ['SOCKET_PATH', socket],
    ['TERMINATION_GRACE_PERIOD_SECONDS', revertS],
    ...(recipe.kind === 'pod-network-partition' && peerAddresses?.length
      ? Object.entries({ DESTINATION_IPS: peerAddresses })
      : []),
    ...entries,
  ]
  const env = variables.map(([name, value]) => ({ name, value: String(value) }))
  const spec = {
    engineState: 'active',
    chaosServiceAccount: settings.STUMPER_LITMUS_ACCOUNT,
    terminationGracePeriodSeconds: revertS,
    jobCleanUpPolicy: 'delete',
    appinfo: {
      appns: site.namespace,
      applabel: `${site.appLabel}=${site.app}`,
      appkind: workload?.kind ?? 'deployment',
    },
    components: { runner: { resources: bounded() } },
    experiments: [{ name: recipe.kind, spec: { components: { env, resources } } }],
  }
  return { kind: 'ChaosEngine', spec }
}

const engines = {
  'chaos-mesh': { body: chaosMeshBody, support: (fault: FaultIdentity) => engineSupport(fault, 'chaos-mesh') },
  litmus: { body: litmusBody, support: (fault: FaultIdentity) => engineSupport(fault, 'litmus') },
}

/** One resource for each leaf, in order. Throws BadInput for a leaf that the backend cannot express. */
export function renderResources(backend: DirectBackendName, leaves: readonly Leaf[], placement: Placement): Resource[] {
  const { system, namespace, run, settings } = placement
  return leaves.map((leaf, index) => {
    const read = readFault(faultOfLeaf(leaf), backend, engines)
    if ('problems' in read) throw new BadInput(`${read.problems.map(({ message }) => message).join('; ')}.`)
    const fault = faultNamed(faultNameOf(leaf))
    const recipe = fault && recipeOf(fault, backend)
    if (!recipe) throw new Error(`${faultNameOf(leaf)} has no recipe for ${backend}.`)
    const name = `${run}-${index}`
    const site = { namespace, appLabel: appLabelOf(settings, system), app: leaf.app }
    const workload = placement.workloads?.find(({ app }) => app === leaf.app)
    const values = { container: usualContainer(fault, leaf.app, workload), ...faultOfLeaf(read.leaf).params }
    const entries = entriesOf(fault, recipe, values, backend, site)
    const peerAddresses = placement.podAddresses?.get(leaf.target.target_service ?? '')
    const { kind, spec } = engines[backend].body({ name, recipe, entries, site, placement, workload, peerAddresses })
    const metadata = { name, namespace, labels: { [managedByLabel]: 'stumper', [runLabel]: run } }
    return { apiVersion: `${apiGroups[backend]}/v1alpha1`, kind, metadata, spec }
  })
}
