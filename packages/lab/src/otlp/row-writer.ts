import { type ClickHouseClient, ClickHouseLogLevel, createClient } from '@clickhouse/client'
import { withoutCredentials } from '@stumper/runtime'
import { messageOf, Unreachable } from '@stumper/shared'
import { collectorTables, type ExporterTable, quoted } from '@stumper/telemetry'
import { rowText, type TelemetryRow } from '@stumper/telemetry/otlp'
import pLimit from 'p-limit'

/** While ClickHouse is slow, rows wait up to this many characters. Later ones are lost, and the loss is recorded. */
const mostWaiting = 64 * 2 ** 20

export interface Destination {
  url: string
  database: string
}

export interface Loss {
  atMs: number
  reason: string
}

/** Gathers rows, and inserts them a table at a time. */
export class RowWriter {
  lastLoss: Loss | undefined
  readonly #inTurn = pLimit(1)
  #client: ClickHouseClient | undefined
  #database = ''
  #waiting = new Map<ExporterTable, string[]>()
  #size = 0

  /** Makes the tables that are missing. */
  async open({ url, database }: Destination): Promise<void> {
    this.#database = quoted(database, '`')
    // An insert is not tried again, so it must not meet a kept connection just as that expires.
    this.#client = createClient({
      url,
      keep_alive: { enabled: false },
      request_timeout: 60_000,
      log: { level: ClickHouseLogLevel.OFF },
    })
    try {
      for (const query of collectorTables(database)) await this.#client.command({ query })
    } catch (error) {
      const where = withoutCredentials(url)
      throw new Unreachable(`The lab cannot make its tables in ClickHouse at ${where}: ${messageOf(error)}`)
    }
  }

  add(rows: readonly TelemetryRow[]): void {
    if (this.#size > mostWaiting) this.lastLoss = { atMs: Date.now(), reason: 'ClickHouse does not keep up' }
    else
      for (const { table, columns } of rows) {
        const lines = this.#waiting.get(table) ?? []
        const line = rowText(columns)
        this.#waiting.set(table, lines)
        lines.push(line)
        this.#size += line.length
      }
  }

  /** Resolves once all rows added so far are stored or lost. */
  flush(): Promise<void> {
    return this.#inTurn(async () => {
      const waiting = this.#waiting
      this.#waiting = new Map()
      this.#size = 0
      for (const [table, lines] of waiting) {
        const query = `INSERT INTO ${this.#database}.${table} FORMAT JSONEachRow\n${lines.join('\n')}`
        await this.#client?.command({ query }).catch((error) => {
          this.lastLoss = { atMs: Date.now(), reason: messageOf(error).slice(0, 200) }
        })
      }
    })
  }

  async close(): Promise<void> {
    await this.flush()
    await this.#client?.close()
  }
}
