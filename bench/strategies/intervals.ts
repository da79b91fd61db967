import { seededRandom } from '@stumper/shared'
import { quantile, sum } from 'simple-statistics'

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
  return { value: statistic(seeds), low: quantile(resampled, 0.025), high: quantile(resampled, 0.975) }
}

export function totalOf<Seed>(count: (seed: Seed) => number): (sample: readonly Seed[]) => number {
  return (sample) => sum(sample.map(count))
}

export function written({ value, low, high }: Estimate, digits = 0, unit = ''): string {
  return `${value.toFixed(digits)}${unit} (${low.toFixed(digits)} to ${high.toFixed(digits)})`
}
