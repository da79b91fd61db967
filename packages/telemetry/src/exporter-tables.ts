import { quoted } from './sql-source.ts'

const label = 'LowCardinality(String)'
const map = `Map(${label}, String)`

export type ExporterTable =
  'otel_traces' | 'otel_logs' | 'otel_metrics_gauge' | 'otel_metrics_sum' | 'otel_metrics_histogram'

function bloomFilters(...columns: string[]): string {
  return columns
    .flatMap((column) => [
      `INDEX idx_${column}_keys mapKeys(${column}) TYPE bloom_filter(0.01) GRANULARITY 1`,
      `INDEX idx_${column}_values mapValues(${column}) TYPE bloom_filter(0.01) GRANULARITY 1`,
    ])
    .join(', ')
}

const metrics = (ownColumns: string): string => `(
    ResourceAttributes ${map}, ResourceSchemaUrl String, ScopeName String, ScopeVersion String,
    ScopeAttributes ${map}, ScopeDroppedAttrCount UInt32, ScopeSchemaUrl String, ServiceName ${label},
    MetricName String, MetricDescription String, MetricUnit String, Attributes ${map},
    StartTimeUnix DateTime64(9), TimeUnix DateTime64(9), ${ownColumns}, Flags UInt32,
    Exemplars Nested (FilteredAttributes ${map}, TimeUnix DateTime64(9), Value Float64, SpanId String, TraceId String),
    ${bloomFilters('ResourceAttributes', 'ScopeAttributes', 'Attributes')}
  ) ENGINE = MergeTree PARTITION BY toDate(TimeUnix)
    ORDER BY (ServiceName, MetricName, Attributes, toUnixTimestamp64Nano(TimeUnix))`

const definitions: Record<ExporterTable, string> = {
  otel_traces: `(
    Timestamp DateTime64(9), TraceId String, SpanId String, ParentSpanId String, TraceState String,
    SpanName ${label}, SpanKind ${label}, ServiceName ${label}, ResourceAttributes ${map},
    ScopeName String, ScopeVersion String, SpanAttributes ${map}, Duration UInt64,
    StatusCode ${label}, StatusMessage String,
    Events Nested (Timestamp DateTime64(9), Name ${label}, Attributes ${map}),
    Links Nested (TraceId String, SpanId String, TraceState String, Attributes ${map}),
    INDEX idx_trace_id TraceId TYPE bloom_filter(0.001) GRANULARITY 1,
    ${bloomFilters('ResourceAttributes', 'SpanAttributes')},
    INDEX idx_duration Duration TYPE minmax GRANULARITY 1
  ) ENGINE = MergeTree PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))`,
  otel_logs: `(
    Timestamp DateTime64(9), TimestampTime DateTime DEFAULT toDateTime(Timestamp), TraceId String, SpanId String,
    TraceFlags UInt8, SeverityText ${label}, SeverityNumber UInt8, ServiceName ${label}, Body String,
    ResourceSchemaUrl ${label}, ResourceAttributes ${map}, ScopeSchemaUrl ${label}, ScopeName String,
    ScopeVersion ${label}, ScopeAttributes ${map}, LogAttributes ${map},
    INDEX idx_trace_id TraceId TYPE bloom_filter(0.001) GRANULARITY 1,
    ${bloomFilters('ResourceAttributes', 'ScopeAttributes', 'LogAttributes')}
  ) ENGINE = MergeTree PARTITION BY toDate(TimestampTime)
    PRIMARY KEY (ServiceName, TimestampTime) ORDER BY (ServiceName, TimestampTime, Timestamp)`,
  otel_metrics_gauge: metrics('Value Float64'),
  otel_metrics_sum: metrics('Value Float64, AggregationTemporality Int32, IsMonotonic Bool'),
  otel_metrics_histogram: metrics(
    `Count UInt64, Sum Float64, BucketCounts Array(UInt64), ExplicitBounds Array(Float64), Min Float64, Max Float64,
    AggregationTemporality Int32`,
  ),
}

/**
 * The statements that make the tables of the OpenTelemetry Collector's ClickHouse exporter. Nothing in them expires.
 * With a `plainEngine` they have its columns alone, and no indexes, order or merges.
 */
export function collectorTables(database = 'otel', plainEngine?: 'StripeLog' | 'Memory'): string[] {
  const db = quoted(database, '`')
  return [
    `CREATE DATABASE IF NOT EXISTS ${db}`,
    ...Object.entries(definitions).map(
      ([table, body]) =>
        `CREATE TABLE IF NOT EXISTS ${db}.${table} ${plainEngine ? body.replace(/,\s*INDEX [\s\S]*/, `) ENGINE = ${plainEngine}`) : body}`,
    ),
  ]
}
