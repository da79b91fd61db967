import {
  entranceEndpoints,
  mergeHistograms,
  operationKey,
  operationLabel,
  operationsHit,
  quantile,
} from '@stumper/analysis'
import { type Histogram, type Leaf, type Operation, type Profile, type Profiles, serviceKey } from '@stumper/shared'
import type { CaseFile } from './case-file.ts'

export interface Sample {
  duration: Histogram
  count: number
  errors: number
}

/** The same operations in both windows. */
export interface Contrast {
  normal: Sample
  abnormal: Sample
}

export interface Spot extends Contrast {
  title: string
  operations: string[]
}

function sampleOf(operations: readonly Operation[]): Sample {
  return {
    duration: mergeHistograms(operations.map((op) => op.duration)),
    count: operations.reduce((sum, op) => sum + op.count, 0),
    errors: operations.reduce((sum, op) => sum + op.errors, 0),
  }
}

function contrastOf(profiles: Profiles, chosen: (op: Operation) => boolean): Contrast {
  const [normal, abnormal] = [profiles.normal, profiles.abnormal].map(({ operations }) => operations.filter(chosen))
  return { normal: sampleOf(normal ?? []), abnormal: sampleOf(abnormal ?? []) }
}

function spotOf(title: string, profiles: Profiles, find: (profile: Profile) => Operation[]): Spot {
  const before = find(profiles.normal)
  const found = before.length > 0 ? before : find(profiles.abnormal)
  const keys = new Set(found.map(operationKey))
  const operations = [...new Set(found.toSorted((a, b) => b.count - a.count).map(operationLabel))]
  return { title, operations, ...contrastOf(profiles, (op) => keys.has(operationKey(op))) }
}

/** A p95 that rose by less than this is no slowdown, whatever its ratio. */
const leastRiseMs = 20

function slowdownOf({ normal, abnormal }: Contrast): number {
  const [before, after] = [quantile(normal.duration, 0.95), quantile(abnormal.duration, 0.95)]
  return before > 0 && after - before >= leastRiseMs ? after / before : 1
}

type Failures = Pick<Sample, 'errors' | 'count'>

const failureRate = ({ errors, count }: Failures): number => errors / (count || 1)

export function failsMore(normal: Failures, abnormal: Failures): boolean {
  return abnormal.errors >= 3 && failureRate(abnormal) - failureRate(normal) >= 0.03
}

/** Fewer spans than this make a p95 or a rate jump about by themselves. */
const fewestSpans = 10

/** A plain change between the windows, in a few characters. It is for the eye: verdicts have their own tests. */
export function changeOf(contrast: Contrast): string | undefined {
  const { normal, abnormal } = contrast
  if (normal.count < fewestSpans) return undefined
  if (abnormal.count === 0) return 'no spans'
  const slowdown = slowdownOf(contrast)
  const signs = [
    slowdown >= 2 && `p95 ×${slowdown < 10 ? slowdown.toFixed(1) : Math.round(slowdown)}`,
    failsMore(normal, abnormal) && `${Math.round(100 * failureRate(abnormal))}% fail`,
  ]
  return signs.filter(Boolean).join(' · ') || undefined
}

/** Enough traffic to tell, and no sign of trouble in it. Stricter than the absence of a plain change. */
export function looksHealthy(contrast: Contrast): boolean {
  const { normal, abnormal } = contrast
  const enough = Math.min(normal.count, abnormal.count) >= fewestSpans
  return enough && slowdownOf(contrast) < 1.25 && failureRate(abnormal) <= failureRate(normal) + 0.01
}

export function serviceContrast(profiles: Profiles, service: string): Contrast {
  return contrastOf(
    profiles,
    (op) =>
      op.service === service && (op.root || op.kind === 'server' || op.kind === 'consumer' || op.kind === 'unknown'),
  )
}

function callersOf(leaf: Leaf, profile: Profile): Operation[] {
  const hit = new Set(operationsHit(leaf, profile))
  return profile.edges.flatMap(({ from, to }) => {
    const [caller, callee] = [profile.operations[from], profile.operations[to]]
    return caller && callee && hit.has(callee) && serviceKey(caller.service) !== serviceKey(callee.service)
      ? [caller]
      : []
  })
}

/** A proxy holds or drops a message outside the service, whose own spans then look well. Its callers' are shown too. */
function spotsOfLeaf(leaf: Leaf, profiles: Profiles): Spot[] {
  const peer = leaf.target.target_service
  const own = spotOf(`At the target: ${leaf.app}${peer ? ` and ${peer}` : ''}`, profiles, (profile) =>
    operationsHit(leaf, profile),
  )
  const callers = spotOf(`Calls to the target: ${leaf.app}`, profiles, (profile) => callersOf(leaf, profile))
  const callersTellMore =
    callers.abnormal.count > 0 && changeOf(callers) && (!changeOf(own) || own.abnormal.count === 0)
  return callersTellMore ? [own, callers] : [own]
}

export function spotsOf(file: CaseFile, profiles: Profiles): Spot[] {
  const worst = file.grade?.slo.breaches[0]?.endpoint
  const entrance = spotOf('At the entrance', profiles, (profile) => {
    const all = entranceEndpoints(profile, file)
    const breached = all.filter((op) => operationLabel(op) === worst)
    return breached.length > 0 ? breached : all
  })
  return [...file.leaves.flatMap((leaf) => spotsOfLeaf(leaf, profiles)), entrance]
}
