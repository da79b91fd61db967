import { type Axes, type Family, familyOf, type Leaf, type Point } from '@stumper/shared'
import type { Hurdle } from '../learning/lessons.ts'
import { leafKey } from '../rules/fingerprint.ts'
import { type Exposure, exposureOf } from '../system/exposure.ts'
import { type CodeFindings, findingsOf } from '../system/source-findings.ts'
import { knownEntranceOf, type SystemFacts } from '../system/system-facts.ts'
import { chanceOfUse, expectedAxesOf, isNextToEntrance, roleOf } from './axes.ts'
import { faultPriors } from './fault-priors.ts'
import { isGentle, outlastsCaller } from './sizing.ts'

export type PerHurdle = Record<Hurdle, number>

/** A point, and what is expected of it before any result is in. */
export interface Prospect {
  family: Family
  exposure: Exposure | undefined
  findings: CodeFindings | undefined
  axes: Axes
  /** Log odds of passing each hurdle, before any result. */
  prior: PerHurdle
  preferred: string | undefined
}

export interface Candidate extends Prospect {
  leaf: Leaf
  key: string
  timesOut: boolean
  /** It is sized to harm nobody. */
  gentle: boolean
}

export function logOdds(chance: number): number {
  const bounded = Math.min(0.98, Math.max(0.01, chance))
  return Math.log(bounded / (1 - bounded))
}

export const chanceOf = (logOdds: number): number => 1 / (1 + Math.exp(-logOdds))

/** How the code around a point moves the odds. */
function shiftsByCode(point: Point, findings: CodeFindings | undefined): PerHurdle {
  if (!findings) return { lands: 0, breaks: 0, misleads: 0 }
  const { callers, guards } = findings
  const slow = faultPriors[point.chaos_type].effect === 'delay'
  const role = roleOf(point)
  // A framework calls a handler, so it has no caller in the source.
  const calledInSource = callers && role && role !== 'handler' ? (callers.length > 0 ? 0.7 : -1.5) : 0
  const absorbs = slow ? 0 : (guards.fallback ? 1.5 : 0) + (guards.retry ? 0.3 : 0)
  const moversOfSymptom = [guards.retry, guards.breaker, guards.shared, slow ? guards.timeout : undefined]
  return {
    lands: calledInSource,
    breaks: 0.2 * Math.log(Math.max(1, callers?.length ?? 1)) - absorbs,
    misleads: 0.3 * moversOfSymptom.filter(Boolean).length,
  }
}

export function prospectOf(point: Point, facts: SystemFacts): Prospect {
  const exposure = facts.traffic && exposureOf(facts.traffic, point)
  const findings = facts.source && findingsOf(facts.source, point)
  const axes = expectedAxesOf(point, exposure, knownEntranceOf(facts))
  const { effect, pLanded, pMisleads } = faultPriors[point.chaos_type]
  // A wrong answer shows only where someone reads it, and an entrance often just passes it on.
  const read = effect === 'wrong-answer' && isNextToEntrance(exposure) ? 0.5 : 1
  const code = shiftsByCode(point, findings)
  const lean = (axis: number, usual: number): number => 0.4 * Math.log(Math.max(0.05, axis) / usual)
  return {
    family: familyOf(point),
    exposure,
    findings,
    axes,
    prior: {
      lands: logOdds(pLanded * read * chanceOfUse(point, exposure)) + code.lands,
      breaks: logOdds(axes.user_impact) + lean(axes.blast_radius, 0.4) + code.breaks,
      misleads: logOdds(pMisleads) + lean(axes.granularity, 0.55) + lean(axes.inference_distance, 0.6) + code.misleads,
    },
    preferred: facts.steering?.prefer.find((line) => line.matches(point))?.text,
  }
}

export function candidateOf(leaf: Leaf, facts: SystemFacts, prospect = prospectOf(leaf, facts)): Candidate {
  const { family, exposure, findings, axes, prior, preferred } = prospect
  const timesOut = outlastsCaller(leaf, findings?.guards.timeout?.timeoutMs)
  const gentle = isGentle(leaf, exposure)
  const odds = gentle
    ? { ...prior, breaks: logOdds(0.03) }
    : timesOut
      ? { ...prior, misleads: prior.misleads + 0.7 }
      : prior
  return { family, exposure, findings, axes, prior: odds, preferred, leaf, key: leafKey(leaf), timesOut, gentle }
}
