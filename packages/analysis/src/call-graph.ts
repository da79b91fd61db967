import { isLoadGenerator, type Profile, type Profiles, type Protocol } from '@stumper/shared'
import { type Call, callCount, compare } from './comparison.ts'
import { alone } from './entrance.ts'
import { type Side, type Step, sumOf } from './steps.ts'

export interface ServiceCall {
  caller: string
  callee: string
  count: number
  errors: number
  protocol?: Protocol | undefined
}

type Tally = Pick<ServiceCall, 'count' | 'errors'>

/** Calls between services. A store has no spans, and is known by the host that its callers name. */
export function callGraph(profile: Profile): ServiceCall[] {
  return alone(profile).links.map(({ caller, callee, calls }) => ({
    caller,
    callee,
    count: sumOf(calls, (call) => callCount(call, 'after')),
    errors: sumOf(calls, (call) => (call.shared ? sumOf(call.hops, (hop) => hop.after?.errors) : call.step.op.errors)),
    protocol: calls.map((call) => call.hops[0]?.to.op.protocol ?? call.step.op.protocol).find(Boolean),
  }))
}

/** The fewest services that a request crosses from one of `starts` to one of `targets`. Empty when none gets there. */
export function servicePath(starts: readonly Step[], targets: readonly Step[]): string[] {
  const wanted = new Set(targets)
  const seen = new Set<Step>()
  let level = starts.map((step) => ({ step, path: [step.op.service] }))
  while (level.length > 0) {
    const next: typeof level = []
    // Steps within a service join the level as it is read.
    for (const { step, path } of level) {
      if (seen.has(step)) continue
      seen.add(step)
      if (wanted.has(step)) return path.filter((service) => !isLoadGenerator(service))
      for (const { to } of step.children)
        if (to.op.service === step.op.service) level.push({ step: to, path })
        else next.push({ step: to, path: [...path, to.op.service] })
    }
    level = next
  }
  return []
}

/** Both windows' calls, matched by the caller's operations, so a callee that has lost its spans is still seen to be called. */
export function callChanges(profiles: Profiles): { caller: string; callee: string; normal: Tally; abnormal: Tally }[] {
  const tally = (calls: readonly Call[], side: Side): Tally => ({
    count: sumOf(calls, (call) => callCount(call, side)),
    errors: sumOf(calls, (call) =>
      call.shared ? sumOf(call.hops, (hop) => hop[side]?.errors) : call.step[side]?.errors,
    ),
  })
  return compare(profiles).links.map(({ caller, callee, calls }) => ({
    caller,
    callee,
    normal: tally(calls, 'before'),
    abnormal: tally(calls, 'after'),
  }))
}
