import { z } from 'zod'
import { failureWayOf } from './failure-ways.ts'
import { readMapsWhole } from './spans.ts'
import { bucketOf, inEitherWindow, isSecondWindow, maxBuckets, sinceStart } from './window-pair.ts'

/** A service's rarer templates are counted as one for each severity. */
const templatesPerService = 200
const mostRows = 50_000
/** Only this much of a line decides its template. */
const headBytes = 240
const longestTemplate = 120

/** The queries' regular expressions. They see a line in which every digit is a 0. */
export const templatePatterns = {
  /** The message of a line in JSON or logfmt, or else the first line of the text. */
  message: String.raw`(?s)^(?:.*?\b(?:msg|message)"?[=:] ?"([^"]*)|([^\n]*)).*`,
  /** The line up to its place in the source, as in `CartService#41` or `cart.go:41`. */
  location: String.raw`^[^"]{0,120}?(?:\w#|\.(?:java|kt|go|py|js|ts|rs|cs|rb|php|cpp|cc):)0+`,
  /** A word with a digit in it is a value. */
  number: String.raw`[\w-]*0[\w-]*`,
  /** After two words, a named value, a quote or a bracket starts the part that differs from line to line. */
  values: String.raw`^((?:[^A-Za-z]*[A-Za-z]\S* +){2}.*?)(?:\b[:=] ?[^* ]|["'{(]).*`,
}

const masked = (text: string): string => `replaceRegexpAll(${text}, {number:String}, '*')`
const withoutValues = (text: string): string => `replaceRegexpOne(${text}, {values:String}, '\\\\1')`

/**
 * Each line with the id of its template. A line that names its place in the source is known by that, and any other by
 * its words before the first value. A complaint about a connection keeps all its words, since they name the peer.
 *
 * The regular expressions run on a LowCardinality column, and so once for each distinct line of a block. Taking out a
 * line's own ids and levelling its digits is cheap, and leaves few distinct lines.
 */
function templated(lines: string): string {
  return `SELECT ${isSecondWindow('time_us')} AS w, time_us, trace_id, span_id, service, level,
    if(level = 0, 'other', ${failureWayOf(`concat(substring(body, 1, ${2 * headBytes}), ' ', exception)`, 'log')}) AS way,
    substring(body, 1, ${headBytes}) AS head,
    if(span_id = '' OR position(head, span_id) = 0, head, replaceOne(replaceOne(head, trace_id, ''), span_id, '')) AS plain,
    toLowCardinality(translate(plain, '123456789', '000000000')) AS shape,
    extract(shape, {location:String}) AS located, length(extract(located, '0*$')) AS digits,
    toUInt32OrZero(substring(plain, length(located) - digits + 1, digits)) AS line,
    substring(${masked("replaceRegexpOne(shape, {message:String}, '\\\\1\\\\2')")}, 1, ${longestTemplate}) AS words,
    cityHash64(service, level, way, line, multiIf(line > 0, cityHash64(${masked('located')}),
      way != 'other', cityHash64(words), cityHash64(${withoutValues('words')}))) AS id
  FROM (${lines}) WHERE ${inEitherWindow('time_us')}`
}

export const templateRowSchema = z.object({
  /** 0 for the rest of a service's templates. */
  template: z.string(),
  service: z.string(),
  level: z.number(),
  way: z.string(),
  source_line: z.number(),
  text: z.string(),
  traced: z.number(),
  /** Lines by time bucket. The second window's buckets count from `maxBuckets`. */
  places: z.array(z.number()),
  counts: z.array(z.number()),
})
export type TemplateRow = z.infer<typeof templateRowSchema>

/** A row for each template, with its lines in both windows. */
export function templateQuery(lines: string): string {
  return `
SELECT toString(if(rank <= ${templatesPerService}, id, 0)) AS template, of_service AS service, of_level AS level,
  if(template = '0', 'other', any(of_way)) AS way, if(template = '0', 0, any(of_line)) AS source_line,
  toValidUTF8(multiIf(template = '0', '*', way != 'other', any(sample), ${withoutValues('any(sample)')})) AS text,
  toFloat64(sum(in_spans)) AS traced, (sumMap(tally.1, tally.2) AS sums).1 AS places, arrayMap(n -> toFloat64(n), sums.2) AS counts
FROM (
  SELECT id, any(a_service) AS of_service, any(a_level) AS of_level, any(a_way) AS of_way, any(a_line) AS of_line,
    min(least_words) AS sample, sum(with_span) AS in_spans, sumMap([place], [n]) AS tally,
    row_number() OVER (PARTITION BY of_service ORDER BY sum(n) DESC, id) AS rank
  FROM (
    SELECT id, toUInt8(w * ${maxBuckets} + ${bucketOf(sinceStart('time_us'))}) AS place, count() AS n,
      countIf(span_id != '') AS with_span, any(service) AS a_service, any(level) AS a_level, any(way) AS a_way,
      any(line) AS a_line, min(words) AS least_words
    FROM (${templated(lines)}) GROUP BY id, place
  )
  GROUP BY id
)
GROUP BY template, service, level ORDER BY service, text, source_line, level, template LIMIT ${mostRows}
${readMapsWhole}`
}

export const sequenceRowSchema = z.object({ w: z.number(), first: z.string(), second: z.string(), n: z.number() })
export type SequenceRow = z.infer<typeof sequenceRowSchema>

/**
 * Which template follows which within a span, on one trace in `every`. A template counts where a span first has it, so
 * a loop or a line that was stored twice changes nothing. The last of a span is followed by 0.
 */
export function sequenceQuery(lines: string): string {
  const sampled = `SELECT * FROM (${lines}) WHERE span_id != '' AND cityHash64(trace_id) % {every:UInt32} = 0`
  return `
SELECT w, toString(earlier) AS first, toString(later) AS second, toFloat64(count()) AS n
FROM (
  SELECT w, arrayDistinct(arraySort(groupArray((time_us, line, id))).3) AS ids
  FROM (${templated(sampled)}) GROUP BY w, trace_id, span_id
)
ARRAY JOIN ids AS earlier, arrayPushBack(arrayPopFront(ids), toUInt64(0)) AS later
GROUP BY w, earlier, later ORDER BY n DESC, w, earlier, later LIMIT ${mostRows}
${readMapsWhole}`
}
