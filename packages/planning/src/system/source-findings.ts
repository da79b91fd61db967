import { hostService } from '@stumper/analysis'
import { type CodeEvidence, chaosTypes, type Point, serviceKey } from '@stumper/shared'
import { type Guard, routeKey, type SourceIndex, sharedConfig, type Use } from './source-index.ts'
import type { GuardKind } from './source-patterns.ts'

export interface CodeFindings {
  /** The places that call the point. Undefined when its service's code was not found. */
  callers: readonly Use[] | undefined
  /** The nearest of each mechanism around those calls. */
  guards: Partial<Record<GuardKind, Guard>>
}

/** About a method's length: a guard this near a call is taken to be around it. */
const nearLines = 12

/** The nearest guard of each mechanism. Config counts where `callee` is given, as it guards calls to other processes. */
function guardsAround(index: SourceIndex, uses: readonly Use[], callee?: string): CodeFindings['guards'] {
  const guards: CodeFindings['guards'] = {}
  const distances = new Map<GuardKind, number>()
  for (const app of new Set([...uses.map((use) => use.app), sharedConfig]))
    for (const guard of index.guards.get(app) ?? []) {
      if (guard.mechanism === 'shared' || (guard.callees.length > 0 && !guard.callees.includes(callee ?? ''))) continue
      const inFile = uses.filter(({ file }) => file === guard.file).map(({ line }) => Math.abs(line - guard.line))
      const nearest = Math.min(...inFile)
      if (guard.serviceWide ? callee === undefined : nearest > nearLines) continue
      // A section for this very callee outranks the service's default, and a timeout's value outranks its mention.
      const place = guard.serviceWide ? nearLines + (guard.callees.length > 0 ? 1 : 2) : nearest
      const distance = place + (guard.mechanism === 'timeout' && !guard.timeoutMs ? 100 : 0)
      if (distance >= (distances.get(guard.mechanism) ?? Number.POSITIVE_INFINITY)) continue
      distances.set(guard.mechanism, distance)
      guards[guard.mechanism] = guard
    }
  return guards
}

/** Where no line names the route, any client that names no path at all may be calling it through a stub. */
function callersOfRoute(named: readonly Use[], clients: readonly Use[], index: SourceIndex): Use[] {
  const direct = named.filter((use) => clients.some(({ app }) => app === use.app))
  if (direct.length > 0) return direct
  return clients.filter(({ app }) => !index.routingApps.has(app))
}

/** The lines that use a point, and the guards around them. */
function surroundingsOf(index: SourceIndex, { app, chaos_type, target }: Point): [Use[], CodeFindings['guards']] {
  const usesOf = (key: string): Use[] => index.uses.get(key) ?? []
  const peer = target.target_service ?? target.domain
  if (peer) {
    const callee = index.aliases.get(serviceKey(hostService(peer) ?? peer)) ?? peer
    const uses = usesOf(`service ${callee}`).filter((use) => use.app === app)
    return [uses, guardsAround(index, uses, callee)]
  }
  const clients = usesOf(`service ${app}`)
  if (target.method || target.table) {
    const uses = usesOf(
      target.method ? `method ${app} ${target.method}` : `table ${app} ${target.table?.toLowerCase()}`,
    )
    // A delay inside a service ends when its clients stop waiting.
    const { timeout } = guardsAround(index, clients, app)
    return [uses, { ...(timeout && { timeout }), ...guardsAround(index, uses) }]
  }
  const uses =
    chaosTypes[chaos_type].shape === 'http' && target.route
      ? callersOfRoute(usesOf(routeKey(app, target)), clients, index)
      : clients
  return [uses, guardsAround(index, uses, app)]
}

/** Each app's calls. One whose calls go through a wrapper counts once, where it first names the target. */
function callersAmong(uses: readonly Use[]): Use[] {
  const calls = uses.filter((use) => use.calls)
  const firsts = uses.filter((use) => use === uses.find(({ app }) => app === use.app))
  return [...calls, ...firsts.filter((use) => !calls.some(({ app }) => app === use.app))]
}

export function findingsOf(index: SourceIndex, point: Point): CodeFindings {
  const [uses, guards] = surroundingsOf(index, point)
  // A pool or a cache is shared by all of the faulted service.
  const shared = index.guards.get(point.app)?.find(({ mechanism }) => mechanism === 'shared')
  return {
    callers: uses.length > 0 || index.apps.has(point.app) ? callersAmong(uses) : undefined,
    guards: shared ? { ...guards, shared } : guards,
  }
}

const guardMeaning: Record<GuardKind, string> = {
  retry: 'retries, which hide a partial fault and multiply a slow one',
  timeout: 'a timeout, which turns a long delay into an error in the caller',
  breaker: 'a circuit breaker, which moves the symptom into the caller',
  fallback: 'a fallback, which may absorb a failure',
  shared: 'a shared resource, through which other requests suffer too',
}

/** Says what a line does and never quotes it, as config files hold secrets. */
export function codeEvidenceOf({ callers = [], guards }: CodeFindings): CodeEvidence[] {
  const [first] = callers
  const apps = [...new Set(callers.map((caller) => caller.app))]
  const fanIn = `${callers.length} found, in ${apps.slice(0, 4).join(', ')}${apps.length > 4 ? ' and more' : ''}`
  return [
    ...(first ? [{ file: first.file, lines: `${first.line}`, what: `a use of the target; ${fanIn}` }] : []),
    ...Object.values(guards).map(({ app, callees, file, line, mechanism, timeoutMs }) => ({
      file,
      lines: `${line}`,
      what: `${app === sharedConfig ? `each caller of ${callees.join(', ')}` : app} has ${guardMeaning[mechanism]}${timeoutMs ? ` (${timeoutMs} ms)` : ''}`,
    })),
  ]
}
