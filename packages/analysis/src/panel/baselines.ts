import { gaugeNameSchema, type Histogram } from '@stumper/shared'
import { interquartileRange, median } from 'simple-statistics'
import { type Comparison, type ServiceNode, workOf } from '../comparison.ts'
import { mergeHistograms, quantile } from '../histogram.ts'
import { isInbound, type Side, type Step } from '../steps.ts'
import { activityOf, gaugeOf } from '../symptoms/activity.ts'
import { complaintsByBucket, eachService, gaugeNoise } from './signals.ts'

// Two published baselines, after their descriptions, on the series that a profile keeps.

function gaugesIn(comparison: Comparison, name: string) {
  return gaugeNameSchema.options.flatMap((gauge) => {
    const { before, after } = gaugeOf(comparison, name, gauge)
    return before && after ? [{ before, after, noise: gaugeNoise[gauge] }] : []
  })
}

function latencyOf(service: ServiceNode, side: Side): Histogram {
  return mergeHistograms(workOf(service).flatMap((step) => (isInbound(step) && step[side]?.duration) || []))
}

const isThriceAsSlow = ({ before, after }: Step): boolean =>
  before !== undefined && after !== undefined && quantile(after.duration, 0.95) > 3 * quantile(before.duration, 0.95)

/** SimpleRCA (Fang et al., arXiv 2510.04711) counts alerts: a gauge out of range, a p95 three times as long, error lines. */
export const simpleRca = eachService((service, comparison) => {
  const gauges = gaugesIn(comparison, service.name).filter(
    ({ before, after, noise }) => after.mean > before.max + noise,
  )
  const complaints = service.statements.filter(
    ({ template, before, after }) => template.severity === 'error' && (after?.count ?? 0) > 3 * (before?.count ?? 0),
  )
  const alerts = gauges.length + service.steps.filter(isThriceAsSlow).length + complaints.length
  // Of two with as many alerts, the one with fewer calls has fewer to pass on.
  return alerts && alerts + 0.5 / (1 + service.outgoing.length)
})

/** BARO (Pham et al., FSE 2024) scales each series by its normal median and interquartile range, and takes the peak. */
export const baro = eachService((service, comparison) => {
  const spans = activityOf(comparison, service.name)
  const counts = [
    { before: spans.before?.spans, after: spans.after?.spans },
    { before: spans.before?.errors, after: spans.after?.errors },
    complaintsByBucket(comparison, service.name),
  ].map(({ before = [], after = [] }) => {
    const usual = before.length > 0 ? before : [0]
    return (Math.max(0, ...after) - median(usual)) / (interquartileRange(usual) || 1)
  })
  const [was, is] = [latencyOf(service, 'before'), latencyOf(service, 'after')]
  const latency = (quantile(is, 0.9) - quantile(was, 0.5)) / (quantile(was, 0.75) - quantile(was, 0.25) || 1)
  const gauges = gaugesIn(comparison, service.name).map(
    ({ before, after, noise }) =>
      (after.max - (before.median ?? before.mean)) / ((before.max - before.min) / 2 + noise / 5),
  )
  return Math.max(...counts, was.n > 0 ? latency : 0, ...gauges)
})
