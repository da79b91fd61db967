import { join } from 'node:path'
import { BadInput, messageOf } from '@stumper/shared'
import { z } from 'zod'
import { quoted, type SqlSource, type Telemetry } from '../sql-source.ts'
import type { PackFiles } from './files.ts'

const describedSchema = z.array(z.object({ name: z.string(), type: z.string() }))

/** One parquet file, in either layout, seen as the collector's table. */
class ParquetFile {
  readonly name: string
  readonly from: string
  readonly #types: ReadonlyMap<string, string>

  private constructor(name: string, from: string, types: ReadonlyMap<string, string>) {
    this.name = name
    this.from = from
    this.#types = types
  }

  static async open(engine: SqlSource, folder: string, name: string): Promise<ParquetFile> {
    const from = `file(${quoted(join(folder, name), "'")}, Parquet)`
    const rows = await engine.query(`DESCRIBE ${from}`).catch((error: unknown) => {
      const reason = messageOf(error).replaceAll(`${folder}/`, '')
      throw new BadInput(`${name} is not a whole parquet file: ${reason}.`, { cause: error })
    })
    return new ParquetFile(name, from, new Map(describedSchema.parse(rows).map((row) => [row.name, row.type])))
  }

  #find(names: string[]): string | undefined {
    return names.find((name) => this.#types.has(name))
  }

  #need(names: string[]): string {
    const name = this.#find(names)
    if (!name) throw new BadInput(`${this.name} has no column ${names.join(' or ')}.`)
    return name
  }

  #text(name: string | undefined): string {
    return name ? `ifNull(toString(f.${quoted(name, '`')}), '')` : "''"
  }

  text(...names: string[]): string {
    return this.#text(this.#need(names))
  }

  optionalText(...names: string[]): string {
    return this.#text(this.#find(names))
  }

  number(type: 'Int64' | 'Float64', ...names: string[]): string {
    return `ifNull(to${type}(f.${this.#need(names)}), 0)`
  }

  /** A timestamp, or epoch nanoseconds. */
  time(...names: string[]): string {
    const name = this.#need(names)
    return this.#types.get(name)?.includes('DateTime')
      ? `toDateTime64(assumeNotNull(f.${name}), 9, 'UTC')`
      : `fromUnixTimestamp64Nano(${this.number('Int64', name)}, 'UTC')`
  }

  /** The raw layout has JSON text or a map; the normalised one has a column for each attribute. */
  attributes(column: string, isOurs: (key: string) => boolean): string {
    const type = this.#types.get(column)
    if (type?.startsWith('Map(')) return `CAST(f.${column}, 'Map(String, String)')`
    if (type) return `JSONExtract(${this.#text(column)}, 'Map(String, String)')`
    const pairs = [...this.#types.keys()]
      .filter((name) => name.startsWith('attr.') && isOurs(name.slice(5)))
      .map((name) => `${quoted(name.slice(5), "'")}, ${this.#text(name)}`)
    return `CAST(map(${pairs.join(', ')}), 'Map(String, String)')`
  }

  /** A pack holds one namespace, so rows that name none belong to it. */
  resource(): string {
    const given = this.attributes('ResourceAttributes', isResourceKey)
    return `mapConcat(${given}, map('k8s.namespace.name', {namespace:String})) AS ResourceAttributes`
  }
}

const isResourceKey = (key: string): boolean => /^(k8s|service|pod)\./.test(key)

function spanSelect(file: ParquetFile): string {
  return `SELECT ${file.time('Timestamp', 'time')} AS Timestamp,
    ${file.text('TraceId', 'trace_id')} AS TraceId, ${file.text('SpanId', 'span_id')} AS SpanId,
    ${file.text('ParentSpanId', 'parent_span_id')} AS ParentSpanId,
    ${file.text('ServiceName', 'service_name')} AS ServiceName, ${file.text('SpanName', 'span_name')} AS SpanName,
    ${file.optionalText('SpanKind', 'attr.span_kind')} AS SpanKind,
    ${file.number('Int64', 'Duration', 'duration')} AS Duration,
    ${file.optionalText('StatusCode', 'attr.status_code')} AS StatusCode,
    ${file.optionalText('StatusMessage', 'attr.status_message')} AS StatusMessage,
    ${file.attributes('SpanAttributes', (key) => !isResourceKey(key) && !/^(span_kind|status_)/.test(key))} AS SpanAttributes,
    ${file.resource()}
  FROM ${file.from} AS f`
}

function gaugeSelect(file: ParquetFile): string {
  return `SELECT ${file.time('TimeUnix', 'time')} AS TimeUnix,
    ${file.optionalText('ServiceName', 'service_name')} AS ServiceName, ${file.text('MetricName', 'metric')} AS MetricName,
    ${file.number('Float64', 'Value', 'value')} AS Value, ${file.resource()}
  FROM ${file.from} AS f`
}

function logSelect(file: ParquetFile): string {
  return `SELECT ${file.time('Timestamp', 'time')} AS Timestamp,
    ${file.optionalText('TraceId', 'trace_id')} AS TraceId, ${file.optionalText('SpanId', 'span_id')} AS SpanId,
    ${file.optionalText('ServiceName', 'service_name')} AS ServiceName, ${file.text('Body', 'message')} AS Body,
    ${file.optionalText('SeverityText', 'level')} AS SeverityText,
    toUInt8OrZero(${file.optionalText('SeverityNumber')}) AS SeverityNumber,
    ${file.attributes('LogAttributes', (key) => /^(exception|event|k8s\.event)\./.test(key))} AS LogAttributes,
    ${file.resource()}
  FROM ${file.from} AS f`
}

/** The pack's files under the live tables' columns, so that the same SQL reads both. */
export async function tablesOf(
  engine: SqlSource,
  files: PackFiles,
): Promise<Pick<Telemetry, 'spanTable' | 'gaugeTable' | 'logTable'>> {
  async function union(signal: string, select: (file: ParquetFile) => string): Promise<string | null> {
    const selects: string[] = []
    for (const name of [`normal_${signal}.parquet`, `abnormal_${signal}.parquet`])
      if (files.identities.has(name)) selects.push(select(await ParquetFile.open(engine, files.folder, name)))
    return selects.length > 0 ? `(${selects.join(' UNION ALL ')})` : null
  }
  const spanTable = await union('traces', spanSelect)
  if (!spanTable) throw new BadInput('It has no traces.')
  return { spanTable, gaugeTable: await union('metrics', gaugeSelect), logTable: await union('logs', logSelect) }
}
