import { insertsOf, loadSystem, simulateWindow } from '@stumper/sandbox/simulator'
import type { Leaf } from '@stumper/shared'
import { collectorTables } from '@stumper/telemetry'

const start_ms = Date.UTC(2026, 0, 1, 12)
const windowMs = 300_000
export const namespace = 'shop0'
export const windows = {
  normal: { start_ms, end_ms: start_ms + windowMs },
  abnormal: { start_ms: start_ms + windowMs, end_ms: start_ms + 2 * windowMs },
}
export const leaves: Leaf[] = [
  { chaos_type: 'NetworkDelay', app: 'storefront', target: { target_service: 'cart' }, params: { latency: 300 } },
]

type Execute = (sql: string) => Promise<string>

/** Simulates the puzzle once, with about 20,000 spans. The larger tables repeat its requests under new ids. */
export async function loadSeed(execute: Execute): Promise<void> {
  const run = { model: await loadSystem({ system: 'shop' }), namespace, seed: 1, spansPerWindow: 10_200 }
  const simulated = [
    simulateWindow({ ...run, window: windows.normal }),
    simulateWindow({ ...run, window: windows.abnormal, leaves }),
  ]
  for (const statement of collectorTables('seed')) await execute(statement)
  for (const { query, data } of insertsOf(simulated, 'seed')) await execute(`${query}\n${data}`)
}

const renamed = (id: string): string => `leftPad(hex(cityHash64(${id}, copy)), 16, '0')`

/** The ids of the seed's span `s` in the repeat `copy`. */
export const copyOfSeed = `concat(${renamed('s.TraceId')}, substring(s.TraceId, 17)) AS TraceId, ${renamed('s.SpanId')} AS SpanId,
  if(s.ParentSpanId = '', '', ${renamed('s.ParentSpanId')}) AS ParentSpanId`

/**
 * `copies` of the seed in the windows, and as many again in each of `earlier` stretches of the same day.
 * A part holds one service's whole day, as merges would leave it, so no part can be skipped for its times.
 */
export async function loadCopies(execute: Execute, database: string, copies: number, earlier: number): Promise<void> {
  for (const statement of collectorTables(database)) await execute(statement)
  await execute(`SYSTEM STOP MERGES ${database}.otel_traces`)
  await execute(`INSERT INTO ${database}.otel_metrics_gauge SELECT * FROM seed.otel_metrics_gauge`)
  for (const service of (await execute('SELECT DISTINCT ServiceName FROM seed.otel_traces')).trim().split('\n'))
    await execute(`INSERT INTO ${database}.otel_traces
      SELECT s.* REPLACE (
        s.Timestamp - toIntervalSecond(intDiv(copy, ${copies}) * ${(2 * windowMs) / 1000 + 60}) AS Timestamp,
        ${copyOfSeed})
      FROM (SELECT number AS copy FROM numbers(${copies * (earlier + 1)})) AS c, (SELECT * FROM seed.otel_traces WHERE ServiceName = '${service}') AS s
      SETTINGS min_insert_block_size_rows = 4000000, min_insert_block_size_bytes = 0`)
}

/** A log line for each span, with a time, a source line, numbers and an id. */
export async function loadLogs(execute: Execute, database: string): Promise<void> {
  await execute(`INSERT INTO ${database}.otel_logs (Timestamp, TraceId, SpanId, SeverityText, SeverityNumber, ServiceName, Body, ResourceAttributes)
    SELECT Timestamp, TraceId, if(ParentSpanId = '', SpanId, ParentSpanId), if(StatusCode = 'Error', 'ERROR', 'INFO') AS level,
      if(StatusCode = 'Error', 17, 9), ServiceName,
      concat(formatDateTime(Timestamp, '%H:%i:%S'), ' ', level, ' Handler#', toString(cityHash64(SpanName) % 400), ' ', SpanName,
        ' took ', toString(intDiv(Duration, 1000000)), ' ms for user u', toString(cityHash64(TraceId) % 5000),
        ', order ', toString(reinterpretAsUUID(sipHash128(TraceId))), ' ', StatusMessage),
      ResourceAttributes
    FROM ${database}.otel_traces`)
}

/** The least that any comparison of callers and callees must do: pair them, and count. */
export function bareJoin(database: string): string {
  const spans = `FROM ${database}.otel_traces WHERE ResourceAttributes['service.namespace'] = '${namespace}'
    AND Timestamp >= fromUnixTimestamp64Milli(${windows.normal.start_ms}) AND Timestamp < fromUnixTimestamp64Milli(${windows.abnormal.end_ms})`
  return `SELECT parent.ServiceName, child.ServiceName, count()
    FROM (SELECT TraceId, ParentSpanId, ServiceName ${spans}) AS child
    JOIN (SELECT TraceId, SpanId, ServiceName ${spans}) AS parent ON child.TraceId = parent.TraceId AND child.ParentSpanId = parent.SpanId
    GROUP BY 1, 2`
}
