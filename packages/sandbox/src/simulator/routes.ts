const isWildcard = (segment: string): boolean => /^[*{[:]/.test(segment)

/** Spring, Next.js and the catalog each spell a path variable their own way. */
export function sameRoute(a: string, b: string): boolean {
  const left = a.split('/')
  const right = b.split('/')
  return (
    left.length === right.length &&
    left.every((segment, at) => segment === right[at] || (isWildcard(segment) && isWildcard(right[at] ?? '')))
  )
}

/** Whether a request for `route` falls under `pattern`, in which a variable stands for one segment or, last, a `*` for any. */
export function routeCovers(pattern: string, route: string): boolean {
  const wanted = pattern.split('/')
  const given = route.split('/')
  const open = wanted.at(-1) === '*'
  if (pattern === '*') return true
  if (open ? given.length < wanted.length : given.length !== wanted.length) return false
  return wanted.every((segment, at) => isWildcard(segment) || segment === given[at])
}
