import type { Operation } from '@stumper/shared'
import type { Call } from '../comparison.ts'
import type { Rules } from '../rules.ts'
import { type Hop, isEntry, isStray, type Side, type Step, sumOf, withStatus } from '../steps.ts'
import { lostFailures } from './lost-spans.ts'
import { type EffectSize, excusedClause, type Proportion, riseOf } from './rise.ts'
import { noResult, strongest, type TestResult, togetherOrApart } from './test-result.ts'

/** How often something happened to one operation, in both windows. */
export interface Incidence {
  step: Step
  before: Proportion
  after: Proportion
}

export function incidence(step: Step, tally: (side: Side) => Proportion): Incidence {
  return { step, before: tally('before'), after: tally('after') }
}

export function incidenceOf(step: Step, hits: (op: Operation) => number): Incidence {
  return incidence(step, (side) => {
    const op = step[side]
    return op ? { hits: hits(op), n: op.count } : { hits: 0, n: 0 }
  })
}

/** Most operations never fail, and a few often do: hence a low rate, lightly held. */
export function failureEffect(rules: Rules): EffectSize {
  return { share: rules.failed_share, oddsRatio: rules.min_odds_ratio, prior: { rate: 0.005, weight: 4 } }
}

function resultOf(what: string, incidences: readonly Incidence[], effect: EffectSize): TestResult {
  const rise = riseOf(incidences, effect)
  const { before, after, p, share, excused } = rise
  return {
    p,
    samples: after.n,
    affected: share * after.n,
    share,
    addedMs: 0,
    excused,
    steps: incidences.filter((one) => one.after.hits > 0).map((one) => one.step),
    describe: () =>
      `${after.hits} of ${after.n} ${what}, against ${before.hits} of ${before.n} before${excusedClause(rise)}`,
  }
}

/** Whether it happened more often, to all of these together or to any one. */
export function increase(
  incidences: readonly Incidence[],
  effect: EffectSize,
  label: (step?: Step) => string,
): TestResult {
  const seen = incidences.filter((one) => one.after.n > 0)
  if (seen.length === 0) return noResult
  return togetherOrApart(
    seen,
    (one) => one.after.hits > 0,
    (some) => resultOf(label(some.length === 1 ? some[0]?.step : undefined), some, effect),
  )
}

/** What a failed span says of itself, or `status` for one that got an HTTP reply. */
export type FailureWay = keyof NonNullable<Operation['failures']> | 'status'

export function failuresOf(op: Operation | undefined, way: FailureWay): number {
  return way === 'status' ? withStatus(op, 400, 599) : (op?.failures?.[way] ?? 0)
}

/** Whether more of these calls failed in this way than before. */
export function failedMore({ step }: Call, way: FailureWay): boolean {
  return failuresOf(step.after, way) > failuresOf(step.before, way)
}

/** Failures that are no 4xx answer. */
const severeErrors = (op: Operation): number => op.errors - withStatus(op, 400, 499)

/** A 404 that means "not listed" is an answer, and the step goes on to do well. */
function isRoutineFailure({ before, to }: Hop): boolean {
  if (!before || before.errors * 2 < before.count || !to.after) return false
  return severeErrors(to.after) * 10 < to.after.errors
}

/** Failures that start in this operation, and not in anything that it called. */
export function ownFailures(step: Step): Incidence {
  const others = step.children.filter((hop) => !isRoutineFailure(hop))
  return incidence(step, (side) => {
    const op = step[side]
    if (!op || (isStray(step) && isEntry(step))) return { hits: 0, n: 0 }
    const unexplained = others.length < step.children.length ? op.errors - sumOf(others, (hop) => hop[side]?.errors) : 0
    const hits = Math.max(op.own_errors, unexplained)
    // A span that gives up on a slow child fails, though the child does well in the end.
    const gaveUp = step.children.length > 0 ? Math.max(op.failures?.timeout ?? 0, withStatus(op, 504)) : 0
    return { hits, n: op.count, excused: Math.min(hits, gaveUp) + lostFailures(step, side) }
  })
}

/** Where 4xx answers are usual, they would hide the same requests turning into worse failures. Then those count alone. */
function worseFailures(all: Incidence): Incidence[] {
  const { step } = all
  if (withStatus(step.before, 400, 499) * 10 <= all.before.n || all.before.hits * 10 <= all.before.n) return []
  return [
    incidence(step, (side) => {
      const op = step[side]
      return { ...all[side], hits: op ? Math.min(all[side].hits, severeErrors(op)) : 0 }
    }),
  ]
}

/** Whether more of these spans failed, or failed worse. */
export function moreFailures(
  incidences: readonly Incidence[],
  effect: EffectSize,
  label: (step?: Step) => string,
): TestResult {
  const worse = increase(
    incidences.flatMap(worseFailures),
    effect,
    (step) => `${label(step)}, other than by a 4xx answer`,
  )
  return strongest([increase(incidences, effect, label), worse])
}
