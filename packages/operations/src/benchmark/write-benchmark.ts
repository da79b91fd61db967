import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { checksumsFile, sha256Of } from '@stumper/aegis'
import { pointKey, type Windows } from '@stumper/shared'
import { writeChecksums } from '@stumper/telemetry'
import { csvText } from '../files/spreadsheet.ts'
import { cannotWrite, writeWholeFile } from '../files/whole-file.ts'
import type { Caller } from '../operation.ts'
import { operations } from '../table.ts'
import { blindDatapacks } from './blinding.ts'
import { croissantText } from './croissant.ts'
import { type CardFacts, cardFacts, readmeText, tally } from './data-card.ts'
import { claimFolder } from './earlier-export.ts'
import { type Addresses, gatherDatapacks } from './gather-datapacks.ts'
import { datapackOf, packOf, sides, tableOf } from './layout.ts'
import { benchmarkVersion, type Format, type Manifest, manifestName } from './manifest.ts'
import { type BenchmarkCase, benchmarkQuestionSchema, type Filter, type Split, solutionSchema } from './schemas.ts'
import { shownWindows } from './shown-windows.ts'
import { splitsOf } from './splits.ts'

export interface BenchmarkOptions {
  system: string
  folder: string
  format: Format
  filter: Filter
  license?: string | undefined
  replace?: boolean
  /** Without it no datapack is fetched. */
  withAddresses?: Addresses['withAddresses']
  progress?: (line: string) => void
  signal?: AbortSignal
}

const mayBeFalse = 'An alert may be false. If the telemetry shows no fault, name no service.'

function tableText(format: Format, keys: string[], rows: Record<string, unknown>[]): string[] {
  if (format === 'jsonl') return rows.map((row) => `${JSON.stringify(row)}\n`)
  // Without the byte-order mark Excel takes UTF-8 for its local code page.
  return ['\ufeff', csvText([keys, ...rows.map((row) => keys.map((key) => row[key]))])]
}

interface Published {
  cases: BenchmarkCase[]
  packed: ReadonlySet<string>
  splits: ReadonlyMap<string, Split>
  windows: Windows
}

/** Gives the checksums of what it wrote. */
async function writeTables(
  { folder, format }: BenchmarkOptions,
  { cases, packed, splits, windows }: Published,
): Promise<Manifest['files']> {
  const questions = cases.map(({ question: { symptom, ...question } }) => ({
    ...question,
    symptom: symptom && { ...symptom, summary: `${symptom.summary} ${mayBeFalse}`, windows },
  }))
  const tables = {
    questions: { schema: benchmarkQuestionSchema, rows: questions },
    answers: { schema: solutionSchema, rows: cases.map(({ solution }) => solution) },
  }
  const files: Manifest['files'] = {}
  for (const side of sides) {
    const { schema, rows } = tables[side]
    const whole = rows.map((row) => ({
      ...row,
      split: splits.get(row.id),
      datapack: packed.has(row.id) ? datapackOf(row.id) : null,
    }))
    await writeWholeFile(
      join(folder, tableOf(side, format)),
      tableText(format, [...Object.keys(schema.shape), 'split', 'datapack'], whole),
    )
    const lists = [...packed]
      .map((id) => `${datapackOf(id)}/${checksumsFile}`)
      .filter((list) => existsSync(join(folder, side, list)))
    await writeChecksums(join(folder, side), [`${side}.${format}`, ...lists])
    for (const path of [tableOf(side, format), `${side}/${checksumsFile}`])
      files[path] = await sha256Of(join(folder, path))
  }
  return files
}

/** A file that its publisher has edited is left alone, and the new text goes beside it. */
async function writeCard(
  { folder, progress }: BenchmarkOptions,
  facts: CardFacts,
  earlier: Manifest['card'],
): Promise<Manifest['card']> {
  // Git would otherwise change line ends on Windows, and with them the checksums.
  const texts = {
    'README.md': readmeText(facts),
    'croissant.json': croissantText(facts),
    '.gitattributes': '* -text\n',
  }
  const card = { ...earlier }
  for (const [wanted, text] of Object.entries(texts)) {
    let name = wanted
    while (existsSync(join(folder, name)) && (await sha256Of(join(folder, name))) !== earlier[name])
      name = `new-${name}`
    if (name !== wanted) progress?.(`${wanted} has your own changes, so the new one is ${name}.`)
    await writeWholeFile(join(folder, name), [text])
    card[name] = await sha256Of(join(folder, name))
  }
  return card
}

async function write(call: Caller, options: BenchmarkOptions): Promise<Manifest> {
  const { system, folder, format, filter, withAddresses } = options
  const read: BenchmarkCase[] = []
  const problems: Manifest['problems'] = []
  for await (const line of call(operations.readCases, filter))
    if ('skipped' in line) problems.push({ puzzle: line.puzzle, problem: line.skipped })
    else read.push(line)
  const byId = (a: BenchmarkCase, b: BenchmarkCase): number => a.question.id.localeCompare(b.question.id)
  const earlier = await claimFolder(options, read.sort(byId))
  const request = { ...options, problems }
  if (withAddresses) await gatherDatapacks({ ...request, withAddresses }, read)
  const whole = read.filter(({ question }) => existsSync(join(packOf(folder, 'answers', question.id), 'env.json')))
  const failed = new Set(problems.map(({ puzzle }) => puzzle))
  const blind =
    whole.length > 0
      ? await blindDatapacks(
          request,
          whole.filter(({ solution }) => !failed.has(solution.puzzle ?? '')),
        )
      : undefined
  const packed = new Set(blind?.cases.map(({ question }) => question.id))
  const cases = [...read.filter(({ question }) => !packed.has(question.id)), ...(blind?.cases ?? [])].sort(byId)
  const toSplit = (controls: boolean) =>
    cases
      .filter(({ solution }) => solution.control === controls)
      .map(({ question: { id }, leaves }) => ({ id, faults: leaves.map(pointKey), fixed: earlier.splits.get(id) }))
  const splits = new Map([...splitsOf(toSplit(false)), ...splitsOf(toSplit(true))])
  const windows = blind?.shown ?? shownWindows(cases.flatMap(({ question }) => question.symptom?.windows ?? []))
  const solutions = cases.map(({ solution }) => solution).filter(({ control }) => !control)
  const summary: CardFacts['manifest'] = {
    stumper_benchmark: benchmarkVersion,
    system,
    complete: problems.length === 0,
    simulated: cases.some(({ simulated }) => simulated),
    created_at: new Date().toISOString(),
    format,
    filter,
    license: options.license ?? earlier.manifest?.license ?? null,
    puzzles: solutions.length,
    hard: solutions.filter(({ hard }) => hard).length,
    datapacks: solutions.filter(({ id }) => packed.has(id)).length,
    controls: cases.length - solutions.length,
    splits: tally(solutions.map(({ id }) => splits.get(id) ?? null)),
    outcomes: tally(solutions.map(({ outcome }) => outcome)),
    difficulties: tally(solutions.map(({ difficulty }) => difficulty)),
    hard_by: tally(solutions.map(({ hard_by }) => hard_by)),
    files: await writeTables(options, { cases, packed, splits, windows }),
    problems,
  }
  const manifest = {
    ...summary,
    card: await writeCard(options, cardFacts(summary, cases), earlier.manifest?.card ?? {}),
  }
  await writeWholeFile(join(folder, manifestName), [`${JSON.stringify(manifest, null, 2)}\n`])
  return manifest
}

/** Writes the questions, the answers, a data card and a manifest into a folder that is empty or holds an earlier export. */
export function writeBenchmark(call: Caller, options: BenchmarkOptions): Promise<Manifest> {
  return write(call, options).catch(cannotWrite)
}
