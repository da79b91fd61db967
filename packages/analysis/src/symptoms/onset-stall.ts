import { counted } from '@stumper/shared'
import { type ServiceNode, workOf } from '../comparison.ts'
import { countFrom, quantile } from '../histogram.ts'
import { type Step, sumOf } from '../steps.ts'
import { formatMs } from '../wording.ts'
import { activityOf } from './activity.ts'
import { type Proportion, pooled, rateOf } from './rise.ts'
import { type Symptoms, within } from './symptoms.ts'
import { noResult, type TestResult } from './test-result.ts'

/** A fault that strikes once does so within this share of its window: 12 s of aegis's usual four minutes. */
const onsetShare = 0.05

const usualMs = (step: Step): number => quantile((step.before ?? step.op).self, 0.5)

/** Spans of both windows that took this much longer than is usual for their operation. */
function stallsOf(steps: readonly Step[], addedMs: number): Proportion {
  return pooled(
    steps.flatMap((step) =>
      [step.before, step.after].flatMap((op) =>
        op ? [{ hits: countFrom(op.self, usualMs(step) + addedMs), n: op.self.n }] : [],
      ),
    ),
  )
}

/**
 * One stalled span may be chance anywhere in a window, but hardly among the service's first few. The chance is the
 * spans in a bucket of the onset times the rate of such stalls: in the whole namespace, this one included, or in the
 * service if it has more. The onset's buckets share the allowance for chance, and the earlier ones get more of it.
 */
export function onsetStall(service: ServiceNode, { comparison, rules }: Symptoms): TestResult {
  const buckets = activityOf(comparison, service.name).after?.spans ?? []
  const onset = Math.ceil(buckets.length * onsetShare)
  const work = workOf(service)
  const [stall] = work
    .flatMap((step) => {
      const longest = step.after?.longest_self
      if (!longest || !step.before || longest.bucket >= onset) return []
      const addedMs = longest.ms - usualMs(step)
      return addedMs >= rules.slow_ms && longest.ms >= usualMs(step) * rules.slow_ratio
        ? [{ step, addedMs, bucket: longest.bucket }]
        : []
    })
    .sort((a, b) => b.addedMs - a.addedMs)
  if (!stall) return noResult
  const { step, addedMs, bucket } = stall
  const spans = (steps: readonly Step[]): number => sumOf(steps, (one) => one.after?.count)
  const first = Math.ceil((sumOf(buckets.slice(0, onset), (count) => count) * spans(work)) / spans(service.steps))
  const weights = buckets.slice(0, onset).map((_, place) => 1 / (place + 1))
  const looks = (bucket + 1) * sumOf(weights, (weight) => weight)
  const [all, own] = [stallsOf(comparison.steps, addedMs), stallsOf(work, addedMs)]
  const rate = Math.max(rateOf(all), rateOf({ hits: own.hits - 1, n: own.n }))
  return {
    p: Math.min(1, (first / onset) * rate * looks),
    samples: first,
    affected: 1,
    share: 1 / first,
    addedMs,
    steps: [step],
    describe: () =>
      `${within(service.name, step)} stalled for ${formatMs(addedMs)} in the fault's first ${formatMs((bucket + 1) * comparison.abnormal.bucket_ms)}, as did ${counted(all.hits - 1, 'other span')} of the ${all.n} in both windows`,
  }
}
