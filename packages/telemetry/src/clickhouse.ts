import { ClickHouseError, ClickHouseLogLevel, createClient } from '@clickhouse/client'
import { setting, timeSettings, waitMs, withoutCredentials } from '@stumper/runtime'
import { BadInput, exitCodes, messageOf, StumperError, Unreachable } from '@stumper/shared'
import pRetry from 'p-retry'
import { z } from 'zod'
import { collectorTelemetry, type SqlParams, type SqlSource, shortReason, type Telemetry } from './sql-source.ts'

export const clickHouseSettings = z.object({
  ...timeSettings.shape,
  CLICKHOUSE_URL: setting.httpUrl().optional().describe("ClickHouse's HTTP address, usually on port 8123."),
  CLICKHOUSE_DATABASE: setting.text().default('otel').describe('The database that the collector writes.'),
  CLICKHOUSE_USER: setting.text().default('default').describe('A user who may select from that database.'),
  CLICKHOUSE_PASSWORD: setting.text().optional().describe("That user's password."),
  STUMPER_QUERY_MEMORY_MB: setting.count(4096).describe('The most memory that one query may take on the server.'),
  // A span is exported when it ends: aegis's slowest requests time out after 20 s, and batches on the way add 11 s.
  STUMPER_TELEMETRY_LAG_S: setting
    .seconds(35)
    .describe("How long after a window's end its slowest spans reach ClickHouse. It is not read sooner."),
  STUMPER_TELEMETRY_DEADLINE_S: setting
    .seconds(360)
    .describe("How long after a puzzle's end its spans may still arrive. Then it is verified on what there is."),
})
export type ClickHouseSettings = z.infer<typeof clickHouseSettings>

const advice = new Map([
  ['AUTHENTICATION_FAILED', 'Check CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.'],
  ['REQUIRED_PASSWORD', 'Set CLICKHOUSE_PASSWORD.'],
  ['ACCESS_DENIED', 'Grant CLICKHOUSE_USER the right to select from the database.'],
  ['READONLY', "Give CLICKHOUSE_USER a profile with readonly=2, so that stumper may set a query's limits."],
  ['TIMEOUT_EXCEEDED', 'Raise STUMPER_TIME_SCALE.'],
  ['MEMORY_LIMIT_EXCEEDED', 'Raise STUMPER_QUERY_MEMORY_MB.'],
])
const settingsAtFault = new Set(['AUTHENTICATION_FAILED', 'REQUIRED_PASSWORD', 'ACCESS_DENIED', 'READONLY'])
/** Leaves the server time to say that it gave up. */
const replyGraceMs = 5000

function explained(error: unknown, url: string): StumperError {
  if (!(error instanceof ClickHouseError)) {
    const where = withoutCredentials(url)
    return new Unreachable(`Cannot reach ClickHouse at ${where}: ${shortReason(messageOf(error))}.`, { cause: error })
  }
  const type = error.type ?? ''
  const message = `ClickHouse refused a query: ${shortReason(error.message)}. ${advice.get(type) ?? ''}`.trim()
  const exitCode = settingsAtFault.has(type) ? exitCodes.badInput : exitCodes.checkFailed
  return new StumperError(message, exitCode, { cause: error })
}

/** The collector's tables on a server. */
export interface ClickHouse extends Telemetry {
  database: string
  /** The bytes of a query that names its own `FORMAT`, as they arrive. It is tried again only until the first of them. */
  stream(sql: string, params: SqlParams, signal?: AbortSignal): AsyncIterable<Buffer>
}

/** Opens no connection until the first query. */
export function connectClickHouse(settings: ClickHouseSettings): ClickHouse {
  const url = settings.CLICKHOUSE_URL
  if (!url) throw new BadInput('CLICKHOUSE_URL is not set. Set it to the ClickHouse that holds the traces.')
  const { username, password } = new URL(url)
  const client = createClient({
    url,
    // The client prints a warning when the address overrides these.
    ...(username ? {} : { username: settings.CLICKHOUSE_USER }),
    ...(password ? {} : { password: settings.CLICKHOUSE_PASSWORD }),
    application: 'stumper',
    request_timeout: waitMs(settings, 'queryTimeout') + replyGraceMs,
    log: { level: ClickHouseLogLevel.OFF },
    clickhouse_settings: {
      max_execution_time: Math.ceil(waitMs(settings, 'queryTimeout') / 1000),
      max_memory_usage: String(settings.STUMPER_QUERY_MEMORY_MB * 2 ** 20),
      readonly: '2',
    },
  })
  const withRetries = <Result>(once: () => Promise<Result>, signal?: AbortSignal): Promise<Result> =>
    pRetry(once, {
      retries: 2,
      minTimeout: 200,
      randomize: true,
      signal,
      shouldRetry: (error) => !(error instanceof ClickHouseError),
    })
  const query: SqlSource['query'] = async (sql, params, signal) => {
    const once = async (): Promise<unknown[]> => {
      const result = await client.query({
        query: sql,
        query_params: params,
        format: 'JSONEachRow',
        abort_signal: signal,
      })
      return result.json()
    }
    try {
      return await withRetries(once, signal)
    } catch (error) {
      signal?.throwIfAborted()
      throw explained(error, url)
    }
  }
  const stream: ClickHouse['stream'] = async function* (sql, params, signal) {
    try {
      const open = () => client.exec({ query: sql, query_params: params, abort_signal: signal })
      yield* (await withRetries(open, signal)).stream
    } catch (error) {
      signal?.throwIfAborted()
      throw explained(error, url)
    }
  }
  const database = settings.CLICKHOUSE_DATABASE
  return { ...collectorTelemetry({ query, close: () => client.close() }, database), database, stream }
}
