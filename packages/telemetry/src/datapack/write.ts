import { createHash, randomBytes } from 'node:crypto'
import { createWriteStream } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { basename, join, resolve } from 'node:path'
import { pipeline } from 'node:stream/promises'
import {
  BadInput,
  codeOf,
  culpritsOf,
  type Ending,
  exitCodes,
  guidedSpecOf,
  type Leaf,
  StumperError,
  type Windows,
} from '@stumper/shared'
import type { ClickHouse } from '../clickhouse.ts'
import { buildProfiles } from '../profiles.ts'
import { checkSchema } from '../schema.ts'
import { spansOf } from '../spans.ts'
import { conclusionText } from './conclusion.ts'
import { parquetQueries } from './write-queries.ts'

export interface DatapackScope {
  namespace: string
  windows: Windows
  /** It labels what is measured on the pack, wherever the pack is taken. */
  simulated?: boolean
}

/** One injection, as it really ran. */
export interface DatapackSubject extends DatapackScope, Partial<Pick<Ending, 'resources' | 'disturbance'>> {
  system: string
  leaves: readonly Leaf[]
}

/**
 * aegis's windows are whole seconds, as text. Ours may have a fraction, which a verdict depends on. It is written as a
 * number, because Python's `int()` takes a fractional number and refuses fractional text.
 */
const epochSeconds = (ms: number): string | number => (ms % 1000 === 0 ? String(ms / 1000) : ms / 1000)

const jsonText = (document: object): string => `${JSON.stringify(document, null, 2)}\n`

export function envText({ namespace, windows: { normal, abnormal }, simulated }: DatapackScope): string {
  return jsonText({
    NAMESPACE: namespace,
    DB_TIMEZONE: 'UTC',
    ...(simulated ? { SIMULATED: 'true' } : {}),
    NORMAL_START: epochSeconds(normal.start_ms),
    NORMAL_END: epochSeconds(normal.end_ms),
    ABNORMAL_START: epochSeconds(abnormal.start_ms),
    ABNORMAL_END: epochSeconds(abnormal.end_ms),
  })
}

function injectionFile(
  { system, namespace, windows, leaves, resources, disturbance }: DatapackSubject,
  name: string,
): object {
  return {
    name,
    start_time: new Date(windows.abnormal.start_ms).toISOString(),
    end_time: new Date(windows.abnormal.end_ms).toISOString(),
    pre_duration: Math.ceil((windows.normal.end_ms - windows.normal.start_ms) / 60_000),
    // A reader knows only aegis's types, so a variant goes under the type whose signature it leaves.
    engine_config: leaves.map((leaf) => ({
      ...guidedSpecOf(leaf, system, namespace),
      chaos_type: leaf.chaos_type,
      variant: leaf.variant,
    })),
    ground_truth: leaves.map((leaf) => ({ service: culpritsOf(leaf) })),
    resources: resources?.length ? resources : undefined,
    disturbance: disturbance ?? undefined,
  }
}

const parquetMagic = 'PAR1'

/** Gives the file's SHA-256. A query that fails after its reply has begun ends in an error text, and not in a footer. */
async function saveParquet(bytes: AsyncIterable<Buffer>, path: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256')
  let tail = ''
  async function* hashed(): AsyncGenerator<Buffer> {
    for await (const chunk of bytes) {
      hash.update(chunk)
      tail = (tail + chunk.subarray(-parquetMagic.length).toString('latin1')).slice(-parquetMagic.length)
      yield chunk
    }
  }
  await pipeline(hashed, createWriteStream(path), { signal })
  if (tail !== parquetMagic)
    throw new StumperError(
      `ClickHouse stopped in the middle of ${basename(path)}. Try again, with a higher STUMPER_TIME_SCALE or STUMPER_QUERY_MEMORY_MB.`,
      exitCodes.checkFailed,
    )
  return hash.digest('hex')
}

/** Writes whatever the windows hold, with the documents that it is given. The folder gets its name once it is whole. */
export async function writeDatapackFiles(
  clickHouse: ClickHouse,
  scope: DatapackScope & { injection: object | undefined; system: string },
  folder: string,
  signal?: AbortSignal,
): Promise<void> {
  const queries = await parquetQueries(clickHouse, clickHouse.database, signal)
  const draft = `${resolve(folder)}.part-${randomBytes(4).toString('hex')}`
  await mkdir(draft, { recursive: true })
  try {
    const checksums: string[] = []
    const documents = {
      'env.json': envText(scope),
      'injection.json': scope.injection && jsonText(scope.injection),
      'k8s.json': jsonText({}),
      'conclusion.csv': conclusionText(await buildProfiles(clickHouse, scope, signal), scope.system),
    }
    for (const [name, text] of Object.entries(documents)) {
      if (text === undefined) continue
      await writeFile(join(draft, name), text)
      checksums.push(`${createHash('sha256').update(text).digest('hex')}  ${name}\n`)
    }
    for (const side of ['normal', 'abnormal'] as const) {
      const { start_ms, end_ms } = scope.windows[side]
      const params = { namespace: scope.namespace, start_ms: Math.round(start_ms), end_ms: Math.round(end_ms) }
      for (const [kind, sql] of queries) {
        const name = `${side}_${kind}.parquet`
        checksums.push(
          `${await saveParquet(clickHouse.stream(sql, params, signal), join(draft, name), signal)}  ${name}\n`,
        )
      }
    }
    await writeFile(join(draft, 'sha256sum.txt'), checksums.join(''))
    await rename(draft, folder).catch((error: unknown) => {
      const isTaken = ['ENOTEMPTY', 'EEXIST', 'ENOTDIR'].includes(String(codeOf(error)))
      throw isTaken ? new BadInput(`${folder} exists and is no empty folder. Choose another for the datapack.`) : error
    })
  } finally {
    await rm(draft, { recursive: true, force: true })
  }
}

/**
 * Writes one injection's datapack, in aegis's layout and with its fault named if it has one, into a folder that is new or empty.
 * Throws BadInput when the telemetry is gone.
 */
export async function writeDatapack(
  clickHouse: ClickHouse,
  subject: DatapackSubject,
  folder: string,
  signal?: AbortSignal,
): Promise<void> {
  const { namespace, windows } = subject
  await checkSchema(clickHouse, signal)
  // The older window expires first, and a fault may leave the other one empty.
  const spans = spansOf(clickHouse, { namespace, window: windows.normal })
  if ((await clickHouse.query(`SELECT 1 FROM (${spans.sql}) LIMIT 1`, spans.params, signal)).length === 0)
    throw new BadInput(
      `ClickHouse has no spans of ${namespace} in the normal window that began at ${new Date(windows.normal.start_ms).toISOString()}. They have expired, or CLICKHOUSE_URL and CLICKHOUSE_DATABASE name another store than the campaign's.`,
    )
  const injection = subject.leaves.length > 0 ? injectionFile(subject, basename(resolve(folder))) : undefined
  await writeDatapackFiles(clickHouse, { ...subject, injection }, folder, signal)
}
