import { existsSync } from 'node:fs'
import { readdir, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { sha256Of } from '@stumper/aegis'
import { BadInput } from '@stumper/shared'
import { csvText } from '../files/spreadsheet.ts'
import { cannotWrite, writeWholeFile } from '../files/whole-file.ts'
import type { Caller } from '../operation.ts'
import { operations } from '../table.ts'
import { type DatapackRequest, gatherDatapacks } from './gather-datapacks.ts'
import { datapackOf, type Format, formats, manifestName, readTraceIds, tableOf } from './layout.ts'
import { type BenchmarkCase, benchmarkQuestionSchema, type Filter, solutionSchema } from './schemas.ts'

export interface BenchmarkOptions {
  system: string
  folder: string
  format: Format
  filter: Filter
  /** Without it no datapack is fetched. */
  withAddresses?: DatapackRequest['withAddresses']
  progress?: (line: string) => void
  signal?: AbortSignal
}

export interface Manifest {
  stumper_benchmark: 1
  system: string
  /** False until the export has ended with nothing missing. The same command then goes on with it. */
  complete: boolean
  simulated: boolean
  created_at: string
  format: Format
  filter: Filter
  puzzles: number
  hard: number
  datapacks: number
  outcomes: Record<string, number>
  difficulties: Record<string, number>
  hard_by: Record<string, number>
  /** SHA-256 by path. Each datapack has its own `sha256sum.txt`. */
  files: Record<string, string>
  problems: { puzzle: string; problem: string }[]
}

const sides = ['questions', 'answers'] as const

/** An export clears out what it no longer holds, so it takes no folder that has anything else in it. */
async function claimFolder({ folder, system }: BenchmarkOptions): Promise<void> {
  const manifest = join(folder, manifestName)
  const head = JSON.stringify({ stumper_benchmark: 1, system, complete: false }, null, 2)
  const isEmpty = !existsSync(folder) || (await readdir(folder)).every((name) => name.startsWith('.'))
  const isOurs =
    existsSync(manifest) && (await readFile(manifest, 'utf8')).startsWith(head.split('"complete"')[0] ?? '')
  if (!isEmpty && !isOurs)
    throw new BadInput(`${folder} is neither empty nor an export of ${system}. Choose another --out.`)
  await writeWholeFile(manifest, [`${head}\n`])
}

/** Another log has puzzles of the same ids, so a datapack stays only while its id stands for the same trace. */
async function clearStale(folder: string, format: Format, cases: readonly BenchmarkCase[]): Promise<void> {
  const earlier = await readTraceIds(folder)
  const isSame = ({ id, trace_id }: BenchmarkCase['solution']): boolean => (earlier.get(id) ?? trace_id) === trace_id
  const ids = new Set(cases.flatMap(({ solution }) => (isSame(solution) ? solution.id : [])))
  for (const side of sides) {
    const packs = join(folder, side, datapackOf(''))
    for (const name of existsSync(packs) ? await readdir(packs) : [])
      if (!ids.has(name)) await rm(join(packs, name), { recursive: true })
    for (const other of formats) if (other !== format) await rm(join(folder, tableOf(side, other)), { force: true })
  }
}

function tableText(format: Format, keys: string[], rows: Record<string, unknown>[]): string[] {
  if (format === 'jsonl') return rows.map((row) => `${JSON.stringify(row)}\n`)
  // Without the byte-order mark Excel takes UTF-8 for its local code page.
  return ['\ufeff', csvText([keys, ...rows.map((row) => keys.map((key) => row[key]))])]
}

function tally(values: readonly (string | null)[]): Record<string, number> {
  const counts = new Map<string, number>()
  for (const value of values.filter((one) => one !== null).sort()) counts.set(value, (counts.get(value) ?? 0) + 1)
  return Object.fromEntries(counts)
}

async function write(call: Caller, options: BenchmarkOptions): Promise<Manifest> {
  const { system, folder, format, filter } = options
  const cases: BenchmarkCase[] = []
  const problems: Manifest['problems'] = []
  for await (const line of call(operations.readCases, filter))
    if ('skipped' in line) problems.push({ puzzle: line.puzzle, problem: line.skipped })
    else cases.push(line)
  cases.sort((a, b) => a.question.id.localeCompare(b.question.id, 'en', { numeric: true }))
  await claimFolder(options)
  await clearStale(folder, format, cases)
  const isThere = (id: string): boolean => existsSync(join(folder, 'questions', datapackOf(id)))
  const { withAddresses } = options
  const fetched = withAddresses ? await gatherDatapacks({ ...options, withAddresses, problems }, cases) : new Set()
  const packed = new Set(cases.map(({ question }) => question.id).filter((id) => fetched.has(id) || isThere(id)))
  const solutions = cases.map(({ solution }) => solution)
  const tables = {
    questions: { keys: Object.keys(benchmarkQuestionSchema.shape), rows: cases.map(({ question }) => question) },
    answers: { keys: Object.keys(solutionSchema.shape), rows: solutions },
  }
  const files: Manifest['files'] = {}
  for (const side of sides) {
    const path = tableOf(side, format)
    const rows = tables[side].rows.map((row) => ({ ...row, datapack: packed.has(row.id) ? datapackOf(row.id) : null }))
    await writeWholeFile(join(folder, path), tableText(format, [...tables[side].keys, 'datapack'], rows))
    files[path] = await sha256Of(join(folder, path))
  }
  const manifest: Manifest = {
    stumper_benchmark: 1,
    system,
    complete: problems.length === 0,
    simulated: cases.some(({ simulated }) => simulated),
    created_at: new Date().toISOString(),
    format,
    filter,
    puzzles: cases.length,
    hard: solutions.filter(({ hard }) => hard).length,
    datapacks: packed.size,
    outcomes: tally(solutions.map(({ outcome }) => outcome)),
    difficulties: tally(solutions.map(({ difficulty }) => difficulty)),
    hard_by: tally(solutions.map(({ hard_by }) => hard_by)),
    files,
    problems,
  }
  await writeWholeFile(join(folder, manifestName), [`${JSON.stringify(manifest, null, 2)}\n`])
  return manifest
}

/** Writes the questions, the answers and a manifest into a folder that is empty or holds an earlier export. */
export function writeBenchmark(call: Caller, options: BenchmarkOptions): Promise<Manifest> {
  return write(call, options).catch(cannotWrite)
}
