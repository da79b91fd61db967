import { z } from 'zod'
import { inNamespace, inWindow, paramsOf, type Scope, serviceName } from './spans.ts'
import { logTableName, type Sql, type Telemetry } from './sql-source.ts'

const columnsSchema = z.array(z.object({ name: z.string(), type: z.string() }))

/** Where the table has this column it is the sort key, and only a bound on it keeps a query off older rows. */
const withinSeconds = `TimestampTime BETWEEN toDateTime(intDiv({start_ms:Int64}, 1000)) AND toDateTime(intDiv({end_ms:Int64}, 1000))`

/** Conditions that the table allows, or null when there is no table that can be read. */
async function extraConditions(telemetry: Telemetry, signal?: AbortSignal): Promise<string[] | null> {
  const { logTable, database } = telemetry
  if (database === undefined || !logTable) return logTable ? [] : null
  const sql = 'SELECT name, type FROM system.columns WHERE database = {database:String} AND table = {table:String}'
  const columns = columnsSchema.parse(await telemetry.query(sql, { database, table: logTableName }, signal))
  if (!columns.some(({ name, type }) => name === 'LogAttributes' && type.startsWith('Map('))) return null
  return columns.some(({ name }) => name === 'TimestampTime') ? [withinSeconds] : []
}

/** OpenTelemetry's numbers: 13 is the first warning, and 17 the first error. */
const levelOfText = (text: string): string =>
  `multiIf(match(${text}, '(?i)\\\\b(err|error|fatal|severe|critical|panic)\\\\b'), 2, match(${text}, '(?i)\\\\bwarn'), 1, 0)`

/**
 * A sub-query of the window's log lines under one spelling, or null where there are no logs. `level` is the index of
 * the line's severity, from its number, its text or else its first words. Kubernetes's events tell of the fault itself,
 * and are left out.
 */
export async function logLinesOf(telemetry: Telemetry, scope: Scope, signal?: AbortSignal): Promise<Sql | null> {
  const conditions = await extraConditions(telemetry, signal)
  if (!conditions) return null
  const sql = `SELECT toUnixTimestamp64Micro(Timestamp) AS time_us, TraceId AS trace_id, SpanId AS span_id,
    ${serviceName} AS service, Body AS body,
    multiIf(SeverityNumber >= 17, 2, SeverityNumber >= 13, 1, SeverityNumber > 0, 0,
      ${levelOfText("if(SeverityText != '', toString(SeverityText), substring(Body, 1, 60))")}) AS level,
    concat(LogAttributes['exception.type'], ' ', LogAttributes['exception.message']) AS exception
  FROM ${telemetry.logTable}
  WHERE ${[inWindow('Timestamp'), ...conditions, inNamespace].join(' AND ')}
    AND LogAttributes['event.domain'] != 'k8s' AND NOT mapContains(LogAttributes, 'k8s.event.reason')`
  return { sql, params: paramsOf(scope) }
}
