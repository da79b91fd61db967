import { basename, extname } from 'node:path'
import type { AnswerSet } from '@stumper/analysis'
import { type Answer, BadInput, counted, getOrInsert, opponentLabel } from '@stumper/shared'
import type { BenchmarkEntry } from '../benchmark/read-benchmark.ts'
import { readAnswersFile } from './answer-file.ts'

/** What one version of one opponent said in one file. */
export interface NamedAnswers {
  name: string
  answers: AnswerSet
  unconfined: boolean
}

/** Each opponent's answers to an export. A row for a puzzle that the export lacks refuses its file. */
export async function readAnswerSets(
  entries: readonly BenchmarkEntry[],
  files: readonly string[],
): Promise<NamedAnswers[]> {
  const known = new Map(
    entries.flatMap((entry) =>
      [entry.id, entry.answer?.trace_id || entry.id].map((name) => [name.toLowerCase(), entry]),
    ),
  )
  const sets: (NamedAnswers & { file: string })[] = []
  for (const file of files) {
    const rows = await readAnswersFile(file, { opponent: basename(file, extname(file)) }).catch((error: unknown) => {
      throw error instanceof BadInput ? new BadInput(`${file}: ${error.message}`, { cause: error }) : error
    })
    const byOpponent = new Map<string, Map<string, Answer[]>>()
    const foreign = rows.filter(({ puzzle, injection, answer }) => {
      const entry = known.get(puzzle.toLowerCase())
      if (!entry || (injection && injection !== entry.answer?.trace_id)) return true
      if (answer)
        getOrInsert(
          getOrInsert(byOpponent, opponentLabel(answer), () => new Map()),
          entry.id,
          () => [],
        ).push(answer)
      return false
    })
    if (foreign[0])
      throw new BadInput(
        `${file} answers ${counted(foreign.length, 'puzzle')} that this export lacks, such as ${foreign[0].puzzle} (${foreign[0].place}). Score it against the export that it was made from.`,
      )
    if (byOpponent.size === 0)
      throw new BadInput(`${file} names no cause in any row. Write [] for an answer without one.`)
    for (const [name, answers] of byOpponent)
      sets.push({ name, file, answers, unconfined: [...answers.values()].flat().some((answer) => answer.unconfined) })
  }
  const isTwin = (name: string): boolean => sets.filter((set) => set.name === name).length > 1
  return sets.map(({ file, ...set }) => (isTwin(set.name) ? { ...set, name: `${set.name} (${file})` } : set))
}
