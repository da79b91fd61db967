import { createRequire } from 'node:module'
import type { HookFault, Remove } from './messages.ts'
import { isHolder, type MethodOwner, patch, plainError } from './patch.ts'

type QueryFault = Extract<HookFault, { kind: 'query' }>

/** The prototype of `pg`'s queries. Its `submit` runs inside the instrumentation's span, with the connection held. */
export function driverQueries(): MethodOwner | undefined {
  const { cache } = createRequire(import.meta.url)
  const query: unknown = Object.entries(cache).find(([file]) => file.endsWith('/pg/lib/query.js'))?.[1]?.exports
  return isHolder(query) && isHolder(query.prototype) ? query.prototype : undefined
}

export function matchesStatement(sql: string, { table, operation }: Pick<QueryFault, 'table' | 'operation'>): boolean {
  const verb = /\b(select|insert|update|delete|replace)\b/i.exec(sql)?.[1]?.toLowerCase()
  const tables = [...sql.matchAll(/\b(?:from|into|update|join)\s+(?:"?\w+"?\.)?"?(\w+)/gi)].map(([, name]) => name)
  return (
    (!operation || operation === 'all' || operation === verb) &&
    (!table || tables.some((name) => name?.toLowerCase() === table.toLowerCase()))
  )
}

export function breakQueries(fault: QueryFault): Remove {
  const queries = driverQueries()
  if (!queries) throw new Error('it has not loaded the driver pg')
  const { effect } = fault
  return patch(
    queries,
    'submit',
    // The driver fails a query whose `submit` gives an error, and takes anything falsy for a query that is under way.
    ({ proceed, wait }) =>
      'delayMs' in effect ? void wait(effect.delayMs).then(proceed) : plainError('could not execute the statement'),
    (query) => isHolder(query) && matchesStatement(String(query.text), fault),
  )
}
