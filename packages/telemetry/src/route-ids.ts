import type { Operation } from '@stumper/shared'

type Routed = Pick<Operation, 'service' | 'name' | 'kind' | 'verb' | 'peer' | 'route'>

/** A place in a route holds ids when it has this many values that are each seen only a few times. */
const leastValues = 20
const rareSpans = 3

function withRoute<Identity extends Routed>(identity: Identity, route: string, template: string): Identity {
  return { ...identity, route: template, name: identity.name.replace(route, () => template) }
}

/**
 * A client span has only the path that it asked for, such as `/rates/eu`, and the server's has the template. Gives a
 * function that puts the template on every call that fits it, the ones that never reached the server too.
 */
export function calleeTemplates(
  calls: readonly { caller: Routed; callee: Routed }[],
): <Identity extends Routed>(identity: Identity) => Identity {
  const keyOf = ({ service, verb, peer }: Routed): string => [service, verb, peer].join('\0')
  const fits = (route: string, template: string): boolean => {
    const [segments, wanted] = [route.split('/'), template.split('/')]
    return segments.length === wanted.length && wanted.every((one, place) => one === '*' || one === segments[place])
  }
  const served = new Map<string, Set<string>>()
  for (const { caller, callee } of calls) {
    // A catch-all route, such as a gateway's `/*`, says less than the path does.
    if (caller.kind !== 'client' || !caller.route || !callee.route || callee.route.startsWith('/*')) continue
    if (fits(caller.route, callee.route))
      served.set(keyOf(caller), (served.get(keyOf(caller)) ?? new Set<string>()).add(callee.route))
  }
  return (identity) => {
    const { kind, route } = identity
    const routes = served.get(keyOf(identity))
    if (kind !== 'client' || !route || !routes || routes.has(route)) return identity
    const template = [...routes].sort().findLast((one) => fits(route, one))
    return template ? withRoute(identity, route, template) : identity
  }
}

/** The route with each of its segments in turn replaced by `*`. */
function templatesOf(route: string): string[] {
  const segments = route.split('/')
  return segments.flatMap((segment, place) => (segment && segment !== '*' ? [segments.with(place, '*').join('/')] : []))
}

/**
 * Finds ids that have no digit, such as `/products/blue-kettle`, by how many there are. Gives the new identity of each
 * group that has one. A route that is often called keeps its name: it may be `/products/search`.
 */
export function foldSlugs<Identity extends Routed>(
  groups: readonly { identity: Identity; count: number }[],
): Map<object, Identity> {
  const keyOf = ({ service, kind, verb, peer }: Routed, route: string): string =>
    [service, kind, verb, peer, route].join('\0')
  const spans = new Map<string, number>()
  for (const { identity, count } of groups) {
    const key = keyOf(identity, identity.route ?? '')
    spans.set(key, (spans.get(key) ?? 0) + count)
  }
  const rare = groups.flatMap((group) => {
    const { route } = group.identity
    return route && (spans.get(keyOf(group.identity, route)) ?? 0) <= rareSpans ? [{ group, route }] : []
  })
  const routes = new Map<string, Set<string>>()
  for (const { group, route } of rare)
    for (const key of templatesOf(route).map((template) => keyOf(group.identity, template)))
      routes.set(key, (routes.get(key) ?? new Set<string>()).add(route))
  const folded = new Map<object, Identity>()
  for (const { group, route } of rare) {
    const { identity } = group
    const template = templatesOf(route).find((one) => (routes.get(keyOf(identity, one))?.size ?? 0) >= leastValues)
    if (template) folded.set(group, withRoute(identity, route, template))
  }
  return folded
}
