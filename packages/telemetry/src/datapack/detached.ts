import { randomBytes } from 'node:crypto'
import type { SqlSource, Telemetry } from '../sql-source.ts'

/**
 * Copies a datapack's tables into the engine's memory. The links through which it was read can then go:
 * they lie beside an opponent's folder, and lead to the pack's name and its `injection.json`.
 */
export async function detachedTelemetry(engine: SqlSource, source: Telemetry, namespace: string): Promise<Telemetry> {
  const database = `case_${randomBytes(8).toString('hex')}`
  const close = async (): Promise<void> => void (await engine.query(`DROP DATABASE IF EXISTS ${database} SYNC`))
  const copy = async (name: string, table: string): Promise<string> => {
    const create = `CREATE TABLE ${database}.${name} ENGINE = Memory SETTINGS compress = 1 AS SELECT * FROM ${table}`
    await source.query(create, { namespace })
    return `${database}.${name}`
  }
  try {
    await engine.query(`CREATE DATABASE ${database}`)
    const spanTable = await copy('spans', source.spanTable)
    const gaugeTable = source.gaugeTable && (await copy('gauges', source.gaugeTable))
    const logTable = source.logTable && (await copy('logs', source.logTable))
    return { query: (sql, params, signal) => engine.query(sql, params, signal), spanTable, gaugeTable, logTable, close }
  } catch (error) {
    await close()
    throw error
  }
}
