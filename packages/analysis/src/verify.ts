import type { Leaf, LeafVerdict, Profiles, ResourceSighting, Verification } from '@stumper/shared'
import { compare } from './comparison.ts'
import type { SystemHint } from './entrance.ts'
import { inconclusive, judgeLeaf, neverInjected } from './landing/verdict.ts'
import { defaultRules, type Rules } from './rules.ts'
import { judgeSlo, unknownSlo } from './slo.ts'
import { reinstalled } from './symptoms/activity.ts'
import { symptomsOf } from './symptoms/symptoms.ts'

export interface VerifyInput extends SystemHint {
  leaves: readonly Leaf[]
  /** Null when there was no telemetry to read. */
  profiles: Profiles | null
  resources?: readonly ResourceSighting[] | undefined
  /** Why the windows cannot be trusted, such as a restart of the namespace. */
  disturbance?: string | null | undefined
}

/** Whether each leaf landed, and apart from that whether the users felt anything. */
export function verify(input: VerifyInput, rules: Rules = defaultRules): Verification {
  const { leaves, profiles, resources = [] } = input
  const disturbance = input.disturbance || (profiles && reinstalled(compare(profiles)))
  const verdicts = (judge: (leaf: Leaf, sighted: ResourceSighting[]) => Omit<LeafVerdict, 'app' | 'chaos_type'>) =>
    leaves.map((leaf, index) => ({
      app: leaf.app,
      chaos_type: leaf.chaos_type,
      ...judge(
        leaf,
        resources.filter((resource) => resource.leaf === index),
      ),
    }))
  if (disturbance) {
    const reason = disturbance.replace(/\.$/, '')
    return { leaves: verdicts(() => inconclusive(reason)), slo: unknownSlo(reason) }
  }
  if (!profiles) {
    const reason = 'there was no telemetry to read'
    return { leaves: verdicts((_, sighted) => neverInjected(sighted) ?? inconclusive(reason)), slo: unknownSlo(reason) }
  }
  const symptoms = symptomsOf(compare(profiles), rules)
  return {
    leaves: verdicts((leaf, sighted) => judgeLeaf(leaf, symptoms, sighted)),
    slo: judgeSlo(symptoms.comparison, input, rules),
  }
}
