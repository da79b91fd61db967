import type { Detector } from '@stumper/shared'
import { z } from 'zod'

/** Python writes `Infinity` and `NaN` bare. The first branch steps over strings, which may hold the same words. */
export function withoutBareNumbers(json: string): string {
  return json.replace(/("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|-?Infinity|NaN/g, (_, text?: string) => text ?? 'null')
}

function issueKinds(issues: string): string[] {
  try {
    return Object.keys(z.record(z.string(), z.unknown()).parse(JSON.parse(withoutBareNumbers(issues))))
  } catch {
    return ['unreadable']
  }
}

/** As in aegis, any `issues` but the empty object means that the detector fired. */
export function detectorOf(rows: readonly { span_name: string; issues: string }[]): Detector {
  const issues = rows
    .filter((row) => row.issues !== '{}' && row.issues !== '')
    .map((row) => ({ endpoint: row.span_name, kinds: issueKinds(row.issues) }))
  return { verdict: issues.length > 0 ? 'fired' : 'silent', issues }
}
