import { PgInstrumentation } from '@opentelemetry/instrumentation-pg'
import type { z } from 'zod'
import { messageOf } from './errors.ts'
import { setting } from './settings.ts'
import { instrumented, log } from './telemetry.ts'

const pg = instrumented<typeof import('pg')>('pg', new PgInstrumentation({ requireParentSpan: true }))

const pool = new pg.Pool({
  connectionString: setting('DATABASE_URL'),
  max: 4,
  maxUses: 20,
  connectionTimeoutMillis: 1500,
  query_timeout: 1500,
})
pool.on('error', (error) => log.warn(`lost an idle database connection: ${messageOf(error)}`))

export async function query<Row>(row: z.ZodType<Row>, sql: string, values: unknown[] = []): Promise<Row[]> {
  const { rows } = await pool.query(sql, values)
  return rows.map((each) => row.parse(each))
}

export async function execute(sql: string, values: unknown[] = []): Promise<number> {
  const { rowCount } = await pool.query(sql, values)
  return rowCount ?? 0
}
