import { isLoadGenerator } from '@stumper/shared'
import { cumulativeStdNormalProbability, mean } from 'simple-statistics'
import type { RootSpan } from '../simulator/index.ts'
import { type DetectorProfile, endpointOf, profileOf } from './detector-profiles.ts'

type Issues = Record<string, Record<string, number | boolean>>
/** Durations are in seconds. `issues` is JSON as Python writes it. */
export type DetectorRow = { span_name: string; issues: string } & Record<string, string | number>
export interface Detection {
  rows: DetectorRow[]
  fired: boolean
  tag: 'absolute_anomaly' | 'no_anomaly'
}

interface Endpoint {
  /** Sorted. */
  seconds: number[]
  counted: number
  succeeded: number
}

/** Each statistic with its reference slice of the normal window, and the adaptive rule's constants. */
const statistics = [
  { name: 'avg', q: undefined, from: 0, to: 1, floor: 2, multiple: 3, lowestMultiple: 1.5 },
  { name: 'p90', q: 0.9, from: 0.85, to: 0.95, floor: 4, multiple: 6, lowestMultiple: 4 },
  { name: 'p95', q: 0.95, from: 0.9, to: 0.99, floor: 4.5, multiple: 7.5, lowestMultiple: 4.5 },
  { name: 'p99', q: 0.99, from: 0.95, to: 1, floor: 5, multiple: 8, lowestMultiple: 5 },
] as const
type Statistic = (typeof statistics)[number]

function statisticOf(sorted: number[], q: number | undefined): number {
  if (q === undefined) return mean(sorted)
  const place = q * (sorted.length - 1)
  const [low = 0, high = low] = sorted.slice(Math.floor(place), Math.floor(place) + 2)
  return low + (high - low) * (place % 1)
}

function entranceRoots(roots: RootSpan[], entrance: string): RootSpan[] {
  const generated = roots.filter(({ service }) => isLoadGenerator(service))
  const chosen = generated.length > 0 ? generated : roots.filter(({ service }) => service.includes(entrance))
  if (chosen.length >= 10) return chosen
  const byService = [...new Set(roots.map(({ service }) => service))]
    .sort()
    .map((name) => roots.filter(({ service }) => service === name))
  const [busiest = []] = byService.sort((a, b) => b.length - a.length)
  return busiest.length >= 10 ? busiest : []
}

function endpointsOf(roots: RootSpan[], profile: DetectorProfile): Map<string, Endpoint> {
  const endpoints = new Map<string, Endpoint>()
  for (const root of entranceRoots(roots, profile.entrance).sort((a, b) => a.durationMs - b.durationMs)) {
    const name = endpointOf(root.name, profile)
    const endpoint = endpoints.get(name) ?? { seconds: [], counted: 0, succeeded: 0 }
    endpoints.set(name, endpoint)
    endpoint.seconds.push(root.durationMs / 1000)
    const status = root.httpStatusCode ?? { Ok: 200, Error: 500, Unset: undefined }[root.status]
    if (status !== undefined) endpoint.counted++
    if (status !== undefined && profile.successCodes.includes(status)) endpoint.succeeded++
  }
  return endpoints
}

function latencyIssue(before: number[], after: number[], rule: Statistic, profile: DetectorProfile): Issues {
  const slice = before.slice(Math.floor(rule.from * before.length), Math.floor(rule.to * before.length))
  const reference = slice.length > 0 ? slice : before
  const normal = mean(reference)
  const abnormal = statisticOf(after, rule.q)
  const multiple = rule.multiple - ((rule.multiple - rule.lowestMultiple) * (normal - 0.5)) / 1.5
  const applies = reference.length >= 5 && normal <= 1 && statisticOf(reference, 0.99) <= 5 && abnormal > normal
  const adaptive = applies && (abnormal > 15 || abnormal > (normal < 0.5 ? rule.floor : normal * multiple))
  const byRatio = normal > 0 && abnormal >= profile.floorS && abnormal / normal >= profile.ratio
  return adaptive || byRatio ? { [`${rule.name}_duration`]: { normal, abnormal, slo_violated: true, adaptive } } : {}
}

function successIssue(before: Endpoint, after: Endpoint): Issues {
  if (before.counted < 10 || after.counted < 5) return {}
  const normal = before.succeeded / before.counted
  const abnormal = after.succeeded / after.counted
  if (normal - abnormal <= Math.max(0.03, normal / 10)) return {}
  const pooled = (before.succeeded + after.succeeded) / (before.counted + after.counted)
  const z = (normal - abnormal) / Math.sqrt(pooled * (1 - pooled) * (1 / before.counted + 1 / after.counted))
  const p_value = 2 * (1 - cumulativeStdNormalProbability(z))
  return p_value < 0.05 ? { succ_rate: { normal, abnormal, p_value, slo_violated: true } } : {}
}

function newEndpointIssues({ seconds, counted, succeeded }: Endpoint, profile: DetectorProfile): Issues {
  const issues: Issues = {}
  if (succeeded < 0.9 * counted) issues.succ_rate = { abnormal: succeeded / counted, slo_violated: true }
  for (const [index, { name, q }] of statistics.entries()) {
    const abnormal = statisticOf(seconds, q)
    if (abnormal > (profile.newEndpointLimitsS[index] ?? 0))
      issues[`${name}_duration`] = { normal: 0, abnormal, change_rate: Number.POSITIVE_INFINITY, slo_violated: true }
  }
  return issues
}

function issuesOf(before: Endpoint | undefined, after: Endpoint | undefined, profile: DetectorProfile): Issues {
  if (!after) return before && before.counted >= 10 ? { endpoint_disappeared: { normal_count: before.counted } } : {}
  if (!before) return newEndpointIssues(after, profile)
  const latency = statistics.map((rule) => latencyIssue(before.seconds, after.seconds, rule, profile))
  return Object.assign(successIssue(before, after), ...latency)
}

function figuresOf(window: 'normal' | 'abnormal', endpoint: Endpoint | undefined): Record<string, number> {
  if (!endpoint) return {}
  const figures = statistics.map(({ name, q }) => [
    `${window}_${q ? name : 'avg_duration'}`,
    statisticOf(endpoint.seconds, q),
  ])
  if (endpoint.counted > 0) figures.push([`${window}_succ_rate`, endpoint.succeeded / endpoint.counted])
  return Object.fromEntries(figures)
}

function pythonJson(issues: Issues): string {
  return JSON.stringify(issues, (_, value) => (value === Number.POSITIVE_INFINITY ? 'Infinity' : value)).replaceAll(
    '"Infinity"',
    'Infinity',
  )
}

/** aegis's detector, on the root spans of both windows. Null where its job fails: neither window has an entrance. */
export function detect(
  system: { system: string; entrance: string },
  roots: { normal: RootSpan[]; abnormal: RootSpan[] },
): Detection | null {
  const profile = profileOf(system)
  const before = endpointsOf(roots.normal, profile)
  const after = endpointsOf(roots.abnormal, profile)
  if (before.size === 0 && after.size === 0) return null
  const found: [string, Issues][] =
    after.size === 0
      ? [[profile.entrance, { entrance_unreachable: { slo_violated: true } }]]
      : [...new Set([...before.keys(), ...after.keys()])]
          .sort()
          .map((name) => [name, issuesOf(before.get(name), after.get(name), profile)])
  const issues = found.flatMap(([, ofEndpoint]) => Object.values(ofEndpoint))
  // The tag is the stricter test: it passes over a hit of the adaptive rule that stays under 10 s.
  const isSevere = issues.some(({ adaptive, abnormal }) => !adaptive || Number(abnormal) >= 10)
  return {
    rows: found.map(([name, ofEndpoint]) => ({
      ...figuresOf('normal', before.get(name)),
      ...figuresOf('abnormal', after.get(name)),
      span_name: name,
      issues: pythonJson(ofEndpoint),
    })),
    fired: issues.length > 0,
    tag: isSevere ? 'absolute_anomaly' : 'no_anomaly',
  }
}
