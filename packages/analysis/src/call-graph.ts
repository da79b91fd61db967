import { isLoadGenerator, type Profile, type Protocol } from '@stumper/shared'
import { callCount, callsOver, serviceNamed } from './comparison.ts'
import { alone, entranceSteps, type SystemHint } from './entrance.ts'
import { type Step, sumOf } from './steps.ts'

export interface ServiceCall {
  caller: string
  callee: string
  count: number
  errors: number
  protocol?: Protocol | undefined
}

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

/** Services from the entrance to this one, both included. */
export function pathTo(profile: Profile, name: string, hint: SystemHint): string[] {
  const comparison = alone(profile)
  const service = serviceNamed(comparison, name)
  const starts = entranceSteps(comparison, hint)
  if (service.steps.length > 0) return servicePath(starts, service.steps)
  const toCaller = servicePath(
    starts,
    callsOver(service.incoming).map((call) => call.step),
  )
  return toCaller.length > 0 ? [...toCaller, service.name] : []
}
