/** aegis's catalog rule for a segment that holds an id, and each framework's spelling of a placeholder. */
const placeholder = /^(\*+|\{.*\}|\[.*\]|<.*>|:\w+|\d+|[A-Z]{1,3}\d+)$|\d\d/

function foldSegment(segment: string): string {
  return placeholder.test(segment) || (segment.length >= 16 && /\d/.test(segment)) ? '*' : segment
}

/** One spelling for an endpoint: no host, no query, and `*` for every id or placeholder. */
export function foldRoute(route: string): string {
  const path = route.replace(/^https?:\/\/[^/]*/, '').split('?', 1)[0] ?? ''
  const folded = path.split('/').map(foldSegment).join('/')
  return folded.length > 1 && folded.endsWith('/') && !folded.endsWith('//') ? folded.slice(0, -1) : folded || '/'
}

/** Folds the route within a span name such as `GET /users/17`. */
export function foldName(name: string): string {
  return name.replace(/(?<=^| )(https?:\/)?\/\S*/g, foldRoute)
}

/** Whether two folded routes can be the same endpoint. A final `*` also stands for any longer path. */
export function foldedRoutesMatch(a: string, b: string): boolean {
  if (a === b) return true
  if (!a.includes('*') && !b.includes('*')) return false
  const [left, right] = [a.split('/'), b.split('/')]
  const [short, long] = left.length <= right.length ? [left, right] : [right, left]
  if (short.length !== long.length && !short.at(-1)?.endsWith('*')) return false
  const opens = (pattern: string, text: string): boolean =>
    pattern.endsWith('*') && text.startsWith(pattern.slice(0, -1))
  return short.every((segment, place) => {
    const other = long[place] ?? ''
    return segment === other || opens(segment, other) || opens(other, segment)
  })
}

export function routesMatch(a: string, b: string): boolean {
  return foldedRoutesMatch(foldRoute(a), foldRoute(b))
}
