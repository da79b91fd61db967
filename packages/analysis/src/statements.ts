import { getOrInsert, type LogTemplate, type Profile } from '@stumper/shared'
import type { Both, Side } from './steps.ts'

/** One log template in the normal window and in the abnormal one. */
export interface LogStatement extends Both<LogTemplate> {
  template: LogTemplate
  /** The statements that came next within a span, and in how many spans. */
  next: Map<LogStatement, Record<Side, number>>
}

/** None unless both windows have logs: a profile without them says nothing of what a service wrote. */
export function matchStatements(normal: Profile, abnormal: Profile): LogStatement[] {
  if (!normal.logs || !abnormal.logs) return []
  const statements = new Map<string, LogStatement>()
  for (const [side, { templates }] of [['before', normal.logs] as const, ['after', abnormal.logs] as const]) {
    const indexed = templates.map((template) => {
      const key = [template.service, template.severity, template.line, template.failure, template.text].join('\0')
      const statement = getOrInsert(
        statements,
        key,
        (): LogStatement => ({ template, before: undefined, after: undefined, next: new Map() }),
      )
      statement[side] = template
      return statement
    })
    for (const statement of indexed)
      for (const [index, spans] of statement[side]?.next ?? []) {
        const later = indexed[index]
        if (later) getOrInsert(statement.next, later, () => ({ before: 0, after: 0 }))[side] = spans
      }
  }
  return [...statements.values()]
}
