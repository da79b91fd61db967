import { type Hop, type Step, sumOf } from '../comparison.ts'
import { operationLabel } from '../operation.ts'
import type { Rules } from '../rules.ts'
import { type Incidence, incidence } from './failures.ts'
import { type Effect, rateOf, testRise } from './rise.ts'
import { noSign, type Sign, strongest } from './sign.ts'

/** An operation that no longer makes a call that it used to make. */
export interface Stop {
  step: Step
  sign: Sign
  /** The call after which it now ends, whose answer may be what stopped it. */
  after: Step | undefined
}

/** Code takes the same way nearly every time, or else it branches freely. */
function stopEffect(rules: Rules): Effect {
  return { share: rules.stopped_share, oddsRatio: rules.min_odds_ratio, prior: { rate: 0.1, weight: 2 } }
}

/** Spans that ran to their end without this child. One that stopped at a failed call is only that failure's victim. */
function skips(hop: Hop): Incidence {
  const { from } = hop
  return incidence(from, (side) => {
    const op = from[side]
    if (!op) return { hits: 0, n: 0 }
    const excused = op.errors - op.own_errors
    const n = Math.max(0, op.self.n - excused)
    return { hits: Math.max(0, n - (hop[side]?.parents ?? 0)), n }
  })
}

/** Spans that made no call at all, or that made this one last. */
function endings(step: Step, hop?: Hop): number {
  const share = (side: 'before' | 'after'): number =>
    ((hop ? hop[side]?.last : step[side]?.childless) ?? 0) / (step[side]?.self.n || 1)
  return share('after') - share('before')
}

export function stopOf(step: Step, rules: Rules): Stop | undefined {
  if (step.isCall || !step.before?.self.n || !step.after?.self.n) return undefined
  // A call that only some spans make comes and goes with the mix of requests.
  const regular = step.children.filter((hop) => (hop.before?.parents ?? 0) > (step.before?.self.n ?? 0) * 0.7)
  if (regular.length === 0) return undefined
  const signs = regular.map((hop): Sign => {
    const { before, after } = skips(hop)
    const share = Math.max(0, rateOf(after) - rateOf(before))
    const describe = (): string =>
      `${operationLabel(step.op)} in ${step.op.service} went without ${operationLabel(hop.to.op)} in ${after.hits} of ${after.n} spans, against ${before.hits} of ${before.n} before`
    const p = testRise(before, after, stopEffect(rules))
    return { ...noSign, p, samples: after.n, share, affected: share * after.n, steps: [step], describe }
  })
  const sign = strongest(signs)
  if (sign.p === 1) return { step, sign, after: undefined }
  const last = step.children.reduce((best, hop) => (endings(step, hop) > endings(step, best) ? hop : best))
  return { step, sign, after: endings(step, last) > Math.max(0, endings(step)) ? last.to : undefined }
}

/** The services that a step's calls reach first. */
export function calleesOf(step: Step, seen = new Set<Step>()): string[] {
  if (seen.has(step)) return []
  seen.add(step)
  const hops = step.children.filter((hop) => sumOf([hop], (one) => one.after?.count) > 0)
  return hops.flatMap((hop) => (hop.remote ? [hop.to.op.service] : calleesOf(hop.to, seen)))
}
