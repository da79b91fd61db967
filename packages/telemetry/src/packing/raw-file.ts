import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { pipeline, type Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { decodeText } from '@stumper/runtime'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import { z } from 'zod'
import { decodeProtobuf, type OtlpSignal } from '../otlp/protobuf.ts'
import { rowsOf, type TelemetryRow } from '../otlp/rows.ts'
import { jaegerRows } from './jaeger.ts'
import { type JsonEntry, jsonEntries } from './json-entries.ts'
import { protobufRequests } from './protobuf-entries.ts'
import { isRcaEvalCase, rcaEvalRows } from './rcaeval.ts'

async function headOf(stream: Readable): Promise<Buffer> {
  for await (const chunk of stream) return chunk.subarray(0, 4096)
  return Buffer.alloc(0)
}

/** Opens a file anew at each call, unpacked if it is gzipped. */
async function openerOf(path: string): Promise<() => Readable> {
  const head = await headOf(createReadStream(path))
  if (head[0] !== 0x1f || head[1] !== 0x8b) return () => createReadStream(path)
  return () => pipeline(createReadStream(path), createGunzip(), () => 'its reader gets the error')
}

/** Protobuf may begin with a newline and a brace too, but soon has a byte that text has not. */
const isText = (head: Buffer): boolean => !/[^\P{Cc}\t\n\r]/u.test(decodeText(head))

/** Whether this is something that `packTelemetry` reads. */
export async function isRawTelemetry(path: string): Promise<boolean> {
  if (isRcaEvalCase(path)) return true
  const head = await openerOf(path)
    .then((open) => headOf(open()))
    .catch(() => Buffer.alloc(0))
  if (!isText(head)) return head.includes('service.name')
  return /"(resource(Spans|Logs|Metrics)|batches|traceID)"/.test(decodeText(head))
}

const readers: Record<string, (entry: unknown) => TelemetryRow[]> = {
  resourceSpans: (entry) => rowsOf('traces', { resourceSpans: [entry] }),
  batches: (entry) => rowsOf('traces', { resourceSpans: [entry] }),
  resourceLogs: (entry) => rowsOf('logs', { resourceLogs: [entry] }),
  resourceMetrics: (entry) => rowsOf('metrics', { resourceMetrics: [entry] }),
  data: jaegerRows,
}

function rowsOfEntry({ list, value, line }: JsonEntry): TelemetryRow[] {
  try {
    return readers[list]?.(value) ?? []
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : []
    const reason = issue ? `${issue.path.join('.')}: ${issue.message}` : messageOf(error)
    throw new BadInput(`Line ${line} ends an entry of ${list} that cannot be read: ${reason}.`)
  }
}

/** Protobuf does not say which signal it holds. Only one of the three reads as rows that make sense. */
const signals: [OtlpSignal, (row: TelemetryRow) => boolean][] = [
  ['traces', ({ columns }) => `${columns.TraceId}${columns.SpanId}`.length === 48],
  ['metrics', ({ atMs }) => atMs > 0],
  ['logs', ({ atMs }) => atMs > 0],
]

function rowsOfRequest(request: Buffer, number: number): TelemetryRow[] {
  const readings = signals.flatMap(([signal, makesSense]) => {
    try {
      const rows = rowsOf(signal, decodeProtobuf(signal, request))
      return rows.length === 0 || rows.some(makesSense) ? [rows] : []
    } catch {
      return []
    }
  })
  if (readings.length === 0) throw new BadInput(`Its entry ${number} is no OTLP request for traces, logs or metrics.`)
  return readings.find(({ length }) => length > 0) ?? []
}

async function* rowsOfFile(path: string): AsyncGenerator<TelemetryRow[]> {
  if (!(await stat(path)).isFile())
    throw new BadInput('It is neither a file nor an RCAEval case, which has inject_time.txt.')
  const open = await openerOf(path)
  const head = await headOf(open())
  if (head.length === 0) throw new BadInput('It is empty.')
  let entries = 0
  if (!isText(head)) for await (const request of protobufRequests(open(), head)) yield rowsOfRequest(request, ++entries)
  else
    for await (const entry of jsonEntries(open(), head)) {
      entries++
      yield rowsOfEntry(entry)
    }
  if (entries === 0)
    throw new BadInput(
      "It holds neither OTLP (resourceSpans, resourceLogs, resourceMetrics) nor Jaeger's list of traces (data).",
    )
}

/** The collector's rows for OTLP, Jaeger's JSON or an RCAEval case, a few at a time. */
export async function* rawRows(path: string): AsyncGenerator<TelemetryRow[]> {
  if (isRcaEvalCase(path)) return yield* rcaEvalRows(path)
  try {
    yield* rowsOfFile(path)
  } catch (error) {
    const code = String(codeOf(error))
    const reason = code.startsWith('Z_') ? `Its gzip is broken: ${messageOf(error)}.` : messageOf(error)
    throw new BadInput(`${path}: ${code === 'ENOENT' ? 'There is no such file.' : reason}`, { cause: error })
  }
}
