import {
  capWindow,
  chaosTypes,
  describeLeaf,
  familyOf,
  isLoadGenerator,
  type Leaf,
  type Point,
  parameterProblems,
  pointKey,
  refusedSpecFields,
  serviceKey,
  type TargetShape,
} from '@stumper/shared'
import { interactionOf } from '../picking/batches.ts'
import { type CatalogEntry, entriesLike, needsTraffic } from '../system/catalog.ts'
import { type Exposure, exposureOf } from '../system/exposure.ts'
import { cpuBudgetOf, knownEntranceOf, type TrapContext } from '../system/system-facts.ts'
import { serviceOf } from '../system/traffic.ts'
import { puzzleKey } from './fingerprint.ts'

/** A point with what is known of it, looked up once for all the rules. */
export interface Site {
  point: Point
  entry: CatalogEntry | undefined
  exposure: Exposure | undefined
}

/** True when a rule is broken, or text that gives the particulars. */
export type Violation = boolean | string | undefined
export type Spec = Readonly<Record<string, unknown>>

export interface Trap {
  name: string
  reason: string
  aegisOnly?: true
  /** It binds a puzzle that joins a campaign's round, and no experiment. */
  inRound?: true
  /** It is shown and weighed, and refuses nothing. */
  caution?: true
  onPoint?(site: Site, context: TrapContext): Violation
  onLeaf?(leaf: Leaf, context: TrapContext): Violation
  onPuzzle?(leaves: readonly Leaf[], context: TrapContext): Violation
  onSpec?(spec: Spec): Violation
}

const mostLeaves = 5

const shapeOf = (point: Point): TargetShape => chaosTypes[point.chaos_type].shape
const present = (spec: Spec, fields: readonly string[]): string => fields.filter((field) => field in spec).join(', ')

function coldAt(...shapes: TargetShape[]): Trap['onPoint'] {
  return ({ point, exposure }) => exposure?.sighting === 'cold' && shapes.includes(shapeOf(point))
}

function servesNoHttp({ point }: Site, { traffic }: TrapContext): boolean {
  const served = shapeOf(point) === 'http' && traffic && serviceOf(traffic, point.app)?.flows
  if (!served) return false
  const protocols = served.filter((flow) => flow.role === 'inbound').map((flow) => flow.protocol)
  return protocols.includes('rpc') && !protocols.includes('http')
}

function underCpuLimit(leaf: Leaf, context: TrapContext): Violation {
  const budget = leaf.chaos_type === 'CPUStress' && !leaf.variant && cpuBudgetOf(context, leaf.app)
  if (!budget) return false
  const cores = (Number(leaf.params.cpu_worker ?? 1) * Number(leaf.params.cpu_load)) / 100
  return (
    cores + budget.usedCores <= budget.limitCores && `${cores} cores of stress, and a limit of ${budget.limitCores}`
  )
}

function shadowed({ point, entry }: Site, { catalog, exactPoints }: TrapContext): Violation {
  if (!catalog || !entry || entry.reachable || exactPoints) return false
  const instead = entriesLike(catalog, point).find((other) => other.reachable)
  return instead ? `it would inject ${describeLeaf(instead.point)}` : 'it can reach no point of this type there'
}

/** With guided specs, `refused-type` and `direct-only` say this. */
function unsupported({ variant, chaos_type }: Leaf, { limits }: TrapContext): Violation {
  const refusal = !limits?.guidedSpecs && limits?.refused?.get(variant ?? chaos_type)
  return refusal && `${refusal.reason}. Nearest: ${refusal.nearest}`
}

function apart(leaves: readonly Leaf[], { traffic }: TrapContext): boolean {
  if (!traffic || leaves.length < 2) return false
  return !interactionOf(leaves.map((leaf) => ({ leaf, exposure: exposureOf(traffic, leaf) })))
}

export const traps: readonly Trap[] = [
  {
    name: 'refused-type',
    reason: 'aegis answers 400 to every submit of this type, as no spec field feeds a parameter that it requires',
    aegisOnly: true,
    onPoint: ({ point }) => chaosTypes[point.chaos_type].refusal !== undefined,
  },
  {
    name: 'direct-only',
    reason: 'only the chaos-mesh and litmus backends have this fault',
    aegisOnly: true,
    onLeaf: (leaf) => leaf.variant,
  },
  {
    name: 'memory-stress',
    reason: 'memory stress does nothing under the limit and only kills the pod above it; use CPUStress',
    aegisOnly: true,
    onPoint: ({ point }) => point.chaos_type === 'MemoryStress' || point.chaos_type === 'JVMMemoryStress',
  },
  {
    name: 'parameters',
    reason: 'aegis takes parameters as whole numbers within a range, without units',
    aegisOnly: true,
    onLeaf: (leaf) => !leaf.variant && parameterProblems(leaf).join('; '),
  },
  {
    name: 'refused-field',
    reason: 'aegis answers 400 whenever this field is sent',
    aegisOnly: true,
    onSpec: (spec) => present(spec, refusedSpecFields),
  },
  {
    name: 'pinned-windows',
    reason: 'aegis fixes the length of both windows and overwrites what a spec says',
    aegisOnly: true,
    onSpec: (spec) => present(spec, ['duration', 'interval', 'pre_duration']),
  },
  {
    name: 'inbound-only',
    reason: "submit cannot set a direction, and HTTP chaos sees only a pod's inbound requests; target the callee",
    aegisOnly: true,
    onSpec: (spec) => spec.direction !== undefined && spec.direction !== 'to',
  },
  {
    name: 'mysql-connector',
    reason: 'submit cannot set the connector version: table faults always assume version 9',
    aegisOnly: true,
    onSpec: (spec) => spec.mysql_connector !== undefined && `${spec.mysql_connector}` !== '9',
  },
  {
    name: 'system-type',
    reason: "system and system_type must both be the system's bare name",
    aegisOnly: true,
    onSpec: ({ system, system_type }) => system !== undefined && system_type !== undefined && system !== system_type,
  },
  { name: 'unsupported-fault', reason: 'the backend cannot inject this fault', onLeaf: unsupported },
  {
    name: 'entrance-pod',
    reason: 'taking down the entrance is a free win for the opponent, and leaves the window empty',
    onPoint: ({ point }, context) =>
      familyOf(point) === 'pod' && serviceKey(point.app) === serviceKey(knownEntranceOf(context) ?? ''),
  },
  {
    name: 'load-generator',
    reason: 'the load generator stands for the users, and is no part of the system',
    onPoint: ({ point }) => isLoadGenerator(point.app),
  },
  {
    name: 'uncataloged-name',
    reason: 'a DNS fault needs a name exactly as the catalog lists it for this app',
    onPoint: ({ point, entry }, { catalog }) => catalog && !entry && shapeOf(point) === 'dns',
  },
  {
    name: 'not-in-catalog',
    reason: "the system's catalog has no such point",
    onPoint: ({ point, entry }, { catalog }) => catalog && !entry && shapeOf(point) !== 'dns',
  },
  {
    name: 'shadowed-point',
    reason: "aegis injects a service's first catalog row of a type, whatever the spec names",
    aegisOnly: true,
    onPoint: shadowed,
  },
  {
    name: 'no-shell',
    reason: 'JVM chaos needs /bin/sh in the image, and it has failed to install in this app each time',
    onPoint: ({ point }, { shellless }) => shellless?.has(point.app) && familyOf(point) === 'jvm',
  },
  { name: 'not-http-server', reason: 'a gRPC or Thrift server ignores HTTP chaos', onPoint: servesNoHttp },
  { name: 'unobserved-pair', reason: 'recent traffic has no call on this pair', onPoint: coldAt('net', 'dns') },
  { name: 'cold-table', reason: 'recent traffic never runs this operation on this table', onPoint: coldAt('db') },
  { name: 'unused-route', reason: 'recent traffic never asks for this route', onPoint: coldAt('http') },
  { name: 'uncalled-method', reason: 'recent traffic never calls this method', onPoint: coldAt('method', 'mutator') },
  { name: 'idle-service', reason: 'recent traffic never reaches this service', onPoint: coldAt('app', 'container') },
  {
    name: 'under-cpu-limit',
    reason: 'CPU stress slows a service only when it takes the pod past its limit',
    onLeaf: underCpuLimit,
  },
  {
    name: 'avoided',
    reason: 'memory.md says to avoid it',
    onPoint: ({ point }, { steering }) => steering?.avoid.find((line) => line.matches(point))?.text,
  },
  {
    name: 'one-leaf-per-app',
    reason: 'aegis drops a batch that has two leaves on one app',
    aegisOnly: true,
    onPuzzle: (leaves) => leaves.find(({ app }, index) => leaves.findIndex((leaf) => leaf.app === app) < index)?.app,
  },
  {
    name: 'leaf-count',
    reason: `a puzzle has 1 to ${mostLeaves} leaves`,
    inRound: true,
    onPuzzle: (leaves) => leaves.length === 0 || leaves.length > mostLeaves,
  },
  {
    name: 'batches-off',
    reason: 'this campaign poses single leaves only',
    inRound: true,
    onPuzzle: (leaves, { round }) => round?.batches === false && leaves.length > 1,
  },
  {
    name: 'cold-pool',
    reason: 'no traffic has been seen yet, and a pair, a table or the meeting point of a batch must be seen first',
    inRound: true,
    onPuzzle: (leaves, { round }) => round?.cold && (leaves.length > 1 || leaves.some(needsTraffic)),
  },
  {
    name: 'no-interaction',
    reason: 'leaves need services of their own, and two of them an entrance endpoint in common',
    inRound: true,
    onPuzzle: apart,
  },
  {
    name: 'family-cap',
    reason: `it would take a family past its limit in the last ${capWindow} leaves`,
    inRound: true,
    onPuzzle: (leaves, { round }) => !round?.constraints.hasRoom(leaves.map(familyOf)),
  },
  {
    name: 'alike',
    reason: 'the round already has a puzzle at this point',
    inRound: true,
    onPuzzle: (leaves, { round }) => leaves.some((leaf) => round?.constraints.hasPoint(pointKey(leaf))),
  },
  {
    name: 'repeat',
    reason: 'a recent puzzle had the same fingerprint, and aegis silently drops an exact duplicate',
    inRound: true,
    onPuzzle: (leaves, { round }) => round?.constraints.isRecent(puzzleKey(leaves)),
  },
  {
    name: 'brief-kill',
    reason: 'a killed pod is back within seconds; PodFailure holds it down',
    caution: true,
    onPoint: ({ point }) => point.chaos_type === 'PodKill' || point.chaos_type === 'ContainerKill',
  },
]
