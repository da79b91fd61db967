import { z } from 'zod'
import { quoted, type SqlSource } from '../sql-source.ts'

/** What one pair of a datapack's Parquet files, `normal_<name>` and `abnormal_<name>`, is read from. */
interface Signal {
  table: string
  time: string
  /** Which rows belong to the namespace. */
  filter: string
  /** Gets the rows as a sub-query named `source`. */
  select(from: string): string
}

const asJson = (...columns: string[]): string =>
  columns.map((column) => `toJSONString(source.${column}) AS ${column}`).join(', ')

const inNamespace =
  "{namespace:String} IN (ResourceAttributes['service.namespace'], ResourceAttributes['k8s.namespace.name'])"

/** A network observer's metrics name the namespace and the workload on each point, and not on the resource. */
const metricsOfNamespace = `(${inNamespace}
  OR {namespace:String} IN (Attributes['source_namespace'], Attributes['destination_namespace'])
  OR arrayExists(end -> startsWith(Attributes[end], {namespace:String} || '/'), ['source', 'destination']))`
const workload = `arrayFirst(name -> name != '', [
  source.Attributes['source_workload'], source.Attributes['destination_workload'],
  source.ResourceAttributes['k8s.deployment.name'], source.ResourceAttributes['k8s.statefulset.name'],
  toString(source.ServiceName)]) AS ServiceName, MetricUnit, ${asJson('ResourceAttributes', 'Attributes')}`

const metrics = (table: string, columns: string): Signal => ({
  table,
  time: 'TimeUnix',
  filter: metricsOfNamespace,
  select: (from) =>
    `SELECT TimeUnix, MetricName, ${columns} FROM ${from} ORDER BY TimeUnix, MetricName, ResourceAttributes`,
})

const spans = { table: 'otel_traces', time: 'Timestamp', filter: inNamespace }

/** The files and columns of aegis's datapacks. */
const signals: Record<string, Signal> = {
  traces: {
    ...spans,
    select: (from) => `SELECT Timestamp, TraceId, SpanId, ParentSpanId, TraceState, SpanName, SpanKind, ServiceName,
      ${asJson('ResourceAttributes', 'SpanAttributes')}, Duration, StatusCode, StatusMessage
      FROM ${from} ORDER BY Timestamp, TraceId, SpanId`,
  },
  // The exporter's own table of these has no namespace, so it would bring in the neighbours' traces.
  trace_id_ts: {
    ...spans,
    select: (from) =>
      `SELECT TraceId, min(Timestamp) AS Start, max(Timestamp) AS End FROM ${from} GROUP BY TraceId ORDER BY Start, TraceId`,
  },
  logs: {
    table: 'otel_logs',
    time: 'Timestamp',
    // Kubernetes's events tell of the fault itself.
    filter: `${inNamespace} AND LogAttributes['event.domain'] != 'k8s'`,
    select: (from) => `SELECT Timestamp, toDateTime64(toDateTime(Timestamp), 3) AS TimestampTime, TraceId, SpanId,
      SeverityText, SeverityNumber, ServiceName, Body, ${asJson('ResourceAttributes', 'LogAttributes')}
      FROM ${from} ORDER BY Timestamp, ServiceName`,
  },
  metrics: metrics('otel_metrics_gauge', `MetricDescription, Value, ${workload}`),
  metrics_sum: metrics('otel_metrics_sum', `MetricDescription, Value, ${workload}`),
  metrics_histogram: metrics(
    'otel_metrics_histogram',
    `${workload}, Count, Sum, BucketCounts, ExplicitBounds, Min, Max, AggregationTemporality`,
  ),
}

const start = 'fromUnixTimestamp64Milli({start_ms:Int64})'
const end = 'fromUnixTimestamp64Milli({end_ms:Int64})'
const asParquet = `SETTINGS optimize_functions_to_subcolumns = 0, output_format_parquet_string_as_string = 1,
  output_format_json_escape_forward_slashes = 0 FORMAT Parquet`

const columnsSchema = z.array(z.object({ table: z.string(), name: z.string() }))

/**
 * By signal, the query for one window's Parquet file, with the parameters `namespace`, `start_ms` and `end_ms`. A signal
 * for which the collector has no table is left out.
 */
export async function parquetQueries(
  source: SqlSource,
  database: string,
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  const sql = "SELECT table, name FROM system.columns WHERE database = {database:String} AND name LIKE 'Time%'"
  const columns = columnsSchema.parse(await source.query(sql, { database }, signal))
  const has = (table: string, name: string): boolean => columns.some((one) => one.table === table && one.name === name)
  const queries = new Map<string, string>()
  for (const [name, { table, time, filter, select }] of Object.entries(signals)) {
    if (!has(table, time)) continue
    const conditions = [`${time} >= ${start}`, `${time} < ${end}`, filter]
    // Where the logs have this column, it is their partition key.
    if (has(table, 'TimestampTime'))
      conditions.push(`TimestampTime BETWEEN toDateTime(${start}) AND toDateTime(${end})`)
    const rows = `SELECT * FROM ${quoted(database, '`')}.${table} WHERE ${conditions.join(' AND ')}`
    queries.set(name, `${select(`(${rows}) AS source`)} ${asParquet}`)
  }
  return queries
}
