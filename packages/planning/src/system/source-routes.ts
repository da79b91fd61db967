import type { Target } from '@stumper/shared'

export type Route = Pick<Target, 'route' | 'http_method'>

/** A path in the source, by segments. A part that the code fills in is `*`. */
export interface SourcePath {
  segments: string[]
  /** The host that is written before it. Without one, its first segments may be in a variable. */
  host: string | undefined
}

const segmentsOf = (path: string): string[] =>
  path
    .split('/')
    .filter(Boolean)
    .map((segment) => (/[*{%]|^:|^\d+$/.test(segment) ? '*' : segment.toLowerCase()))

/** The paths in a line's strings. `"/orders/" + id + "/items"` is one path of three segments. */
export function pathsIn(text: string): SourcePath[] {
  const joined = text.replace(/\/["']\s*\+\s*[\w.]+(?:\(\))?(?:\s*\+\s*["'])?/g, '/*')
  const found = joined.matchAll(/(?:\/\/([^/"'`\s:]*)[^/"'`\s]*|["'`}]|%s)((?:\/[\w{}$:%*.-]+)+)/g)
  return [...found].map(([, host, path = '']) => ({
    segments: segmentsOf(path),
    host: host && /^[\w.-]+$/.test(host) ? host : undefined,
  }))
}

const requestWords = /:\/\/|url|uri\b|addr|host|fetch|axios|ajax|client|\b(?:requests|rest\w*|http|got)[.(]/i
const servingWords = /Mapping\(|Matchers\(|Handle(?:Func)?\(|\b(?:app|router|server)\.\w+\(["'`]\//

/** Whether a line with a path sends a request there. An access rule, a constant and a handler's own route do not. */
export function sendsRequest(text: string, lineBefore: string): boolean {
  if (servingWords.test(text)) return false
  return requestWords.test(text) || (/\(\s*$/.test(lineBefore) && requestWords.test(lineBefore))
}

/** The HTTP method of a call, if its statement names one. */
export function verbIn(statement: string): string | undefined {
  const verbs = 'get|post|put|patch|delete'
  const named = new RegExp(`(?:Method\\.?|(?:method|type): *["'])(${verbs})\\b`, 'i')
  const called = new RegExp(`\\.(${verbs})(?:For\\w+)?\\((?=[^)]*["'\`]?/)`, 'i')
  return (named.exec(statement) ?? called.exec(statement))?.[1]?.toUpperCase()
}

const withoutTrailingIds = (segments: readonly string[]): readonly string[] =>
  segments.slice(0, segments.findLastIndex((segment) => segment !== '*') + 1)

function endsAlike(route: readonly string[], path: readonly string[], whole: boolean): boolean {
  const skipped = route.length - path.length
  if (path.every((segment) => segment === '*') || skipped < 0 || (whole && skipped > 0)) return false
  return path.every((segment, place) => segment === route[skipped + place])
}

/** The routes that a path calls: those with its very segments, or else those that differ only in the ids at their end. */
export function routesCalled(routes: readonly Route[], { segments, host }: SourcePath, verb?: string): Route[] {
  const fitting = (trim: (segments: readonly string[]) => readonly string[]): Route[] =>
    routes.filter(
      ({ route = '', http_method }) =>
        (!verb || !http_method || verb === http_method.toUpperCase()) &&
        endsAlike(trim(segmentsOf(route)), trim(segments), host !== undefined),
    )
  const exact = fitting((all) => all)
  return exact.length > 0 ? exact : fitting(withoutTrailingIds)
}
