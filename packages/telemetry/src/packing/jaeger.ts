import { z } from 'zod'
import { spanKinds, type TelemetryRow, timestamp } from '../otlp/rows.ts'

const tagsSchema = z
  .array(z.object({ key: z.string(), value: z.unknown() }))
  .nullish()
  .transform(
    (tags): Record<string, string> => Object.fromEntries((tags ?? []).map(({ key, value }) => [key, String(value)])),
  )
const processSchema = z.object({ serviceName: z.string(), tags: tagsSchema })
const microseconds = z.coerce.number().min(0).max(9e15)

const traceSchema = z.object({
  processes: z.record(z.string(), processSchema).nullish(),
  spans: z.array(
    z.object({
      traceID: z.string(),
      spanID: z.string(),
      parentSpanID: z.string().nullish(),
      operationName: z.string(),
      references: z
        .array(z.object({ refType: z.string(), traceID: z.string().optional(), spanID: z.string() }))
        .nullish(),
      startTime: microseconds,
      duration: microseconds,
      processID: z.string().nullish(),
      process: processSchema.nullish(),
      tags: tagsSchema,
    }),
  ),
})

/** The rows of one trace, as Jaeger's query API and its download button give it. */
export function jaegerRows(trace: unknown): TelemetryRow[] {
  const { processes, spans } = traceSchema.parse(trace)
  return spans.map((span) => {
    const {
      'span.kind': kind,
      error,
      'otel.status_code': status,
      'otel.status_description': message,
      ...tags
    } = span.tags
    const process = span.process ?? processes?.[span.processID ?? '']
    if (!process) throw new Error(`the span ${span.spanID} names no process of its trace`)
    const references = (span.references ?? []).filter(({ traceID = span.traceID }) => traceID === span.traceID)
    const parent = references.find(({ refType }) => refType === 'CHILD_OF') ?? references[0]
    const columns = {
      ServiceName: process.serviceName,
      ResourceAttributes: process.tags,
      Timestamp: timestamp(BigInt(Math.round(span.startTime)) * 1000n),
      Duration: String(Math.round(span.duration * 1000)),
      TraceId: span.traceID,
      SpanId: span.spanID,
      ParentSpanId: parent?.spanID ?? span.parentSpanID ?? '',
      SpanName: span.operationName,
      SpanKind: spanKinds.find((name) => name.toLowerCase() === kind) ?? spanKinds[0],
      SpanAttributes: tags,
      StatusCode: error === 'true' || status === 'ERROR' ? 'Error' : 'Unset',
      StatusMessage: message ?? '',
    }
    return { table: 'otel_traces', atMs: (span.startTime + span.duration) / 1000, columns }
  })
}
