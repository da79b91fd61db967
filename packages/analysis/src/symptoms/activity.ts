import { type Gauge, type GaugeName, type Profile, type ServiceActivity, serviceKey } from '@stumper/shared'
import type { Comparison, ServiceNode } from '../comparison.ts'
import type { Rules } from '../rules.ts'
import { type Both, isEntry, sumOf } from '../steps.ts'
import { formatMs } from '../wording.ts'
import { fact, noResult, type TestResult } from './test-result.ts'

function ofService<Row extends { service: string }>(rows: readonly Row[], name: string): Row | undefined {
  return rows.find((row) => row.service === name) ?? rows.find((row) => serviceKey(row.service) === serviceKey(name))
}

export function activityOf({ normal, abnormal }: Comparison, name: string): Both<ServiceActivity> {
  return { before: ofService(normal.services, name), after: ofService(abnormal.services, name) }
}

export function gaugeOf({ normal, abnormal }: Comparison, name: string, gauge: GaugeName): Both<Gauge> {
  const find = (profile: Profile): Gauge | undefined =>
    ofService(
      profile.gauges.filter((row) => row.gauge === gauge),
      name,
    )
  return { before: find(normal), after: find(abnormal) }
}

/** The longest run of buckets with no span. */
export function longestSilence(buckets: readonly number[]): { from: number; length: number } {
  let longest = { from: 0, length: 0 }
  let length = 0
  buckets.forEach((count, place) => {
    length = count === 0 ? length + 1 : 0
    if (length > longest.length) longest = { from: place + 1 - length, length }
  })
  return longest
}

function namespaceBuckets(profile: Profile): number[] {
  return (profile.services[0]?.spans ?? []).map((_, place) => sumOf(profile.services, (one) => one.spans[place]))
}

/** A silence is chance unless this many requests would have fallen into it. */
const requestsMissed = 10

/** Why a window's telemetry cannot be whole. A collector that restarts silences a namespace just as an outage would. */
export function missingTelemetry({ normal, abnormal, steps }: Comparison, rules: Rules): string | undefined {
  if (abnormal.spans === 0) return `the abnormal window has no spans, against ${normal.spans} in the normal one`
  if (normal.spans === 0) return 'the normal window has no spans, so there is no baseline'
  const buckets = namespaceBuckets(abnormal)
  const { length } = longestSilence(buckets)
  const requests = sumOf(steps.filter(isEntry), (step) => step.before?.count)
  const silentMs = length * abnormal.bucket_ms
  const missed = (requests * silentMs) / (normal.window.end_ms - normal.window.start_ms)
  if (length < buckets.length * rules.gap_share || missed < requestsMissed) return undefined
  return `the whole namespace reported no span for ${formatMs(silentMs)} of the abnormal window`
}

/** With no traced caller, nothing tells a service that got no requests from one whose spans were lost. */
export function unexplainedSilence({ name, steps, incoming }: ServiceNode): string | undefined {
  const before = sumOf(steps.filter(isEntry), (step) => step.before?.count)
  if (incoming.length > 0 || before < requestsMissed || steps.some((step) => step.after)) return undefined
  return `${name} reported no span, against ${before} requests before, and has no traced caller to show why`
}

/** A container that restarted, or a pod that took another's place. */
export function restart(comparison: Comparison, name: string): TestResult {
  const { before, after } = gaugeOf(comparison, name, 'restarts')
  const usual = before?.max ?? after?.min
  if (after && usual !== undefined && after.max > usual)
    return fact(`the restart count of ${name} went from ${usual} to ${after.max}`)
  return noResult
}

/** Pods that differ only because a quiet service's replicas take turns are no replacement, so the old one must end. */
export function replacedPod(comparison: Comparison, name: string): TestResult {
  const { before, after } = activityOf(comparison, name)
  if (!before || !after) return noResult
  const fresh = after.pods.filter((pod) => !before.pods.includes(pod))
  const spansPerPod = sumOf(before.spans, (count) => count) / before.pods.length
  if (fresh.length === 0 || spansPerPod < 3 * before.pods.length) return noResult
  return fact(`${fresh.length} of the ${after.pods.length} pods that served ${name} were new in the abnormal window`)
}

/** The service sent nothing for a stretch in which its callers kept working. */
export function silence(comparison: Comparison, name: string, callers: readonly string[]): TestResult {
  const { before, after } = activityOf(comparison, name)
  if (!before) return noResult
  const others = callers.map((caller) => activityOf(comparison, caller))
  const active = (side: 'before' | 'after', place: number): boolean => others.some((one) => one[side]?.spans[place])
  const buckets = after?.spans ?? namespaceBuckets(comparison.abnormal).map(() => 0)
  const { from, length } = longestSilence(buckets)
  const missed = buckets.filter((_, place) => place >= from && place < from + length && active('after', place)).length
  const chances = before.spans.filter((_, place) => active('before', place))
  const quiet = (chances.filter((count) => count === 0).length + 1) / (chances.length + 2)
  // Shorter buckets are more often empty.
  const perBucket = quiet ** Math.min(1, comparison.abnormal.bucket_ms / comparison.normal.bucket_ms)
  return {
    ...noResult,
    p: Math.min(1, buckets.length * perBucket ** missed),
    share: length / (buckets.length || 1),
    affected: missed,
    describe: () =>
      `${name} sent no span for ${formatMs(length * comparison.abnormal.bucket_ms)} while its callers kept working`,
  }
}

/** Whether the service had one pod, with spans in every bucket of the abnormal window. */
export function keptServing(comparison: Comparison, name: string): boolean {
  const { before, after } = activityOf(comparison, name)
  return before?.pods.length === 1 && after !== undefined && after.spans.every((count) => count > 0)
}

/** New pods in most services mean that the namespace was installed anew, which no single fault does. */
export function reinstalled(comparison: Comparison): string | undefined {
  const names = comparison.normal.services.map(({ service }) => service)
  const replaced = names.filter((name) => replacedPod(comparison, name).p === 0).length
  if (replaced < 4 || replaced * 2 < names.length) return undefined
  return `the namespace was restarted under the puzzle: ${replaced} of its ${names.length} services got new pods`
}
