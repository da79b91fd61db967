import { copyFile, link, mkdir, mkdtemp, readdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { checksumsFile, sha256Of } from '@stumper/aegis'
import { toolingPattern } from '@stumper/shared'
import { z } from 'zod'
import type { SqlSource } from '../sql-source.ts'
import { parseJsonFile } from './json-file.ts'

/** Any other file stays on the answers' side: aegis's own results, resources and labels can all name the fault. */
const telemetryFile = /^(ab)?normal_(traces|trace_id_ts|logs|metrics(_sum|_histogram)?)\.parquet$/
const windowKeys = /^(NAMESPACE|SIMULATED|DB_TIMEZONE|TIMEZONE|(AB)?NORMAL_(START|END))$/

/** A pod failure swaps a container's image for a pause image. */
const imageAttribute = 'container\\.image\\.'
/** The attributes by which the collector's receivers mark a Kubernetes event among the logs. */
const kubernetesEvent = '"k8s\\.event\\.|"event\\.domain": ?"k8s"'

const columnsSchema = z.array(z.object({ name: z.string(), type: z.string() }))
const source = "file({source:String}, 'Parquet')"
const quotedName = (name: string): string => `\`${name.replace(/[\\`]/g, '\\$&')}\``
const matches = (expression: string, pattern: string): string =>
  `match(ifNull(toString(${expression}), ''), {${pattern}:String})`
const namesTooling = (expression: string): string => matches(expression, 'tooling')

/**
 * How to copy a table without the tooling's traces. A span keeps its row, since its failure is evidence, and loses
 * only the words. Any other row that names the tooling, such as a log line or a helper pod's metric, goes, and so
 * does a Kubernetes event.
 */
function scrubbing(columns: z.infer<typeof columnsSchema>): { select: string; dirty: string; dropped: string } {
  const texts = columns.filter(({ type }) => /String|JSON/.test(type))
  const dropped = ['0']
  const select = columns.map((column) => {
    const cell = `rows.${quotedName(column.name)}`
    const isPlainText = /^(Nullable\()?String/.test(column.type)
    const attributes = `JSONExtract(ifNull(${cell}, '{}'), 'Map(String, String)')`
    let value = cell
    if (column.name === 'StatusMessage') value = `if(${namesTooling(cell)}, 'error', ${cell})`
    else if (column.name.endsWith('Attributes') && isPlainText) {
      // Every row is written anew, or the cleaned ones would stand out by their spelling.
      value = `toJSONString(mapFilter((key, value) -> NOT ${namesTooling("key || ' ' || value")}, ${attributes}))`
      dropped.push(
        matches(cell, 'event'),
        `(${namesTooling(cell)} AND ${namesTooling(`${attributes}['k8s.pod.name'] || ${attributes}['k8s.container.name']`)})`,
      )
    } else if (texts.includes(column)) dropped.push(namesTooling(cell))
    return `${value} AS ${quotedName(column.name)}`
  })
  const dirty = ['0', ...texts.map(({ name }) => matches(quotedName(name), 'either'))].join(' OR ')
  return { select: select.join(', '), dirty, dropped: dropped.join(' OR ') }
}

/** True when the table had to be rewritten. */
async function copyTable(engine: SqlSource, from: string, to: string, scratch: string): Promise<boolean> {
  // ClickHouse would read `*` or `{` in a user's path as a pattern.
  const folder = await mkdtemp(join(scratch, 'table-'))
  const params = {
    source: join(folder, 'in.parquet'),
    target: join(folder, 'out.parquet'),
    tooling: `(?i)${toolingPattern}|${imageAttribute}`,
    event: kubernetesEvent,
    either: `(?i)${toolingPattern}|${imageAttribute}|${kubernetesEvent}`,
  }
  await symlink(resolve(from), params.source)
  const { select, dirty, dropped } = scrubbing(columnsSchema.parse(await engine.query(`DESCRIBE ${source}`, params)))
  if ((await engine.query(`SELECT 1 FROM ${source} WHERE ${dirty} LIMIT 1`, params)).length === 0) {
    await link(from, to).catch(() => copyFile(from, to))
    return false
  }
  await engine.query(
    `INSERT INTO FUNCTION file({target:String}, 'Parquet') SELECT ${select} FROM ${source} AS rows WHERE NOT (${dropped})
      SETTINGS prefer_column_name_to_alias = 1, output_format_json_escape_forward_slashes = 0`,
    params,
  )
  await copyFile(params.target, to)
  return true
}

/** Writes the questions' side of a datapack, and gives the names of the tables that it had to scrub. */
export async function writeBlindDatapack(engine: SqlSource, whole: string, blind: string): Promise<string[]> {
  const draft = `${blind}.part`
  const scratch = await mkdtemp(join(tmpdir(), 'stumper-scrub-'))
  await rm(draft, { recursive: true, force: true })
  await mkdir(draft, { recursive: true })
  try {
    const env = z
      .record(z.string(), z.unknown())
      .parse(parseJsonFile(await readFile(join(whole, 'env.json'), 'utf8'), 'env.json'))
    const windows = Object.fromEntries(Object.entries(env).filter(([key]) => windowKeys.test(key)))
    await writeFile(join(draft, 'env.json'), `${JSON.stringify(windows, null, 2)}\n`)
    const tables = (await readdir(whole)).filter((name) => telemetryFile.test(name)).sort()
    const scrubbed: string[] = []
    for (const name of tables)
      if (await copyTable(engine, join(whole, name), join(draft, name), scratch)) scrubbed.push(name)
    const checksums = await Promise.all(
      ['env.json', ...tables].map(async (name) => `${await sha256Of(join(draft, name))}  ${name}\n`),
    )
    await writeFile(join(draft, checksumsFile), checksums.join(''))
    await rm(blind, { recursive: true, force: true })
    await rename(draft, blind)
    return scrubbed
  } finally {
    await Promise.all([scratch, draft].map((folder) => rm(folder, { recursive: true, force: true })))
  }
}
