import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, rename, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { checksumsFile } from '@stumper/aegis'
import type { Windows } from '@stumper/shared'
import { inScope, type SpanStore } from '../span-store.ts'

export interface DatapackSource {
  namespace: string
  windows: Windows
  /** aegis's injection row, which names the fault. */
  injection: object
}

const asJson = (column: string): string => `toJSONString(source.${column}) AS ${column}`

const tables = {
  traces: {
    table: 'otel_traces',
    time: 'Timestamp',
    columns: `Timestamp, TraceId, SpanId, ParentSpanId, TraceState, SpanName, SpanKind, ServiceName,
      ${asJson('ResourceAttributes')}, ${asJson('SpanAttributes')}, Duration, StatusCode, StatusMessage`,
    order: 'Timestamp, TraceId, SpanId',
  },
  metrics: {
    table: 'otel_metrics_gauge',
    time: 'TimeUnix',
    columns: `TimeUnix, MetricName, MetricDescription, Value, ServiceName, MetricUnit,
      ${asJson('ResourceAttributes')}, ${asJson('Attributes')}`,
    order: 'TimeUnix, MetricName, ResourceAttributes',
  },
}

function envFile({ namespace, windows: { normal, abnormal } }: DatapackSource): object {
  const seconds = (ms: number): string => String(Math.floor(ms / 1000))
  return {
    NAMESPACE: namespace,
    DB_TIMEZONE: 'UTC',
    // Not a key of aegis's. It labels what is measured on this pack, wherever it is taken.
    SIMULATED: 'true',
    NORMAL_START: seconds(normal.start_ms),
    NORMAL_END: seconds(normal.end_ms),
    ABNORMAL_START: seconds(abnormal.start_ms),
    ABNORMAL_END: seconds(abnormal.end_ms),
  }
}

/** Written when first asked for, since most campaigns ask for none. */
export async function writeDatapack(store: SpanStore, source: DatapackSource, folder: string): Promise<void> {
  if (existsSync(folder)) return
  const files = new Map<string, Buffer | string>([
    ['env.json', JSON.stringify(envFile(source), null, 2)],
    ['injection.json', JSON.stringify(source.injection, null, 2)],
    ['k8s.json', '{}'],
  ])
  for (const name of ['normal', 'abnormal'] as const)
    for (const [signal, { table, time, columns, order }] of Object.entries(tables)) {
      const rows = `SELECT * FROM ${store.database}.${table} WHERE ${inScope(time)}`
      const query = `SELECT ${columns} FROM (${rows}) AS source ORDER BY ${order} FORMAT Parquet`
      const scope = { namespace: source.namespace, window: source.windows[name] }
      files.set(`${name}_${signal}.parquet`, await store.read(query, scope))
    }
  const checksums = [...files].map(([name, bytes]) => `${createHash('sha256').update(bytes).digest('hex')}  ${name}\n`)
  files.set(checksumsFile, checksums.join(''))
  await mkdir(dirname(folder), { recursive: true })
  const draft = await mkdtemp(`${folder}.draft-`)
  for (const [name, bytes] of files) await writeFile(`${draft}/${name}`, bytes)
  await rename(draft, folder)
}
