import { type Detector, parseJson } from '@stumper/shared'
import { z } from 'zod'

/** Python writes `Infinity` and `NaN` bare. The first branch steps over strings, which may hold the same words. */
export function withoutBareNumbers(json: string): string {
  return json.replace(/("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|-?Infinity|NaN/g, (_, text?: string) => text ?? 'null')
}

function issueKinds(issues: string): string[] {
  const kinds = z.record(z.string(), z.unknown()).safeParse(parseJson(withoutBareNumbers(issues))).data
  return kinds ? Object.keys(kinds) : ['unreadable']
}

/** There is a row for each span name at the entrance, which may hold ids, and the result must fit into an event. */
const mostIssues = 50
const longestName = 200

/** As in aegis, any `issues` but the empty object means that the detector fired. */
export function detectorOf(rows: readonly { span_name: string; issues: string }[]): Detector {
  const issues = rows
    .filter((row) => row.issues !== '{}' && row.issues !== '')
    .slice(0, mostIssues)
    .map((row) => ({ endpoint: row.span_name.slice(0, longestName), kinds: issueKinds(row.issues) }))
  return { verdict: issues.length > 0 ? 'fired' : 'silent', issues }
}
