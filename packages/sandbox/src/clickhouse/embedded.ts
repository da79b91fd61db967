import { mkdir } from 'node:fs/promises'
import { BadInput, messageOf, Unreachable } from '@stumper/shared'
import type { Session } from 'chdb'
import pLimit from 'p-limit'
import { harmlessTableFunctions, reachesThroughSetting, reachOf } from './reach.ts'

export interface SqlStatement {
  /** SQL, followed by the rows if it is an insert. */
  text: Buffer
  database?: string
  defaultFormat: string
  /** Settings, and query parameters under `param_<name>`. */
  settings: [name: string, value: string][]
}

export interface EmbeddedClickHouse {
  run(statement: SqlStatement): Promise<Uint8Array>
  close(): Promise<void>
}

const insertFormats = ['JSONEachRow', 'JSONCompactEachRow', 'CSV', 'CSVWithNames', 'TSV', 'TabSeparated'] as const
const insertHead = /^\s*INSERT\s+INTO\s+([\w.`"]+)\s*(?:\(([\w.`",\s]*)\))?\s*FORMAT\s+(\w+)[ \t]*\r?\n/i

const literal = (text: string): string => `'${text.replace(/[\\']/g, '\\$&')}'`
const identifier = (name: string): string => `\`${name.replace(/[\\`]/g, '\\$&')}\``
const unquoted = (name: string): string => name.trim().replace(/[`"]/g, '')

/** Stands in for `default`, which shows any file as a table. */
const ownDatabase = 'scratch'

async function answerOf(session: Session, sql: string): Promise<string> {
  return Buffer.from((await session.queryAsync(sql, { format: 'RawBLOB' })).bytes()).toString()
}

async function requireContained(
  session: Session,
  sql: string,
  { settings }: SqlStatement,
  banned: Set<string>,
): Promise<void> {
  const canonical = await answerOf(session, `SELECT formatQuerySingleLine(${literal(sql)})`)
  const setting = settings.find(([name]) => !name.startsWith('param_') && reachesThroughSetting(name))?.[0]
  const reach = setting ?? reachOf(canonical, banned, new Map(settings))
  if (reach)
    throw new Error(
      `Code: 497. DB::Exception: This server reaches no file, address or program, and so refuses ${reach}. (ACCESS_DENIED)`,
    )
}

async function runOn(session: Session, statement: SqlStatement, banned: Set<string>): Promise<Uint8Array> {
  const { text, database, defaultFormat, settings } = statement
  const [head, table, columns, formatName] = insertHead.exec(text.toString('latin1', 0, 16_384)) ?? []
  const format = insertFormats.find((name) => name === formatName)
  await requireContained(session, head && format ? head : text.toString(), statement, banned)
  await session.queryAsync(`USE ${identifier(database && database !== 'default' ? database : ownDatabase)}`)
  const assignments = settings.map(([name, value]) => `${name} = ${literal(value)}`)
  if (assignments.length > 0) await session.queryAsync(`SET ${assignments.join(', ')}`)
  if (!head || !table || !format) return (await session.queryAsync(text.toString(), { format: defaultFormat })).bytes()
  const values = text.subarray(head.length)
  // chdb cannot quote a nested column's dotted name, so such an insert goes as one text.
  if (columns?.includes('.')) await session.queryAsync(text.toString())
  else if (values.length > 0)
    await session.insert({ table: unquoted(table), format, values, columns: columns?.split(',').map(unquoted) })
  return new Uint8Array()
}

/** chdb binds one data directory per process, and a directory to one process. */
export async function openEmbeddedClickHouse(dataDir: string): Promise<EmbeddedClickHouse> {
  const chdb = await import('chdb').catch((error) => {
    throw new Unreachable(
      `The embedded ClickHouse (the optional package chdb) cannot be loaded: ${messageOf(error).split('\n')[0]}. Install it, or set STUMPER_SANDBOX_CLICKHOUSE_URL.`,
    )
  })
  let keeper: Session
  try {
    await mkdir(dataDir, { recursive: true, mode: 0o700 })
    keeper = new chdb.Session(dataDir)
  } catch (error) {
    throw new BadInput(`ClickHouse cannot open ${dataDir}. Is another run using it? (${messageOf(error)})`)
  }
  await keeper.queryAsync(`CREATE DATABASE IF NOT EXISTS ${ownDatabase} ENGINE = Atomic`)
  const known = await answerOf(keeper, "SELECT arrayStringConcat(groupArray(name), ' ') FROM system.table_functions")
  const banned = new Set(
    known.split(' ').flatMap((name) => (harmlessTableFunctions.has(name) ? [] : name.toLowerCase())),
  )
  // A query holds one of libuv's threads to its end, and file access needs one too.
  const limit = pLimit(Math.max(1, (Number(process.env.UV_THREADPOOL_SIZE) || 4) - 1))
  const running = new Set<Promise<unknown>>()
  return {
    run(statement) {
      const result = limit(async () => {
        if (!keeper.open) throw new Error('ClickHouse is shutting down')
        // Settings stay on a session, so each statement has its own.
        const session = new chdb.Session(dataDir)
        try {
          return await runOn(session, statement, banned)
        } finally {
          session.close()
        }
      })
      running.add(result)
      return result.finally(() => running.delete(result))
    },
    async close() {
      while (running.size > 0) await Promise.allSettled(running)
      keeper.close()
      await chdb.drainPending()
    },
  }
}
