import { createReadStream, existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { decodeText } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { parse } from 'csv-parse'
import { z } from 'zod'
import { type TelemetryRow, timestamp } from '../otlp/rows.ts'

const injectTimeFile = 'inject_time.txt'

export function isRcaEvalCase(path: string): boolean {
  return existsSync(join(path, injectTimeFile))
}

export async function injectTimeMs(folder: string): Promise<number> {
  const seconds = Number(decodeText(await readFile(join(folder, injectTimeFile))))
  if (seconds > 0) return Math.round(seconds * 1000)
  throw new BadInput(`${join(folder, injectTimeFile)} must hold a time in epoch seconds.`)
}

const number = z.string().trim().min(1).transform(Number).pipe(z.number().min(0).max(9e18))
const text = z.string().default('')
const spanSchema = z.object({
  traceID: z.string(),
  spanID: z.string(),
  parentSpanID: text,
  serviceName: z.string(),
  operationName: z.string(),
  startTime: number,
  duration: number,
  statusCode: text,
})
const lineSchema = z.object({ timestamp: number, container_name: z.string(), message: text, level: text })
const samplesSchema = z.object({ time: number }).catchall(z.string())

function spanRow(record: unknown): TelemetryRow[] {
  const span = spanSchema.parse(record)
  // The column holds gRPC's status or HTTP's, whichever the call had.
  const code = Number(span.statusCode)
  const columns = {
    ServiceName: span.serviceName,
    ResourceAttributes: {},
    Timestamp: timestamp(BigInt(Math.round(span.startTime)) * 1000n),
    Duration: String(Math.round(span.duration * 1000)),
    TraceId: span.traceID,
    SpanId: span.spanID,
    ParentSpanId: span.parentSpanID,
    SpanName: span.operationName,
    StatusCode: (code > 0 && code < 100) || code >= 500 ? 'Error' : 'Unset',
  }
  return [{ table: 'otel_traces', atMs: span.startTime / 1000, columns }]
}

function logRow(record: unknown): TelemetryRow[] {
  const { timestamp: nanos, container_name, message, level } = lineSchema.parse(record)
  const Timestamp = timestamp(BigInt(Math.round(nanos)))
  const columns = { ServiceName: container_name, ResourceAttributes: {}, Timestamp, SeverityText: level, Body: message }
  return [{ table: 'otel_logs', atMs: nanos / 1e6, columns }]
}

/** RCAEval gives CPU in percent of a core. Its other metrics keep their names. */
const gauges = new Map<string, [name: string, factor: number]>([
  ['cpu', ['k8s.pod.cpu.usage', 0.01]],
  ['mem', ['k8s.pod.memory.working_set', 1]],
])

function gaugeRows(record: unknown): TelemetryRow[] {
  const { time, ...samples } = samplesSchema.parse(record)
  const TimeUnix = timestamp(BigInt(Math.round(time * 1000)) * 1_000_000n)
  return Object.entries(samples).flatMap(([column, value]): TelemetryRow[] => {
    const [, ServiceName, metric = ''] = /^([^_]+)_(.+)$/.exec(column) ?? []
    if (!ServiceName || !value || !Number.isFinite(Number(value))) return []
    const [MetricName, factor] = gauges.get(metric) ?? [metric, 1]
    const columns = { ServiceName, ResourceAttributes: {}, TimeUnix, MetricName, Value: Number(value) * factor }
    return [{ table: 'otel_metrics_gauge', atMs: time * 1000, columns }]
  })
}

async function* rowsOfTable(path: string, rowsOf: (record: unknown) => TelemetryRow[]): AsyncGenerator<TelemetryRow[]> {
  const options = { bom: true, columns: true, skip_empty_lines: true, relax_quotes: true, info: true }
  const records = pipeline(
    createReadStream(path),
    parse({ ...options, max_record_size: 2 ** 20 }),
    () => 'the loop throws it',
  )
  let line = 1
  try {
    for await (const { record, info } of records) {
      line = info.lines
      yield rowsOf(record)
    }
  } catch (error) {
    const column = error instanceof z.ZodError && error.issues[0]?.path[0]
    throw new BadInput(
      `${path}: ${column ? `Line ${line} has no usable ${String(column)}` : messageOf(error).slice(0, 200)}.`,
    )
  }
}

export async function* rcaEvalRows(folder: string): AsyncGenerator<TelemetryRow[]> {
  const first = (...names: string[]): string | undefined => names.map((name) => join(folder, name)).find(existsSync)
  const [traces, logs, metrics] = [
    first('traces.csv'),
    first('logs.csv'),
    first('simple_metrics.csv', 'data.csv', 'metrics.csv'),
  ]
  if (!traces) throw new BadInput(`${folder} has no traces.csv. stumper needs spans, which RCAEval's RE1 cases lack.`)
  yield* rowsOfTable(traces, spanRow)
  if (logs) yield* rowsOfTable(logs, logRow)
  if (metrics) yield* rowsOfTable(metrics, gaugeRows)
}
