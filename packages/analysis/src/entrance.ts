import { isLoadGenerator, knownSystems, type Operation, type Profile, serviceKey } from '@stumper/shared'
import { type Comparison, compare, type ServiceNode, serviceNamed } from './comparison.ts'
import { isEntry, isInbound, isStray, type Step, stepsBelow, sumOf } from './steps.ts'

export interface SystemHint {
  system: string
  /** Wins over what is known of the system and what the traffic shows. */
  entrance?: string | undefined
}

const countOf = (step: Step): number => (step.before ?? step.op).count

const probeName =
  /(^|[/ ._-])(health(z|[-_]?check|y)?|(ready|live)z|readiness|liveness|actuator|grpc\.health)\b|(^|\s)\/(-\/)?(ready|live|ping|metrics)$/i

/** A request that a person may wait for: not a probe, a crawler's miss, a message, or a server's own background work. */
function isUserRequest(step: Step, { steps }: ServiceNode): boolean {
  const { kind, route, name } = step.op
  if (isStray(step) || probeName.test(route ?? name) || kind === 'consumer') return false
  if (kind === 'server' || kind === 'unknown') return true
  const serves = steps.some(({ op }) => op.kind === 'server' && !probeName.test(op.route ?? op.name))
  return !serves && [...stepsBelow([step])].some(({ op }) => op.service !== step.op.service)
}

/** The users' requests among these steps. A system that has none, such as a pipeline of consumers, keeps them all. */
function usersAmong(steps: readonly Step[], comparison: Comparison): Step[] {
  const users = steps.filter((step) => isUserRequest(step, serviceNamed(comparison, step.op.service)))
  return users.length > 0 ? users : [...steps]
}

/** The entries of the service whose requests lead to the most spans. Counting requests alone would pick a poller. */
function busiestEntries(comparison: Comparison): Step[] {
  const side = comparison.normal.spans > 0 ? 'before' : 'after'
  const { operations } = side === 'before' ? comparison.normal : comparison.abnormal
  const reached = new Map<Operation | undefined, number>()
  for (const [root, , spans] of operations.flatMap((op) => op.reach))
    reached.set(operations[root], (reached.get(operations[root]) ?? 0) + spans)
  const entries = usersAmong(comparison.steps.filter(isEntry), comparison)
  const work = new Map<string, number>()
  for (const step of entries) {
    const spans = reached.get(step[side]) ?? (step[side]?.count ?? 0) * stepsBelow([step]).size
    work.set(step.op.service, (work.get(step.op.service) ?? 0) + spans)
  }
  const busiest = [...work].sort((a, b) => b[1] - a[1])[0]?.[0]
  return entries.filter((step) => step.op.service === busiest)
}

/** The users' requests: as a traced load generator saw them, or else as the entrance did. The normal window decides. */
export function entranceSteps(comparison: Comparison, hint: SystemHint): Step[] {
  const inbound = (name: string | undefined): Step[] =>
    name === undefined ? [] : usersAmong(serviceNamed(comparison, name).steps.filter(isInbound), comparison)
  const chosen = inbound(hint.entrance)
  if (chosen.length > 0) return chosen
  const generated = serviceNamed(comparison, 'loadgenerator').steps.filter(isInbound)
  if (generated.some((step) => step.before)) return generated
  const known = inbound(knownSystems.get(hint.system)?.entrance)
  return known.some((step) => step.before) ? known : busiestEntries(comparison)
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
