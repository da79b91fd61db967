import { BadInput } from '@stumper/shared'
import { z } from 'zod'
import { failureTypeOf, gaugeTableName, spanTableName, type Telemetry } from './sql-source.ts'

export const spanColumns = [
  'Timestamp',
  'TraceId',
  'SpanId',
  'ParentSpanId',
  'ServiceName',
  'SpanName',
  'SpanKind',
  'Duration',
  'StatusCode',
  'StatusMessage',
  'ResourceAttributes',
  'SpanAttributes',
]
const gaugeColumns = ['TimeUnix', 'ServiceName', 'MetricName', 'Value', 'ResourceAttributes']

const columnsSchema = z.array(z.object({ table: z.string(), name: z.string(), type: z.string() }))

/** Throws for a missing table or column. A collector with no metrics pipeline has no gauge table, which is fine. */
export async function checkSchema(telemetry: Telemetry, signal?: AbortSignal): Promise<{ gauges: boolean }> {
  const { database } = telemetry
  if (database === undefined) return { gauges: telemetry.gaugeTable !== null }
  const sql = 'SELECT table, name, type FROM system.columns WHERE database = {database:String}'
  const columns = columnsSchema.parse(await telemetry.query(sql, { database }, signal))

  function exists(table: string, needed: readonly string[]): boolean {
    const types = new Map(columns.filter((column) => column.table === table).map(({ name, type }) => [name, type]))
    if (types.size === 0) return false
    for (const name of needed) {
      const type = types.get(name)
      const where = `ClickHouse's table ${database}.${table}`
      if (!type)
        throw new BadInput(`${where} has no column ${name}. It must be the one that the collector's exporter creates.`)
      if (name.endsWith('Attributes') && !type.startsWith('Map('))
        throw new BadInput(`${where} keeps ${name} as ${type}, not as a Map. Turn off the exporter's JSON columns.`)
    }
    return true
  }

  if (!exists(spanTableName, spanColumns))
    throw new BadInput(
      `ClickHouse has no table ${database}.${spanTableName}, or CLICKHOUSE_USER may not see it. Set CLICKHOUSE_DATABASE to the database that your collector writes.`,
    )
  return { gauges: exists(gaugeTableName, gaugeColumns) }
}

/** Looks at the schema only after a query has failed, to name what is missing. */
export async function withSchemaNamed<Result>(telemetry: Telemetry, work: Promise<Result>): Promise<Result> {
  try {
    return await work
  } catch (error) {
    if (/^(UNKNOWN|ILLEGAL|NO_SUCH)_/.test(failureTypeOf(error) ?? '')) await checkSchema(telemetry)
    throw error
  }
}
