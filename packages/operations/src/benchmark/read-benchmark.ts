import { dirname, join, relative, resolve } from 'node:path'
import { checksumsFile, parseChecksums } from '@stumper/aegis'
import type { MarkedPuzzle } from '@stumper/analysis'
import type { Symptom } from '@stumper/opponents'
import { BadInput, type SolutionStep, solutionStepSchema } from '@stumper/shared'
import { checkFiles, checksumsText } from '@stumper/telemetry'
import { z } from 'zod'
import { type Fields, flagOf, pick, textOf } from '../files/lenient-json.ts'
import { cellOf, findTable, readRows } from './layout.ts'
import { readManifest } from './manifest.ts'
import { benchmarkQuestionSchema } from './schemas.ts'

export interface BenchmarkAnswer extends MarkedPuzzle {
  hard: boolean
  fair: boolean
  /** Nothing was injected. */
  control: boolean
  trace_id: string
  solution: SolutionStep[]
}

export interface BenchmarkEntry {
  id: string
  system: string
  /** Empty in version 1. */
  split: string
  /** The folder of the datapack that an opponent may see. Call `checkDatapack` before reading it. */
  datapack: string | null
  symptom: Symptom | null
  /** Undefined without the answers' side. */
  answer: BenchmarkAnswer | undefined
}

const namesSchema = z.array(z.string())

function answerIn(fields: Fields): BenchmarkAnswer | undefined {
  const names = (column: string): string[] => cellOf(fields, column, namesSchema.default([]), 'a list of names')
  const culprits = cellOf(fields, 'culprits', z.array(namesSchema).optional(), 'a list of lists of services')
  const roles = cellOf(fields, 'roles', z.array(z.string().nullable()).default([]), 'a list')
  const families = names('families').filter((_, leaf) => roles.length === 0 || roles[leaf] === 'cause')
  const [hard, shape, split] = [
    flagOf(fields.get('hard')) === true,
    textOf(fields.get('shape')),
    textOf(fields.get('split')),
  ]
  const groups = [
    hard ? 'hard' : 'other',
    split && `split ${split}`,
    shape && `shape ${shape}`,
    ...families.map((family) => `family ${family}`),
  ]
  return (
    culprits && {
      id: textOf(fields.get('id')),
      key: { culprits, passed_over: names('passed_over') },
      groups: [...new Set(groups.filter(Boolean))],
      hard,
      fair: textOf(fields.get('outcome')) === 'valid' && ['', 'fair'].includes(textOf(fields.get('fairness'))),
      // In version 1 the field marks a fault that strikes a whole pod.
      control: flagOf(fields.get('control')) === true && names('families').length === 0,
      trace_id: textOf(pick(fields, 'trace_id')),
      solution: cellOf(fields, 'solution', z.array(solutionStepSchema).default([]), 'a list of steps'),
    }
  )
}

/** Checks the tables against the manifest, and each side against its own list, which is all that a side alone has. */
async function checkTables(tables: readonly string[]): Promise<boolean> {
  const root = join(dirname(tables[0] ?? ''), '..')
  const manifest = await readManifest(root)
  const present = tables.map((table) => `${relative(root, dirname(table))}/`)
  const listed = Object.entries(manifest?.files ?? {}).filter(([name]) => present.some((side) => name.startsWith(side)))
  await checkFiles(root, listed)
  for (const side of tables.map(dirname)) {
    const hashes = [...parseChecksums(await checksumsText(side))]
    await checkFiles(
      side,
      hashes.filter(([name]) => !name.includes('/')),
    )
  }
  return manifest?.simulated ?? false
}

/** An export of either version, or its `questions` folder. */
export async function readBenchmark(folder: string): Promise<{ entries: BenchmarkEntry[]; simulated: boolean }> {
  const [questions, solutions] = [findTable(folder, 'questions'), findTable(folder, 'answers')]
  if (!questions) throw new BadInput(`${folder} is no export: it has no questions.jsonl or questions.csv.`)
  const simulated = await checkTables([questions, solutions ?? []].flat().map((table) => resolve(table)))
  const answers = new Map((await readRows(solutions)).map((fields) => [textOf(fields.get('id')), answerIn(fields)]))
  const entries = (await readRows(questions)).map((fields): BenchmarkEntry => {
    const [id, datapack] = [textOf(fields.get('id')), textOf(fields.get('datapack'))]
    return {
      id,
      system: textOf(fields.get('system')),
      split: textOf(fields.get('split')),
      datapack: datapack ? resolve(dirname(questions), datapack) : null,
      symptom: cellOf(
        fields,
        'symptom',
        benchmarkQuestionSchema.shape.symptom.default(null),
        'a summary, alerts and windows',
      ),
      answer: answers.get(id),
    }
  })
  return { entries, simulated }
}

/** The folder of an entry's datapack, once every file in it has met its checksum. */
export async function checkDatapack({ datapack }: Pick<BenchmarkEntry, 'datapack'>): Promise<string> {
  if (!datapack) throw new BadInput('The export holds no datapack for it. Export with --datapacks.')
  const side = join(datapack, '../..')
  const list = relative(side, join(datapack, checksumsFile))
  await checkFiles(
    side,
    [...parseChecksums(await checksumsText(side))].filter(([name]) => name === list),
  )
  await checkFiles(datapack, parseChecksums(await checksumsText(datapack)))
  return datapack
}
