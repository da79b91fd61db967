import { emptyHistogram, isConnection, operationKey } from '@stumper/analysis'
import type { Edge, Histogram, Operation, Profile, ServiceActivity, Window } from '@stumper/shared'
import type { Description } from './description.ts'
import { type ProfileRow, packing } from './profile-query.ts'
import { bucketCountOf, bucketMsOf } from './window-pair.ts'

interface Group extends Description {
  index: number
  operation: Operation
}

function addPacked(histogram: Histogram, packed: readonly number[], sumMs: number): void {
  for (const entry of packed) {
    const bin = entry % packing
    const count = Math.floor(entry / packing)
    if (histogram.n === 0) histogram.from = bin
    for (; bin < histogram.from; histogram.from -= 1) histogram.counts.unshift(0)
    while (histogram.counts.length <= bin - histogram.from) histogram.counts.push(0)
    histogram.counts[bin - histogram.from] = (histogram.counts[bin - histogram.from] ?? 0) + count
    histogram.n += count
  }
  histogram.sum_ms = Math.round((histogram.sum_ms + sumMs) * 1000) / 1000
}

function addBuckets(buckets: number[], length: number, packed: readonly number[]): void {
  while (buckets.length < length) buckets.push(0)
  for (const entry of packed) buckets[entry % packing] = (buckets[entry % packing] ?? 0) + Math.floor(entry / packing)
}

/** Spans that differ only in how they went, or in an id that SQL left unfolded, share an operation. */
function groupsOf(
  rows: readonly ProfileRow[],
  descriptions: ReadonlyMap<string, Description>,
): { groups: Map<string, Group>; operations: Operation[] } {
  const ids = new Set(rows.map((row) => row.id))
  const described = [...descriptions]
    .filter(([id]) => ids.has(id))
    .map(([id, entry]) => ({ ...entry, id, key: operationKey(entry.identity) }))
    .sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
  const operations: Operation[] = []
  const groups = new Map<string, Group>()
  described.forEach((entry, place) => {
    const operation = (entry.key === described[place - 1]?.key && operations.at(-1)) || {
      ...entry.identity,
      count: 0,
      errors: 0,
      own_errors: 0,
      childless: 0,
      duration: emptyHistogram(),
      self: emptyHistogram(),
      reach: [],
      slowest_trace: '',
    }
    if (operation !== operations.at(-1)) operations.push(operation)
    groups.set(entry.id, { ...entry, operation, index: operations.length - 1 })
  })
  return { groups, operations }
}

function keepLongestSelf(operation: Operation, packed: number): void {
  const found = { ms: Math.floor(packed / packing) / 1000, bucket: packed % packing }
  const known = operation.longest_self
  if (!known || (found.ms - known.ms || found.bucket - known.bucket) > 0) operation.longest_self = found
}

function countSpans({ operation, status, failure }: Group, root: Group | undefined, row: ProfileRow): void {
  operation.count += row.n
  operation.slowest_trace ||= row.longest_trace
  addPacked(operation.duration, row.durations, row.duration_ms)
  if (row.whole) addPacked(operation.self, row.selves, row.self_ms)
  if (row.whole) keepLongestSelf(operation, row.longest_self)
  if (row.whole && row.child_id === '0') operation.childless += row.n
  if (status !== '0')
    operation.statuses = { ...operation.statuses, [status]: (operation.statuses?.[status] ?? 0) + row.n }
  if (root) {
    const known = operation.reach.find(([index]) => index === root.index)
    if (known) known.splice(1, 2, known[1] + row.requests, known[2] + row.n)
    else operation.reach.push([root.index, row.requests, row.n])
  }
  if (!failure) return
  operation.errors += row.n
  operation.own_errors += row.n - row.failed_below
  operation.failed_trace ??= row.longest_trace
  if (failure !== 'timeout' && failure !== 'refused' && failure !== 'dns' && failure !== 'reset') return
  operation.failures ??= { timeout: 0, refused: 0, dns: 0 }
  operation.failures[failure] = (operation.failures[failure] ?? 0) + row.n
}

function countChildren(edge: Edge, parent: Group, child: Group, row: ProfileRow): void {
  const [caller, callee] = [parent.operation, child.operation]
  const remote = caller.service !== callee.service || callee.kind === 'server' || callee.kind === 'consumer'
  const otherStatus = remote && parent.status !== '0' && child.status !== '0' && parent.status !== child.status
  edge.count += row.n
  edge.parents += row.first_children
  edge.last += row.last_children
  if (child.failure) {
    const { all = 0, last = 0 } = edge.fatal ?? {}
    edge.errors += row.n
    edge.fatal = parent.failure ? { all: all + row.n, last: last + row.last_children } : { all, last }
  } else if (parent.failure || otherStatus) edge.disowned += row.n
  // A message may wait in its queue for any length of time.
  if (callee.kind !== 'consumer') edge.skewed += row.skewed
  if (!remote) return
  edge.transit ??= emptyHistogram()
  addPacked(edge.transit, row.selves, row.self_ms)
}

function countOrphans(
  operations: readonly Operation[],
  groups: ReadonlyMap<string, Group>,
  rows: readonly ProfileRow[],
): void {
  const attached = new Map<Operation | undefined, number>()
  for (const { child_id, n } of rows) {
    const child = groups.get(child_id)?.operation
    attached.set(child, (attached.get(child) ?? 0) + n)
  }
  for (const operation of operations) {
    const orphans = operation.count - (attached.get(operation) ?? 0)
    if (orphans > 0 && !operation.root && !isConnection(operation)) operation.orphans = orphans
  }
}

/** Adds up one window's rows. The result does not depend on their order. */
export function assembleProfile(
  window: Window,
  unordered: readonly ProfileRow[],
  descriptions: ReadonlyMap<string, Description>,
): Omit<Profile, 'gauges' | 'logs'> {
  const rows = unordered.toSorted((a, b) => b.longest_us - a.longest_us || (a.longest_trace < b.longest_trace ? -1 : 1))
  const { groups, operations } = groupsOf(rows, descriptions)
  const bucket_ms = bucketMsOf(window)
  const bucketCount = bucketCountOf(window)
  const edges = new Map<number, Edge>()
  const services = new Map<string, ServiceActivity>(
    operations.map(({ service }) => [service, { service, spans: [], errors: [], pods: [] }]),
  )
  for (const row of rows) {
    const group = groups.get(row.id)
    const activity = group && services.get(group.operation.service)
    if (!group || !activity) continue
    if (row.first_row) {
      countSpans(group, groups.get(row.root_id), row)
      addBuckets(activity.spans, bucketCount, row.buckets)
      if (group.failure) addBuckets(activity.errors, bucketCount, row.buckets)
      for (const pod of row.pods.map((id) => id.toString(36))) if (!activity.pods.includes(pod)) activity.pods.push(pod)
    }
    const child = groups.get(row.child_id)
    if (!child || !row.whole) continue
    const [from, to] = [group.index, child.index]
    const edge = edges.get(from * operations.length + to) ?? {
      from,
      to,
      count: 0,
      parents: 0,
      last: 0,
      errors: 0,
      disowned: 0,
      skewed: 0,
    }
    edges.set(from * operations.length + to, edge)
    countChildren(edge, group, child, row)
  }
  countOrphans(operations, groups, rows)
  for (const operation of operations) operation.reach.sort((a, b) => a[0] - b[0])
  for (const activity of services.values()) activity.pods.sort()
  return {
    window,
    bucket_ms,
    spans: operations.reduce((sum, operation) => sum + operation.count, 0),
    operations,
    edges: [...edges.values()].sort((a, b) => a.from - b.from || a.to - b.to),
    services: [...services.values()],
  }
}
