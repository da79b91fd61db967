import { isLoadGenerator, knownSystems, type Operation, type Profile, serviceKey } from '@stumper/shared'
import { type Comparison, compare, type Step, serviceNamed, sumOf } from './comparison.ts'

export interface SystemHint {
  system: string
  /** Wins over what is known of the system and what the traffic shows. */
  entrance?: string | undefined
}

const countOf = (step: Step): number => (step.before ?? step.op).count
const isInbound = (step: Step): boolean => step.op.root || step.parents.some((hop) => hop.remote)

/** The service whose root spans lead to the most work. Counting roots alone would pick a health check or a poller. */
function busiestRoot({ normal, abnormal }: Comparison): string | undefined {
  const { operations } = normal.spans > 0 ? normal : abnormal
  const work = new Map<string, number>()
  for (const [root, , spans] of operations.flatMap((op) => op.reach)) {
    const service = operations[root]?.service ?? ''
    work.set(service, (work.get(service) ?? 0) + spans)
  }
  return [...work].sort((a, b) => b[1] - a[1])[0]?.[0]
}

/** The users' requests: as a traced load generator saw them, or else as the entrance did. The normal window decides. */
export function entranceSteps(comparison: Comparison, hint: SystemHint): Step[] {
  const inbound = (name: string | undefined): Step[] =>
    name === undefined ? [] : serviceNamed(comparison, name).steps.filter(isInbound)
  const chosen = inbound(hint.entrance)
  if (chosen.length > 0) return chosen
  for (const name of ['loadgenerator', knownSystems.get(hint.system)?.entrance]) {
    const steps = inbound(name)
    if (steps.some((step) => step.before)) return steps
  }
  return inbound(busiestRoot(comparison)).filter((step) => step.op.root)
}

/** The first service of the system that users reach. Never a load generator. */
export function entranceOf(comparison: Comparison, hint: SystemHint): string | undefined {
  const first = entranceSteps(comparison, hint)[0]?.op.service
  if (first === undefined || !isLoadGenerator(first)) return first
  const known = serviceKey(knownSystems.get(hint.system)?.entrance ?? '')
  const links = serviceNamed(comparison, first).outgoing.map((link) => ({
    name: link.callee,
    calls: serviceKey(link.callee) === known ? Number.MAX_VALUE : sumOf(link.calls, (call) => countOf(call.step)),
  }))
  return links.sort((a, b) => b.calls - a.calls)[0]?.name
}

export function alone(profile: Profile): Comparison {
  return compare({ normal: profile, abnormal: profile })
}

export function entranceEndpoints(profile: Profile, hint: SystemHint): Operation[] {
  return entranceSteps(alone(profile), hint).map((step) => step.op)
}

export function entranceService(profile: Profile, hint: SystemHint): string | undefined {
  return entranceOf(alone(profile), hint)
}
