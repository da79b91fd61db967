import type { Operation, Slo } from '@stumper/shared'
import { counted } from '@stumper/shared'
import type { Comparison } from './comparison.ts'
import { entranceSteps, type SystemHint } from './entrance.ts'
import { quantile } from './histogram.ts'
import { operationLabel } from './operation.ts'
import { defaultRules, type Rules } from './rules.ts'
import { type Step, sumOf } from './steps.ts'
import { missingTelemetry } from './symptoms/activity.ts'
import { driftOf } from './symptoms/drift.ts'
import { failureEffect, incidenceOf, moreFailures } from './symptoms/failures.ts'
import { testRise } from './symptoms/rise.ts'
import { limitOf, slowdown, wholeTiming } from './symptoms/slowdown.ts'
import { noResult, strongest, type TestResult } from './symptoms/test-result.ts'

/** Keeps the event small on a system with hundreds of endpoints. */
const breachesKept = 20
/** An endpoint has gone when it keeps less than a tenth of its odds against the others. */
const vanishedOdds = 10

/** The time that a fault must add to a typical request of this endpoint to break its SLO. */
export function sloHeadroomMs(endpoint: Operation, rules: Rules = defaultRules): number {
  const usual = quantile(endpoint.duration, 0.5)
  return limitOf(usual, rules.slo_ms, rules.slo_ratio) - usual
}

function vanished(step: Step, endpoints: readonly Step[]): TestResult {
  const tally = (side: 'before' | 'after') => {
    const n = sumOf(endpoints, (other) => other[side]?.count)
    return { hits: n - (step[side]?.count ?? 0), n }
  }
  const [before, after] = [tally('before'), tally('after')]
  const p = testRise(before, after, { share: 0, oddsRatio: vanishedOdds, prior: { rate: 0.5, weight: 1 } })
  if (p * endpoints.length >= 1) return noResult
  const affected = Math.max(0, (1 - before.hits / before.n) * after.n - (after.n - after.hits))
  const describe = (): string =>
    `it served ${after.n - after.hits} of ${after.n} requests, against ${before.n - before.hits} of ${before.n} before`
  return { ...noResult, p: p * endpoints.length, affected, describe }
}

/** Slow or failed requests of these endpoints. With `least` at 0, any significant rise counts. */
export function harmTo(steps: readonly Step[], rules: Rules, least = 1): Record<'slow' | 'failing', TestResult> {
  const oddsRatio = 1 + (rules.min_odds_ratio - 1) * least
  const slowness = {
    addedMs: rules.slo_ms,
    ratio: rules.slo_ratio,
    share: rules.slo_slow_share * least,
    oddsRatio,
    prior: { rate: 0.02, weight: 4 },
  }
  const failures = { ...failureEffect(rules), share: rules.slo_failed_share * least, oddsRatio }
  const failed = steps.map((step) => incidenceOf(step, (op) => op.errors))
  return {
    slow: slowdown(steps.filter((step) => step.before).map(wholeTiming), slowness, () => 'its time'),
    failing: moreFailures(failed, failures, () => 'requests failed'),
  }
}

/**
 * Harm may be spread over endpoints that have a few requests each. Once their requests together show it, an endpoint
 * no longer has to prove it alone. Those that do prove it are left out, or one broken endpoint would vouch for noise.
 */
function harmedOf(endpoints: readonly Step[], rules: Rules): { op: Operation; result: TestResult }[] {
  const tested = endpoints.map((step) => ({
    step,
    op: step.op,
    result: strongest([...Object.values(harmTo([step], rules)), vanished(step, endpoints)]),
  }))
  const alone = rules.significance / endpoints.length
  const rest = tested.filter(({ result }) => result.p > alone).map(({ step }) => step)
  const spread = rest.length > 1 && strongest(Object.values(harmTo(rest, rules, 0))).p <= rules.significance
  return tested
    .filter(({ result }) => result.p <= (spread ? Math.max(alone, rules.suggestive) : alone))
    .sort((a, b) => b.result.affected - a.result.affected)
}

export function unknownSlo(reason: string): Slo {
  return { impact: null, evidence: `Cannot tell: ${reason}.`, breaches: [], damage: 0 }
}

/** Each entrance endpoint against its own baseline: healthy windows already hold failures and slow requests. */
export function judgeSlo(comparison: Comparison, hint: SystemHint, rules: Rules): Slo {
  const missing = missingTelemetry(comparison, rules)
  if (missing && (comparison.normal.spans === 0 || comparison.abnormal.spans === 0)) return unknownSlo(missing)
  const endpoints = entranceSteps(comparison, hint)
  const requests = sumOf(endpoints, (step) => step.after?.count)
  const harmed = harmedOf(endpoints, rules)
  const breaches = harmed
    .slice(0, breachesKept)
    .map(({ op, result }) => ({ service: op.service, endpoint: operationLabel(op), evidence: result.describe() }))
  const [worst] = breaches
  const all = counted(endpoints.length, 'entrance endpoint')
  if (worst) {
    const drift = driftOf(comparison)
    const allowing = {
      ...rules,
      slo_ms: rules.slo_ms * drift,
      slo_ratio: rules.slo_ratio * drift,
      slo_slow_share: rules.slo_slow_share * drift,
    }
    if (drift > 1 && harmedOf(endpoints, allowing).length === 0)
      return unknownSlo(
        `${worst.endpoint} slowed, but no more than most services did, which took ${drift.toFixed(1)} times as long in their own spans`,
      )
    const damage = Math.min(1, sumOf(harmed, ({ result }) => result.affected) / (requests || 1))
    const evidence = `${harmed.length} of ${all} broke the SLO, worst ${worst.endpoint}: ${worst.evidence}.`
    return { impact: 'violated', evidence, breaches, damage: Number(damage.toFixed(3)) }
  }
  if (missing) return unknownSlo(missing)
  if (requests < rules.min_samples)
    return unknownSlo(`the entrance had ${counted(requests, 'request')} in the abnormal window`)
  return {
    impact: 'intact',
    evidence: `${all} with ${counted(requests, 'request')} stayed within the SLO.`,
    breaches,
    damage: 0,
  }
}
