import { z } from 'zod'
import { failureWayOf, sqlArrayOf } from './failure-ways.ts'
import { readMapsWhole } from './spans.ts'
import { bucketOf, inEitherWindow, isSecondWindow, maxBuckets, sinceStart } from './window-pair.ts'

/** A service's rarer templates are counted as one for each severity. */
const templatesPerService = 200
const mostRows = 50_000
/** Only this much of a line, and of its exception, decides its template. */
const headBytes = 300
const longestTemplate = 140

const sourceFiles = ['java', 'kt', 'go', 'py', 'js', 'ts', 'rs', 'cs', 'rb', 'php', 'cpp', 'cc']

/** The queries' regular expressions. */
export const templatePatterns = {
  /** The message of a line in JSON or logfmt, or else the first line of the text. */
  message: String.raw`(?s)^(?:.*?\b(?:msg|message)"?[=:] ?"([^"]*)|([^\n]*)).*`,
  /** The line up to its place in the source, as in `CartService#41` or `cart.go:41`. */
  location: String.raw`^[^"\n]{0,120}?(?:\w#|\.(?:${sourceFiles.join('|')}):)\d+`,
  /** A word with a digit in it is a value. */
  number: String.raw`[\w-]*\d[\w-]*`,
  /** A word that may be a host's name, and so is no part of a path. */
  host: String.raw`(?:^|[^\w/.-]|//)([A-Za-z][\w-]*)`,
  /** After two words, a named value, a quote or a bracket starts the part that differs from line to line. */
  values: String.raw`^((?:[^A-Za-z]*[A-Za-z]\S* +){2}.*?)(?:\b[:=] ?[^* ]|["'{(]).*`,
}

const masked = (text: string): string => `replaceRegexpAll(${text}, {number:String}, '*')`

function headsOf(lines: string): string {
  return `SELECT ${isSecondWindow('time_us')} AS w, time_us, trace_id, span_id, service, level,
    concat(substring(body, 1, ${headBytes}), if(level = 0, '', concat('\\n', substring(exception, 1, ${headBytes})))) AS head
  FROM (${lines}) WHERE ${inEitherWindow('time_us')}`
}

/**
 * The template of a row's `head`. A line that names its place in the source is known by that, and any other by its words
 * before the first value. A complaint about a connection keeps all its words, since they name the peer.
 */
const templateColumns = `if(level = 0, 'other', ${failureWayOf('head', 'log')}) AS way,
  extract(head, {location:String}) AS located, toUInt32OrZero(extract(located, '[0-9]+$')) AS line,
  substring(${masked("replaceRegexpOne(head, {message:String}, '\\\\1\\\\2')")}, 1, ${longestTemplate}) AS words,
  if(way = 'other', replaceRegexpOne(words, {values:String}, '\\\\1'), words) AS wording,
  if(level = 0, '', arrayFirst(word -> word != service AND has(JSONExtract({peers:String}, 'Array(String)'), word),
    extractAll(head, {host:String}))) AS named,
  cityHash64(service, level, way, named, line, if(line > 0, ${masked('located')}, wording)) AS id`

/**
 * The same for lines that differ only in their numbers and ids, and found with no regular expression. Those then run once
 * for each shape, and not for each line. The letters a to f count as digits, but a source line's number is kept.
 */
const shape = `cityHash64(service, level, translate(head, '123456789abcdef', '000000000000000'),
  substring(head, multiSearchFirstPosition(head, ${sqlArrayOf(['#', ...sourceFiles.map((type) => `.${type}:`)])}), 10))`

export const templateRowSchema = z.object({
  /** 0 for the rest of a service's templates. */
  template: z.string(),
  service: z.string(),
  level: z.number(),
  failure: z.string(),
  peer: z.string(),
  source_line: z.number(),
  text: z.string(),
  traced: z.number(),
  /** Lines by time bucket. The second window's buckets count from `maxBuckets`. */
  places: z.array(z.number()),
  counts: z.array(z.number()),
})
export type TemplateRow = z.infer<typeof templateRowSchema>

/** A row for each template, with its lines in both windows. Lines are added up by shape, and then by template. */
export function templateQuery(lines: string): string {
  return `
SELECT toString(if(rank <= ${templatesPerService}, id, 0)) AS template, service, level,
  if(template = '0', 'other', any(way)) AS failure, if(template = '0', '', any(named)) AS peer,
  if(template = '0', 0, any(line)) AS source_line,
  toValidUTF8(if(template = '0', '*', any(least_wording))) AS text, toFloat64(sum(of_template)) AS traced,
  (sumMap(by_template.1, by_template.2) AS sums).1 AS places, arrayMap(n -> toFloat64(n), sums.2) AS counts
FROM (
  SELECT id, service, level, way, named, line, min(wording) AS least_wording, sum(of_shape) AS of_template,
    sumMap(by_shape.1, by_shape.2) AS by_template,
    row_number() OVER (PARTITION BY service ORDER BY sum(arraySum(by_shape.2)) DESC, id) AS rank
  FROM (
    SELECT service, level, of_shape, by_shape, ${templateColumns}
    FROM (
      SELECT any(its_service) AS service, any(its_level) AS level, min(least_head) AS head, sum(in_spans) AS of_shape,
        sumMap([place], [n]) AS by_shape
      FROM (
        SELECT ${shape} AS shape, toUInt8(w * ${maxBuckets} + ${bucketOf(sinceStart('time_us'))}) AS place, count() AS n,
          countIf(span_id != '') AS in_spans, any(service) AS its_service, any(level) AS its_level, min(head) AS least_head
        FROM (${headsOf(lines)}) GROUP BY shape, place
      )
      GROUP BY shape
    )
  )
  GROUP BY id, service, level, way, named, line
)
GROUP BY template, service, level ORDER BY service, text, source_line, level, template LIMIT ${mostRows}
${readMapsWhole}`
}

export const sequenceRowSchema = z.object({ w: z.number(), first: z.string(), second: z.string(), n: z.number() })
export type SequenceRow = z.infer<typeof sequenceRowSchema>

/**
 * Which template follows which within a span. Each of `services` gives one trace in as many as `strides` says. A template
 * counts where a span first has it, so a loop or a line that was stored twice changes nothing. The last is followed by 0.
 */
export function sequenceQuery(lines: string): string {
  const stride = `transform(service, JSONExtract({services:String}, 'Array(String)'), JSONExtract({strides:String}, 'Array(UInt32)'), toUInt32(1))`
  const sampled = `SELECT * FROM (${lines}) WHERE span_id != '' AND cityHash64(trace_id) % ${stride} = 0`
  return `
SELECT w, toString(earlier) AS first, toString(later) AS second, toFloat64(count()) AS n
FROM (
  SELECT w, arrayDistinct(arraySort(groupArray((time_us, line, id))).3) AS ids
  FROM (SELECT w, trace_id, span_id, time_us, ${templateColumns} FROM (${headsOf(sampled)}))
  GROUP BY w, trace_id, span_id
)
ARRAY JOIN ids AS earlier, arrayPushBack(arrayPopFront(ids), toUInt64(0)) AS later
GROUP BY w, earlier, later ORDER BY n DESC, w, earlier, later LIMIT ${mostRows}
${readMapsWhole}`
}
