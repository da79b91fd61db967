import {
  connectionFailureSchema,
  getOrInsert,
  groupBy,
  type Logs,
  type LogTemplate,
  severities,
  type Window,
} from '@stumper/shared'
import { z } from 'zod'
import { logLinesOf } from './log-lines.ts'
import {
  type SequenceRow,
  sequenceQuery,
  sequenceRowSchema,
  type TemplateRow,
  templatePatterns,
  templateQuery,
  templateRowSchema,
} from './log-queries.ts'
import type { Telemetry } from './sql-source.ts'
import { bucketCountOf, maxBuckets, pairParams, type WindowPair, windowAround } from './window-pair.ts'

/** The order of lines is read from about this many of them, which bounds that query's memory. */
const linesInSequences = 30_000

/** Leaves out what a logger puts on every line: the time, the severity, and the span's ids. */
function tidied(text: string): string {
  const words = text
    .replace(/^([*\s:.,/-]+ )?((TRACE|DEBUG|INFO|WARN(ING)?|ERROR|FATAL) )?/, '')
    .replace(/\b(trace|span)_?id[:=] ?\*/gi, '')
  return words.replace(/\s+/g, ' ').trim()
}

function assembleLogs(
  w: number,
  window: Window,
  rows: readonly TemplateRow[],
  sequences: readonly SequenceRow[],
): Logs {
  const templates: LogTemplate[] = []
  const indexes = new Map<string, number>()
  const volumes = new Map<string, Logs['volumes'][number]>()
  for (const { template, service, level, failure, peer, source_line, text, places, counts } of rows) {
    const own = places.flatMap((place, at) =>
      Math.floor(place / maxBuckets) === w ? [{ bucket: place % maxBuckets, count: counts[at] ?? 0 }] : [],
    )
    if (!own[0]) continue
    const severity = severities[level] ?? 'info'
    const { lines } = getOrInsert(volumes, `${service}\0${severity}`, () => ({
      service,
      severity,
      lines: new Array<number>(bucketCountOf(window)).fill(0),
    }))
    for (const { bucket, count } of own) lines[bucket] = (lines[bucket] ?? 0) + count
    if (template !== '0') indexes.set(template, templates.length)
    templates.push({
      service,
      severity,
      text: tidied(text),
      line: source_line || undefined,
      failure: connectionFailureSchema.safeParse(failure).data,
      peer: peer || undefined,
      count: own.reduce((sum, { count }) => sum + count, 0),
      first_bucket: own[0].bucket,
      spans: 0,
      next: [],
    })
  }
  for (const { first, second, n } of sequences.filter((row) => row.w === w)) {
    const [template, next] = [templates[indexes.get(first) ?? -1], indexes.get(second)]
    if (!template) continue
    template.spans += n
    if (next !== undefined) template.next.push([next, n])
  }
  return { templates, volumes: [...volumes.values()] }
}

/** Each service gets the same share of the sample, so that a quiet one keeps all its lines. Nothing if no line is in a span. */
function sampleOf(rows: readonly TemplateRow[]): { services: string; strides: string } | undefined {
  const linesIn = (some: readonly TemplateRow[]): number => some.reduce((sum, row) => sum + row.traced, 0)
  const byService = groupBy(
    rows.filter((row) => row.traced > 0),
    (row) => row.service,
  )
  if (byService.size === 0) return undefined
  const share = linesIn(rows) <= linesInSequences ? linesInSequences : linesInSequences / byService.size
  const strides = [...byService.values()].map((own) => Math.ceil(linesIn(own) / share))
  return { services: JSON.stringify([...byService.keys()]), strides: JSON.stringify(strides) }
}

/**
 * Each window's logs as templates, or nothing where neither has a line. No line leaves ClickHouse.
 * `peers` are the services that a line may name.
 */
export async function readLogs(
  telemetry: Telemetry,
  namespace: string,
  windows: WindowPair,
  peers: readonly string[],
  signal?: AbortSignal,
): Promise<[Logs, Logs] | undefined> {
  const lines = await logLinesOf(telemetry, { namespace, window: windowAround(windows) }, signal)
  if (!lines) return undefined
  const params = { ...lines.params, ...pairParams(windows), ...templatePatterns, peers: JSON.stringify(peers) }
  const rows = z.array(templateRowSchema).parse(await telemetry.query(templateQuery(lines.sql), params, signal))
  if (rows.length === 0) return undefined
  const sample = sampleOf(rows)
  const found = sample ? await telemetry.query(sequenceQuery(lines.sql), { ...params, ...sample }, signal) : []
  const sequences = z.array(sequenceRowSchema).parse(found)
  return [assembleLogs(0, windows[0], rows, sequences), assembleLogs(1, windows[1], rows, sequences)]
}
