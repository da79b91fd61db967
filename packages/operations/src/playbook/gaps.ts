import { createHash } from 'node:crypto'
import { type Gap, gapSchema } from '@stumper/shared'
import { keyOf } from '../files/lenient-json.ts'

function gapOf(line: string): Gap {
  const named = new Map<string, string>()
  const rest: string[] = []
  for (const part of line.split(/\|(?=\s*(?:wanted|issue|workaround|severity)\s*:)/i)) {
    const [, name, value = ''] = /^\s*(wanted|issue|workaround|severity)\s*:(.*)/i.exec(part) ?? []
    if (name) named.set(keyOf(name), value.trim())
    else rest.push(part.trim())
  }
  const issue = named.get('issue') ?? ''
  return {
    key: `imported-${createHash('sha256').update(line).digest('hex').slice(0, 16)}`,
    wanted: named.get('wanted') ?? rest.splice(0).join(' '),
    // The new line gets the time of the import, so the old one is kept here.
    issue: rest.length > 0 ? `${issue} (noted ${rest.join(' ')})` : issue,
    workaround: named.get('workaround') ?? '',
    severity: gapSchema.shape.severity.catch('low').parse(keyOf(named.get('severity') ?? '')),
  }
}

/** The lines of `aegisctl_gaps.md`. One that is not in the playbook's format is kept whole, as what was wanted. */
export function readGaps(text: string): Gap[] {
  const lines = text.split(/[\r\n]+/).map((line) =>
    line
      .replace(/^\s*[-*•]\s/, '')
      .trim()
      .slice(0, 8000),
  )
  return [...new Set(lines)].filter((line) => /\w/.test(line) && !line.startsWith('#')).map(gapOf)
}
