import type { Grade, Profiles, Slo, SolutionStep } from '@stumper/shared'
import { compare } from '../comparison.ts'
import { diagnose, namesOf } from '../diagnosis/diagnose.ts'
import type { SystemHint } from '../entrance.ts'
import { defaultRules, type Rules } from '../rules.ts'
import { judgeSlo } from '../slo.ts'
import { reasoningOf } from './solution.ts'

/** What the blind reasoning makes of telemetry whose fault nobody has named. */
export interface Investigation extends Pick<Grade, 'suspects' | 'panel' | 'path'> {
  slo: Slo
  reasoning: SolutionStep[]
}

export function investigate(profiles: Profiles, hint: SystemHint, rules: Rules = defaultRules): Investigation {
  const slo = judgeSlo(compare(profiles), hint, rules)
  const diagnosis = diagnose(profiles, hint, slo, rules)
  const [origin] = diagnosis.origins
  const onWay = origin?.trails[0]?.stops.map(({ step }) => step.op.service) ?? []
  const path = [
    ...new Set([
      ...slo.breaches.slice(0, 1).map(({ service }) => service),
      ...onWay,
      ...(origin?.finding.suspects.slice(0, 1) ?? []),
    ]),
  ]
  return { slo, ...namesOf(diagnosis), path, reasoning: reasoningOf(profiles, slo, diagnosis) }
}
