import type { Window } from '@stumper/shared'
import type { Sql, Telemetry } from './sql-source.ts'

/** A namespace's slots are reused, so only the two together name a run. */
export interface Scope {
  namespace: string
  window: Window
}

/** The first of these attributes that has a value. Old and new conventions meet even within one trace. */
function firstOf(map: string, ...keys: string[]): string {
  const values = keys.map((key) => `${map}['${key}']`)
  return values.reduceRight((rest, value) => `if(${value} != '', ${value}, ${rest})`)
}

const attribute = (...keys: string[]): string => firstOf('SpanAttributes', ...keys)

/** Epoch numbers, because a date string would be read in the server's time zone. */
export function inWindow(column: string): string {
  return `${column} >= fromUnixTimestamp64Milli({start_ms:Int64}) AND ${column} < fromUnixTimestamp64Milli({end_ms:Int64})`
}

export const inNamespace = `(ResourceAttributes['service.namespace'] = {namespace:String}
    OR ResourceAttributes['k8s.namespace.name'] = {namespace:String})`

const workload = firstOf('ResourceAttributes', 'k8s.deployment.name', 'k8s.statefulset.name')

/** A mesh's sidecar reports as `<app>.<namespace>`, an SDK with no name as `unknown_service`, and a log file as nothing. */
export const serviceName = `multiIf(
      endsWith(ServiceName, concat('.', {namespace:String})),
      substring(toString(ServiceName), 1, length(ServiceName) - length({namespace:String}) - 1),
      ServiceName != '' AND NOT startsWith(ServiceName, 'unknown_service'), toString(ServiceName),
      ${workload} != '', ${workload}, toString(ServiceName))`

/** Many drivers name the verb and the tables only in the statement. */
const statement = `substring(${attribute('db.query.text', 'db.statement')}, 1, 2000)`
const statementVerb = `extract(if(SpanAttributes['db.query.summary'] != '', SpanAttributes['db.query.summary'], ${statement}), '(?i)^\\\\s*(select|insert|update|delete|replace)\\\\s')`
const statementTables = `arrayStringConcat(arrayDistinct(extractAll(${statement},
      '(?i)(?:^\\\\s*update|\\\\sfrom|\\\\sinto|\\\\sjoin)\\\\s+(?:\\\\W?\\\\w+\\\\W?\\\\.)?[^\\\\w(]?([a-z_]\\\\w*)')), ' ')`

/** Newer servers would read a map anew for each key that a query names, which is slower to plan and to run. */
export const readMapsWhole = 'SETTINGS optimize_functions_to_subcolumns = 0'

export function paramsOf({ namespace, window }: Scope): Sql['params'] {
  return { namespace, start_ms: Math.round(window.start_ms), end_ms: Math.round(window.end_ms) }
}

/** A sub-query of the spans that start in the window, under one spelling. A span that was stored twice comes twice. */
export function spansOf(telemetry: Pick<Telemetry, 'spanTable'>, scope: Scope): Sql {
  const sql = `SELECT
    TraceId AS trace_id, SpanId AS span_id,
    if(ParentSpanId = '0000000000000000', '', ParentSpanId) AS parent_id,
    ${serviceName} AS service, SpanName AS name,
    replaceOne(lower(SpanKind), 'span_kind_', '') AS kind,
    toUnixTimestamp64Micro(Timestamp) AS start_us,
    intDiv(greatest(toInt64(Duration), 0), 1000) AS duration_us,
    toUInt16OrZero(${attribute('http.response.status_code', 'http.status_code')}) AS http_status,
    ${attribute('rpc.grpc.status_code', 'rpc.response.status_code', 'rpc.status_code')} AS rpc_status,
    endsWith(lower(StatusCode), 'error') OR http_status >= 500 OR rpc_status NOT IN ('', '0', 'OK', 'ok') AS failed,
    StatusMessage AS message,
    ${attribute('http.request.method', 'http.method')} AS http_method,
    multiIf(
      http_method != '', 'http',
      ${attribute('db.system.name', 'db.system')} != '', 'db',
      ${attribute('rpc.system', 'rpc.system.name', 'rpc.service')} != '', 'rpc',
      SpanAttributes['messaging.system'] != '', 'messaging', '') AS protocol,
    ${attribute('db.operation.name', 'db.operation')} AS stated_verb,
    multiIf(http_method != '', upper(http_method), protocol != 'db', '',
      stated_verb != '', lower(stated_verb), lower(${statementVerb})) AS verb,
    ${attribute('http.route', 'url.path', 'http.target', 'url.full', 'http.url')} AS route,
    ${attribute('db.collection.name', 'db.sql.table')} AS stated_table,
    multiIf(stated_table != '' OR protocol != 'db', stated_table,
      SpanAttributes['db.query.summary'] != '',
      trim(replaceRegexpAll(SpanAttributes['db.query.summary'], '(?i)(^| )(select|insert|update|delete|replace)\\\\b', '')),
      ${statementVerb} != '', ${statementTables}, '') AS table_name,
    if(kind = 'server', '', ${attribute('server.address', 'net.peer.name')}) AS peer,
    if(SpanAttributes['code.function'] != '',
      concat(SpanAttributes['code.namespace'], '.', SpanAttributes['code.function']),
      SpanAttributes['code.function.name']) AS code,
    ${firstOf('ResourceAttributes', 'k8s.pod.name', 'pod.name', 'service.instance.id')} AS pod,
    SpanAttributes AS attributes
  FROM ${telemetry.spanTable}
  WHERE ${inWindow('Timestamp')} AND ${inNamespace}`
  return { sql, params: paramsOf(scope) }
}

/** A sub-query of the window's gauge samples. Kubelet rows name their workload, and their `ServiceName` is unreliable. */
export function gaugesOf(telemetry: Pick<Telemetry, 'gaugeTable'>, scope: Scope): Sql | null {
  if (!telemetry.gaugeTable) return null
  const sql = `SELECT
    toUnixTimestamp64Milli(toDateTime64(TimeUnix, 3)) AS time_ms,
    ${workload} AS workload,
    ResourceAttributes['k8s.pod.name'] AS pod,
    multiIf(workload != '', workload, ServiceName != '', toString(ServiceName),
      replaceRegexpOne(pod, '(-[0-9a-z]{6,10}-[0-9a-z]{5}|-[0-9]+)$', '')) AS service,
    MetricName AS metric, Value AS value
  FROM ${telemetry.gaugeTable}
  WHERE ${inWindow('TimeUnix')} AND ${inNamespace} AND isFinite(Value)`
  return { sql, params: paramsOf(scope) }
}
