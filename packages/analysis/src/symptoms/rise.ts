import { gammaln } from 'simple-statistics'

export interface Proportion {
  hits: number
  n: number
  /** How many hits something else would explain: a lost child span, or trouble in a call below. */
  excused?: number
}

/** What is believed of a rate before the normal window is seen: its value, and how many samples that belief is worth. */
export interface Prior {
  rate: number
  weight: number
}

const logBeta = (a: number, b: number): number => gammaln(a) + gammaln(b) - gammaln(a + b)

/**
 * The chance of this many hits or more, had the rate not changed. The beta-binomial allows for a baseline that is
 * itself uncertain, and is exact for the handful of spans that many operations have.
 */
export function chanceOfRise(before: Proportion, after: Proportion, prior: Prior): number {
  const { hits, n } = after
  if (hits <= 0) return 1
  const a = before.hits + prior.rate * prior.weight
  const b = before.n - before.hits + (1 - prior.rate) * prior.weight
  if (hits / n <= a / (a + b)) return 1
  let term = Math.exp(
    -Math.log(n + 1) - logBeta(hits + 1, n - hits + 1) + logBeta(hits + a, n - hits + b) - logBeta(a, b),
  )
  let chance = term
  for (let k = hits; k < n && term > chance * 1e-6; k++) {
    term *= ((n - k) * (k + a)) / ((k + 1) * (n - k - 1 + b))
    chance += term
  }
  return Math.min(1, chance)
}

export function rateOf({ hits, n }: Proportion): number {
  return n > 0 ? hits / n : 0
}

export interface EffectSize {
  /** The least growth of the rate. */
  share: number
  oddsRatio: number
  prior: Prior
}

/** 1 unless the rise is large enough to matter: two healthy windows differ significantly once they hold many spans. */
export function testRise(before: Proportion, after: Proportion, effect: EffectSize): number {
  const [was, is] = [rateOf(before), rateOf(after)]
  if (is - was < effect.share || is * (1 - was) < effect.oddsRatio * was * (1 - is)) return 1
  return chanceOfRise(before, after, effect.prior)
}

export function pooled(tallies: readonly Proportion[]): Proportion {
  const sum = { hits: 0, n: 0 }
  for (const { hits, n } of tallies) {
    sum.hits += hits
    sum.n += n
  }
  return sum
}

export interface Counts {
  before: Proportion
  after: Proportion
}

export interface Rise extends Counts {
  p: number
  /** The share of the abnormal window's spans that are hits beyond the expected ones. */
  share: number
  /** The hits that are new, and yet expected. */
  excused: number
}

const excusedRate = ({ excused = 0, n }: Proportion): number => (n > 0 ? excused / n : 0)

/** Tests operations as one. Their mix differs between windows, so each one's baseline is weighed by its spans of today. */
export function riseOf(counts: readonly Counts[], effect: EffectSize): Rise {
  const before = pooled(counts.map((count) => count.before))
  const after = pooled(counts.map((count) => count.after))
  let [usual, excused] = [0, 0]
  for (const count of counts) {
    const rate = rateOf(count.before)
    usual += rate * count.after.n
    const beyond = excusedRate(count.after) - excusedRate(count.before)
    excused += Math.min(1 - rate, Math.max(0, beyond)) * count.after.n
  }
  const expected = Math.min(1, (usual + excused) / (after.n || 1))
  const n = before.n || (excused >= 1 ? after.n : 0)
  return {
    before,
    after,
    p: rateOf(after) > rateOf(before) ? testRise({ hits: expected * n, n }, after, effect) : 1,
    share: Math.max(0, rateOf(after) - expected),
    excused: Math.round(Math.min(excused, Math.max(0, after.hits - usual))),
  }
}

export function excusedClause({ excused }: Rise): string {
  return excused > 0 ? ` (lost spans or the calls below explain about ${excused})` : ''
}
