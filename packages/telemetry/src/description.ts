import { foldName, foldRoute } from '@stumper/analysis'
import { type Operation, protocolSchema, spanKindSchema } from '@stumper/shared'
import { fieldSeparator, type ProfileRow } from './profile-query.ts'
import { calleeTemplates, foldSlugs } from './route-ids.ts'

export type Identity = Pick<
  Operation,
  'service' | 'name' | 'kind' | 'root' | 'protocol' | 'verb' | 'route' | 'table' | 'joined' | 'peer' | 'code'
>

/** What a group of spans did, and how it went. */
export interface Description {
  identity: Identity
  status: string
  /** Empty when the spans did well. */
  failure: string
}

const longestName = 300
const statementName = /^(SELECT|INSERT|UPDATE|DELETE|REPLACE) (?:[\w-]+\.)?(\w+)$/
const requestName = /^(?:HTTP ?)?(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)?(?:(?:^| )(\/\S*))?$/

/** Spans without attributes often say in their name what they did. */
function readFromName(name: string): Partial<Identity> {
  const [, statement, table] = statementName.exec(name) ?? []
  if (statement) return { protocol: 'db', verb: statement.toLowerCase(), table }
  const [, verb, route] = requestName.exec(name) ?? []
  return { protocol: verb ? 'http' : undefined, verb, route }
}

function readDescription(text: string): Description {
  const fields = text.split(fieldSeparator).map((field) => field.slice(0, longestName))
  const [service = '', kind, root, protocol, verb, route, table, peer, code, status = '0', failure = ''] = fields
  const name = foldName(fields.slice(11).join(' '))
  const stated = protocolSchema.safeParse(protocol).data
  const named = readFromName(name)
  const read = !stated || stated === (named.protocol ?? 'http') ? named : {}
  const [first, ...joined] = table?.split(' ').filter(Boolean) ?? []
  const identity: Identity = {
    service,
    name,
    kind: spanKindSchema.safeParse(kind).data ?? 'unknown',
    root: root === 'root',
    protocol: stated ?? read.protocol,
    verb: verb || read.verb,
    route: route ? foldRoute(route) : read.route,
    table: first ?? read.table,
    joined: joined.length > 0 ? joined : undefined,
    peer: peer || undefined,
    code: code?.replace(/^\./, '') || undefined,
  }
  return { identity, status, failure }
}

/** By the rows' `id`. It takes the rows of both windows, so that a route is folded alike in each. */
export function readDescriptions(rows: readonly ProfileRow[]): Map<string, Description> {
  const groups = new Map<string, Description & { count: number }>()
  const legend = new Map(rows.flatMap((row) => row.legend))
  for (const { id, first_row, n } of rows) {
    const description = legend.get(id)
    if (description === undefined) throw new Error(`ClickHouse gave no description of the operation ${id}.`)
    const group = groups.get(id) ?? { ...readDescription(description), count: 0 }
    if (first_row) group.count += n
    groups.set(id, group)
  }
  const calls = rows.flatMap(({ id, child_id }) => {
    const [caller, callee] = [groups.get(id), groups.get(child_id)]
    return caller && callee ? [{ caller: caller.identity, callee: callee.identity }] : []
  })
  const templateOf = calleeTemplates(calls)
  for (const group of groups.values()) group.identity = templateOf(group.identity)
  const folded = foldSlugs([...groups.values()])
  return new Map([...groups].map(([id, group]) => [id, { ...group, identity: folded.get(group) ?? group.identity }]))
}
