import { exitCodes, messageOf, StumperError, Unreachable } from '@stumper/shared'
import { quoted, type SqlParams, type SqlSource, shortReason } from './sql-source.ts'

export interface Embedded extends SqlSource {
  close(): Promise<void>
}

const mib = 2 ** 20

/** Grouping spills to the temporary directory, and parquet is read a little ahead, so that memory grows slowly with a pack. */
const limits = Object.entries({
  max_execution_time: 600,
  max_memory_usage: 8192 * mib,
  max_threads: 2,
  max_bytes_before_external_group_by: 96 * mib,
  input_format_parquet_memory_high_watermark: 16 * mib,
  input_format_parquet_max_block_size: 8192,
  // The parquet reader loses a computed column that a filter and the rest of the query both use.
  optimize_move_to_prewhere: 0,
}).map(([name, value]) => `${name} = ${value}`)

async function loadChdb(): Promise<typeof import('chdb')> {
  try {
    return await import('chdb')
  } catch (error) {
    const reason = shortReason(messageOf(error))
    throw new Unreachable(`Reading datapacks needs the optional package chdb (Linux or macOS): ${reason}.`)
  }
}

/** ClickHouse reads a parameter's value as a tab-separated field. */
function assignments(params: SqlParams): string[] {
  return Object.entries(params).map(([name, value]) => {
    const field = String(value).replaceAll('\\', '\\\\').replaceAll('\t', '\\t').replaceAll('\n', '\\n')
    return `param_${name} = ${quoted(field, "'")}`
  })
}

// chdb allows one data directory to a process, so every user shares one, and it goes when the last of them leaves.
let shared: { keeper: import('chdb').Session; users: number } | undefined

/** ClickHouse's own engine inside this process, on a temporary directory. */
export async function openEmbedded(): Promise<Embedded> {
  const { Session } = await loadChdb()
  shared ??= { keeper: new Session(), users: 0 }
  const engine = shared
  engine.users += 1
  const running = new Set<Promise<unknown>>()
  let closed = false

  async function run(sql: string, params: SqlParams): Promise<unknown[]> {
    // Parameters stay on a session, so each query has its own.
    const session = new Session(engine.keeper.path)
    try {
      session.query(`SET ${[...limits, ...assignments(params)].join(', ')}`)
      const result = await session.queryAsync(sql, { format: 'JSONEachRow' })
      return result
        .text()
        .split('\n')
        .filter(Boolean)
        .map((line): unknown => JSON.parse(line))
    } catch (error) {
      throw new StumperError(shortReason(messageOf(error)), exitCodes.checkFailed, { cause: error })
    } finally {
      session.close()
    }
  }

  return {
    async query(sql, params = {}, signal) {
      signal?.throwIfAborted()
      if (closed) throw new Error('The embedded ClickHouse is closed.')
      const rows = run(sql, params)
      running.add(rows)
      return rows.finally(() => running.delete(rows))
    },
    async close() {
      if (closed) return
      closed = true
      await Promise.allSettled(running)
      engine.users -= 1
      if (engine.users > 0) return
      shared = undefined
      engine.keeper.cleanup()
    },
  }
}
