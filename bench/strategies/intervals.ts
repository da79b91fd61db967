import { seededRandom } from '@stumper/shared'
import { sum } from 'simple-statistics'

export interface Estimate {
  value: number
  low: number
  high: number
}

const resamples = 4000

/** A statistic of the seeds, with its 95% bootstrap interval. Puzzles within a campaign are not independent; seeds are. */
export function overSeeds<Seed>(seeds: readonly Seed[], statistic: (sample: readonly Seed[]) => number): Estimate {
  const random = seededRandom('bootstrap')
  const resampled = Array.from({ length: resamples }, () =>
    statistic(seeds.flatMap(() => seeds[Math.floor(random() * seeds.length)] ?? [])),
  )
  // No interpolation: a ratio is infinite in a sample whose baseline found nothing.
  const sorted = Float64Array.from(resampled).sort()
  const at = (share: number): number => sorted[Math.floor(share * resamples)] ?? Number.NaN
  return { value: statistic(seeds), low: at(0.025), high: at(0.975) }
}

export function totalOf<Seed>(count: (seed: Seed) => number): (sample: readonly Seed[]) => number {
  return (sample) => sum(sample.map(count))
}

export function written({ value, low, high }: Estimate, digits = 0, unit = ''): string {
  if (!Number.isFinite(value)) return 'no ratio'
  const upper = Number.isFinite(high) ? `to ${high.toFixed(digits)}` : 'or more'
  return `${value.toFixed(digits)}${unit} (${low.toFixed(digits)} ${upper})`
}
