export type SqlParams = Readonly<Record<string, string | number>>

export interface Sql {
  sql: string
  params: SqlParams
}

/** Runs a read-only query with `{name:Type}` parameters, and returns its rows as JSON objects. */
export interface SqlSource {
  query(sql: string, params?: SqlParams, signal?: AbortSignal): Promise<unknown[]>
}

/** Spans, gauges and logs in the OpenTelemetry Collector's columns. Each table is whatever may follow `FROM`. */
export interface Telemetry extends SqlSource {
  spanTable: string
  gaugeTable: string | null
  logTable: string | null
  /** Where the tables are, unless they are files. */
  database?: string
  close(): Promise<void>
}

export const spanTableName = 'otel_traces'
export const gaugeTableName = 'otel_metrics_gauge'
export const logTableName = 'otel_logs'

export function quoted(text: string, quote: "'" | '`'): string {
  return quote + text.replaceAll('\\', '\\\\').replaceAll(quote, `\\${quote}`) + quote
}

/** The tables that the collector's ClickHouse exporter writes. */
export function collectorTelemetry(source: SqlSource & { close(): Promise<void> }, database = 'otel'): Telemetry {
  return {
    query: (sql, params, signal) => source.query(sql, params, signal),
    close: () => source.close(),
    database,
    spanTable: `${quoted(database, '`')}.${spanTableName}`,
    gaugeTable: `${quoted(database, '`')}.${gaugeTableName}`,
    logTable: `${quoted(database, '`')}.${logTableName}`,
  }
}

/** ClickHouse's own name for a failure, such as `UNKNOWN_TABLE`. */
export function failureTypeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined
  if ('type' in error && typeof error.type === 'string') return error.type
  return failureTypeOf(error.cause) ?? [...error.message.matchAll(/\(([A-Z][A-Z_]{5,})\)/g)].at(-1)?.[1]
}

/** The engine's messages repeat the whole query and may run to pages. */
export function shortReason(message: string): string {
  const reason = message.replace(/^.*?DB::Exception: /s, '').split(/\n|\.? In scope |: While executing/)[0] ?? ''
  return reason.slice(0, 300).replace(/[.\s]+$/, '')
}
