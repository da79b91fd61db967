import { connectionSpanNames } from '@stumper/analysis'
import { binCount, binsPerDoubling } from '@stumper/shared'
import { z } from 'zod'
import { failureWayOf, sqlArrayOf } from './failure-ways.ts'
import { readMapsWhole, spansOf } from './spans.ts'
import type { Sql, Telemetry } from './sql-source.ts'
import {
  bucketOf,
  inEitherWindow,
  isSecondWindow,
  maxBuckets,
  pairParams,
  sinceStart,
  type WindowPair,
  windowAround,
} from './window-pair.ts'

/** Bounds what reaches Node. A system stays far below this unless its span names hold ids that cannot be folded. */
export const maxRows = 100_000
/** A count and its bin or bucket travel as one number: count times this, plus the place. */
export const packing = 128
/** Clocks of two hosts differ by milliseconds; a skewed one is off by a second at least. */
const skewUs = 500_000

export const fieldSeparator = '\x1f'

/**
 * Enough folding to keep ids from multiplying the groups. `foldRoute` finishes the job on the few rows that remain.
 * A LowCardinality column is folded once for each distinct value.
 */
function roughlyFolded(column: string): string {
  return `replaceRegexpAll(replaceRegexpOne(cutQueryString(toLowCardinality(${column})), 'https?://[^/]*', ''), '/[^/ ]*[0-9][0-9][^/ ]*', '/*')`
}

/** gRPC's code 4 is DEADLINE_EXCEEDED, and often comes with no message. */
const failureText = "concat(message, ' ', attributes['error.type'], ' ', if(rpc_status = '4', 'deadline', rpc_status))"

const failureWay = `if(wrong, ${failureWayOf(failureText, 'span')}, '')`

const binOf = (us: string): string => `toUInt8(least(${binCount - 1}, ${binsPerDoubling} * log2(greatest(${us}, 1))))`

const bucket = bucketOf('start')

const packed = (places: number, place: string): string =>
  `arrayFilter(x -> x >= ${packing}, arrayMap((n, i) -> toFloat64(n * ${packing} + i), countResample(0, ${places}, 1)(${place}), range(${places})))`

/**
 * A span carries only the hash of its description, so that grouping by trace holds no text. The texts travel
 * as a legend: the first rows of each block hold the block's distinct descriptions, and the others nothing. The last of
 * them may not fit, where all rows differ, and so its own row brings it.
 */
const legend = `lowCardinalityKeys(described) AS listed_text, if(lowCardinalityIndices(described) >= blockSize(), toString(described), '') AS own_text`

export const rowSchema = z.object({
  w: z.number(),
  root_id: z.string(),
  id: z.string(),
  child_id: z.string(),
  /** A span has a row for each child, or one if it has none. It is counted where this is set. */
  first_row: z.number(),
  whole: z.number(),
  /** Pairs of an id and what it stands for. Each id of the result is in some row's legend, seldom its own. */
  legend: z.array(z.tuple([z.string(), z.string()])),
  n: z.number(),
  requests: z.number(),
  failed_below: z.number(),
  first_children: z.number(),
  last_children: z.number(),
  skewed: z.number(),
  /** Children that started after their parent had ended. */
  late: z.number(),
  duration_ms: z.number(),
  self_ms: z.number(),
  longest_us: z.number(),
  longest_trace: z.string(),
  /** Microseconds, packed with the span's bucket. */
  longest_self: z.number(),
  pods: z.array(z.number()),
  durations: z.array(z.number()),
  selves: z.array(z.number()),
  buckets: z.array(z.number()),
})
export type ProfileRow = z.infer<typeof rowSchema>

/**
 * One scan and no join. Within a trace each span is listed twice, under its own id and under its parent's, so that
 * sorting brings every parent and its children together. The result has a row per root, parent and child operation.
 * A span that only opens a connection is nobody's child: its time is the call's, and it is no sign of a callee.
 */
export function profileQuery(telemetry: Telemetry, namespace: string, windows: WindowPair): Sql {
  const spans = spansOf(telemetry, { namespace, window: windowAround(windows) })
  const sql = `
SELECT w, toString(root) AS root_id, toString(op) AS id, toString(child) AS child_id,
  place <= 1 AS first_row, whole,
  arrayMap(text -> (toString(cityHash64(text)), text), groupUniqArrayArrayIf(legends, leads AND place <= 1)) AS legend,
  toFloat64(count()) AS n, toFloat64(sum(first_in_trace)) AS requests, toFloat64(sum(child_failed)) AS failed_below,
  toFloat64(countIf(repeat = 1)) AS first_children, toFloat64(countIf(child_start = last_start)) AS last_children,
  toFloat64(countIf(child_start < start - ${skewUs} OR child_start > start + took + ${skewUs})) AS skewed,
  toFloat64(countIf(child_start > start + took)) AS late,
  sum(took) / 1000 AS duration_ms, sum(self) / 1000 AS self_ms,
  toFloat64(max(took)) AS longest_us, argMax(trace_id, took) AS longest_trace,
  toFloat64(max(self * ${packing} + ${bucket})) AS longest_self,
  groupUniqArray(32)(pod_id) AS pods,
  ${packed(binCount, binOf('took'))} AS durations,
  ${packed(binCount, binOf('self'))} AS selves,
  ${packed(maxBuckets, bucket)} AS buckets
FROM (
  SELECT w, trace_id, root, legends, head.1 = first_id AS leads, family[1] AS head, arrayPopFront(family) AS below,
    head.2 AS op, head.3 AS start, head.4 - start AS took, head.6 AS pod_id, head.7 AS first_in_trace,
    head.4 <= if(w, {b_end:Int64} - {b_start:Int64}, {a_end:Int64} - {a_start:Int64}) AS whole,
    below.2 AS children, below.3 AS child_starts, arrayMax(child_starts) AS last_start, arrayMax(below.5) AS child_failed,
    greatest(0, took - toInt64(arrayReduce('intervalLengthSum', child_starts, below.4))) AS self
  FROM (
    SELECT w, trace_id, root, legends, kept[1].1 AS first_id, arraySort(x -> x.1, arrayConcat(
        arrayZip(kept.1, kept.3, kept.4, kept.5, kept.6, kept.7, arrayMap(x -> x = 1, arrayEnumerateUniq(kept.3))),
        arrayMap(x -> (x.2 + 1, x.3, x.4, x.5, x.6, toUInt32(0), toUInt8(0)), kept))) AS listed,
      arraySplit((x, cut) -> cut, listed, arrayMap(x -> x = 1, arrayEnumerateUniq(arrayMap(x -> bitShiftRight(x, 1), listed.1)))) AS families
    FROM (
      SELECT w, trace_id, maxIf(op, parent_id = '') AS root,
        arrayConcat(groupArrayIf(listed_text, listed_text != ''), groupArrayIf(own_text, own_text != '')) AS legends,
        arrayZip(groupArray(bitShiftLeft(cityHash64(span_id), 1)) AS ids, groupArray(if(connects, 0, bitShiftLeft(cityHash64(parent_id), 1))),
          groupArray(op), groupArray(start), groupArray(start + duration_us), groupArray(wrong),
          groupArray(pod_id)) AS stored,
        arrayFilter((x, copy) -> copy = 1, stored, arrayEnumerateUniq(ids)) AS kept
      FROM (
        SELECT trace_id, span_id, parent_id, duration_us, failed OR http_status >= 400 AS wrong, toUInt32(cityHash64(pod)) AS pod_id,
          name IN ${sqlArrayOf(connectionSpanNames)} AS connects,
          ${isSecondWindow('start_us')} AS w,
          ${sinceStart('start_us')} AS start,
          toLowCardinality(concatWithSeparator('\\x1f', service, kind, if(parent_id = '', 'root', ''), protocol, verb,
            ${roughlyFolded('route')}, table_name, peer, code, toString(http_status),
            ${failureWay},
            ${roughlyFolded('name')})) AS described,
          toUInt64(cityHash64(described)) AS op, ${legend}
        FROM (${spans.sql})
        WHERE ${inEitherWindow('start_us')}
      )
      GROUP BY w, trace_id
    )
  )
  ARRAY JOIN families AS family
  WHERE family[1].1 % 2 = 0
)
LEFT ARRAY JOIN children AS child, child_starts AS child_start, arrayEnumerate(children) AS place, arrayEnumerateUniq(children) AS repeat
GROUP BY w, root, op, child, first_row, whole
LIMIT ${maxRows + 1}
${readMapsWhole}`
  return { sql, params: { ...spans.params, ...pairParams(windows) } }
}
