import { buffer } from 'node:stream/consumers'
import { type ClickHouseClient, ClickHouseLogLevel, createClient } from '@clickhouse/client'
import { withoutCredentials } from '@stumper/runtime'
import { messageOf, Unreachable } from '@stumper/shared'
import { type ClickHouse, clickHouseSettings, collectorTables, connectClickHouse, type Scope } from '@stumper/telemetry'
import { insertsOf, type SimulatedWindow } from './simulator/index.ts'

/** The sandbox's side of ClickHouse: it plays the collector, and reads back as aegis's own jobs do. */
export class SpanStore {
  readonly database: string
  /** The tables as stumper itself reads them. */
  readonly reader: ClickHouse
  readonly #url: string
  readonly #client: ClickHouseClient

  constructor(url: string, database: string) {
    this.database = database
    this.reader = connectClickHouse(clickHouseSettings.parse({ CLICKHOUSE_URL: url, CLICKHOUSE_DATABASE: database }))
    this.#url = url
    this.#client = createClient({ url, request_timeout: 120_000, log: { level: ClickHouseLogLevel.OFF } })
  }

  async createTables(): Promise<void> {
    try {
      for (const query of collectorTables(this.database)) await this.#client.command({ query })
    } catch (error) {
      const where = withoutCredentials(this.#url)
      throw new Unreachable(`The sandbox cannot make its tables in ClickHouse at ${where}: ${messageOf(error)}`)
    }
  }

  readonly insert = async (windows: SimulatedWindow[]): Promise<void> => {
    for (const { query, data } of insertsOf(windows, this.database))
      if (data) await this.#client.command({ query: `${query}\n${data}` })
  }

  /** 0 when there are none. */
  async newestSpanMs(): Promise<number> {
    const query = `SELECT toUnixTimestamp64Milli(max(Timestamp)) FROM ${this.database}.otel_traces FORMAT TabSeparated`
    return Number(String(await this.read(query)))
  }

  /** The query names its own format. It may use `inScope`. */
  async read(query: string, scope?: Scope): Promise<Buffer> {
    const query_params = scope && { namespace: scope.namespace, ...scope.window }
    return buffer((await this.#client.exec({ query, query_params })).stream)
  }

  async close(): Promise<void> {
    await Promise.all([this.#client.close(), this.reader.close()])
  }
}

export function inScope(timeColumn: string): string {
  return `${timeColumn} >= fromUnixTimestamp64Milli({start_ms:Int64}) AND ${timeColumn} < fromUnixTimestamp64Milli({end_ms:Int64})
    AND ResourceAttributes['k8s.namespace.name'] = {namespace:String}`
}
