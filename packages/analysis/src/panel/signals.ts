import { gaugeNameSchema, type Operation, type Profile } from '@stumper/shared'
import { type Comparison, type ServiceNode, serviceNamed } from '../comparison.ts'
import { complaintsOf } from '../diagnosis/sources.ts'
import { type Both, isInbound, type Side, sumOf } from '../steps.ts'
import { activityOf, gaugeOf } from '../symptoms/activity.ts'
import { addScore, type RcaMethod } from './scene.ts'

// Shortcuts that read one signal each, and no self time.

export const eachService =
  (score: (service: ServiceNode, comparison: Comparison) => number): RcaMethod =>
  ({ symptoms: { comparison } }) =>
    new Map([...comparison.services.values()].map((service) => [service.name, score(service, comparison)]))

const total = (counts: readonly number[] = []): number => sumOf(counts, (count) => count)

/** Warnings and errors in each time bucket. */
export function complaintsByBucket({ normal, abnormal }: Comparison, name: string): Both<number[]> {
  const of = ({ logs }: Profile): number[] => {
    const own = logs?.volumes.filter(({ service, severity }) => service === name && severity !== 'info') ?? []
    return (own[0]?.lines ?? []).map((_, bucket) => sumOf(own, ({ lines }) => lines[bucket]))
  }
  return { before: of(normal), after: of(abnormal) }
}

/** What the normal window's counts are multiplied by, to be those of a window as long as the abnormal one. */
function lengthRatio({ normal, abnormal }: Comparison): number {
  return (abnormal.window.end_ms - abnormal.window.start_ms) / (normal.window.end_ms - normal.window.start_ms)
}

export const loudestLogs = eachService(({ name }, comparison) => {
  const { before, after } = complaintsByBucket(comparison, name)
  return total(after) - total(before) * lengthRatio(comparison)
})

/** The service that others complain of most, less what it passes on as its own complaints of others. */
export const namedInLogs: RcaMethod = ({ symptoms: { comparison } }) => {
  const scores = new Map<string, number>()
  for (const { caller, callee } of comparison.links) {
    const lines = complaintsOf(serviceNamed(comparison, caller), callee)
    addScore(scores, callee, lines)
    addScore(scores, caller, -lines)
  }
  return scores
}

/** The first bucket in which a service has more failed spans or complaints than in any of the normal window. */
export const earliestChange = eachService(({ name }, comparison) => {
  const spans = activityOf(comparison, name)
  const series = [{ before: spans.before?.errors, after: spans.after?.errors }, complaintsByBucket(comparison, name)]
  const scores = series.map(({ before = [], after = [] }) => {
    const usual = Math.max(0, ...before)
    const unusual = after.filter((count) => count > usual).length
    // One odd bucket is chance. Of two services that begin together, the one that goes on longer wins.
    return unusual < 3 ? 0 : 1 / (1 + after.findIndex((count) => count > usual)) + unusual / 1e6
  })
  return Math.max(...scores)
})

/** What a gauge must move by to be noticed at all. */
export const gaugeNoise = { cpu_limit: 0.05, cpu_cores: 0.05, memory_limit: 0.05, memory_bytes: 2 ** 24, restarts: 0.1 }

export const gaugeMoved = eachService(({ name }, comparison) =>
  Math.max(
    ...gaugeNameSchema.options.map((gauge) => {
      const { before, after } = gaugeOf(comparison, name, gauge)
      return before && after ? Math.abs(after.mean - before.mean) / (before.mean + gaugeNoise[gauge]) : 0
    }),
  ),
)

/** A service whose requests fell most against those of its callers. Silence further down is only an echo. */
export const goneSilent = eachService(({ steps, incoming }, comparison) => {
  const kept = (some: typeof steps): number => {
    const count = (side: Side): number => sumOf(some.filter(isInbound), (step) => step[side]?.count)
    return (count('after') + 3) / (count('before') * lengthRatio(comparison) + 3)
  }
  const callers = incoming.map(({ caller }) => Math.min(1, kept(serviceNamed(comparison, caller).steps)))
  return Math.max(0, ...callers) - kept(steps)
})

/** Ochiai's index: the services that harmed requests pass and others do not. Of two alike, the one further down wins. */
export const spectrum: RcaMethod = ({ symptoms: { comparison }, alerts }) => {
  const harmedShare = new Map<Operation | undefined, number>()
  for (const { step, requests } of alerts)
    harmedShare.set(step.after, Math.max(harmedShare.get(step.after) ?? 0, requests / (step.after?.count || 1)))
  const scores = new Map<string, number>()
  for (const { op, after, children } of comparison.steps) {
    const reach = after?.reach ?? []
    const harmed = sumOf(
      reach,
      ([root, requests]) => requests * (harmedShare.get(comparison.abnormal.operations[root]) ?? 0),
    )
    const index = harmed / Math.sqrt(sumOf(reach, ([, requests]) => requests) || 1)
    scores.set(op.service, Math.max(scores.get(op.service) ?? 0, index * (1 + 0.001 / (1 + children.length))))
  }
  return scores
}
