import { gammaln, sum } from 'simple-statistics'
import { z } from 'zod'

export const rateSchema = z
  .object({
    passed: z.number().min(0),
    of: z.int().min(0).max(10_000_000),
    /** Null, like the bounds of its 95% Wilson interval, when nothing was counted. */
    rate: z.number().nullable(),
    low: z.number().nullable(),
    high: z.number().nullable(),
  })
  .refine(({ passed, of }) => passed <= of, 'counts more passes than runs')
export type Rate = z.infer<typeof rateSchema>

const z95 = 1.959964

/** Wilson's interval stays honest at none and at all of a few runs, where the usual one has no width. */
export function rateWithInterval(outcomes: readonly boolean[]): Rate {
  return rateOfShares(outcomes.map(Number))
}

/** Each trial counts once, with the share of its repeats that passed. So repeats never narrow the interval. */
export function rateOfShares(shares: readonly number[]): Rate {
  const passed = Number(sum([...shares]).toFixed(6))
  const of = shares.length
  if (of === 0) return { passed, of, rate: null, low: null, high: null }
  const centre = (passed + z95 ** 2 / 2) / (of + z95 ** 2)
  const reach = (z95 * Math.sqrt((passed * (of - passed)) / of + z95 ** 2 / 4)) / (of + z95 ** 2)
  return {
    passed,
    of,
    rate: passed / of,
    low: passed === 0 ? 0 : centre - reach,
    high: passed === of ? 1 : centre + reach,
  }
}

const percent = (share: number | null): number => Math.round((share ?? 0) * 100)

export function rateText({ passed, of, rate, low, high }: Rate): string {
  return of === 0 ? '-' : `${Number(passed.toFixed(1))}/${of} ${percent(rate)}% (${percent(low)}-${percent(high)})`
}

const logChoose = (n: number, k: number): number => gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

/** Fisher's exact test, one-sided: the chance of so few passes `after` if nothing had changed. */
export function chanceOfDrop(before: Rate, after: Rate): number {
  const passes = before.passed + after.passed
  let chance = 0
  for (let few = Math.max(0, passes - before.of); few <= after.passed; few++)
    chance += Math.exp(
      logChoose(after.of, few) + logChoose(before.of, passes - few) - logChoose(before.of + after.of, passes),
    )
  return Math.min(1, chance)
}
