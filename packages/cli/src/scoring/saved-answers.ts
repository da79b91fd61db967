import { existsSync, statSync } from 'node:fs'
import { appendFile, mkdir, readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { isExportId } from '@stumper/operations'
import type { Opponent } from '@stumper/opponents'
import { replaceFile } from '@stumper/runtime'
import { type Answer, answerSchema, BadInput, messageOf, opponentLabel, parseJson } from '@stumper/shared'
import { z } from 'zod'
import type { Question } from './questions.ts'

const rowSchema = answerSchema.extend({ puzzle: z.string() })
type Row = z.infer<typeof rowSchema>

const isAttempt = (row: Row, question: Question, { name, version }: Opponent, run: number): boolean =>
  row.puzzle === question.id && row.opponent === name && (!version || row.version === version) && (row.run ?? 1) === run

/** The file that `solve --save` writes a line to for each answer, and that `--resume` goes on with. */
export class SavedAnswers {
  readonly #path: string
  readonly #earlier: readonly Row[]

  private constructor(path: string, earlier: readonly Row[]) {
    this.#path = path
    this.#earlier = earlier
  }

  /** `isDue` says whether a row that holds no answer is about to be tried again, and so replaced. */
  static async open(path: string, resume: boolean, isDue: (row: Row) => boolean): Promise<SavedAnswers> {
    if (!resume || !existsSync(path)) {
      // An empty file, as a run that failed at once leaves, holds nothing to lose.
      if (existsSync(path) && statSync(path).size > 0)
        throw new BadInput(`Cannot save the answers as a new file ${path}: it exists. Pass --resume to go on with it.`)
      await appendFile(path, '').catch((error) => {
        throw new BadInput(`Cannot save the answers to ${path}: ${messageOf(error)}.`)
      })
      return new SavedAnswers(path, [])
    }
    const lines = (await readFile(path, 'utf8')).split('\n')
    const kept = lines.flatMap((line, index) => {
      const row = rowSchema.safeParse(parseJson(line)).data
      if (row) return row.status !== 'answered' && isDue(row) ? [] : [{ line, row }]
      // A run that was killed may have left half of its last line.
      if (!line.trim() || (index === lines.length - 1 && line.startsWith('{"puzzle"'))) return []
      throw new BadInput(`${path} cannot be resumed: line ${index + 1} is no answer that stumper solve saved.`)
    })
    await replaceFile(path, kept.map(({ line }) => `${line}\n`).join(''))
    return new SavedAnswers(
      path,
      kept.map(({ row }) => row),
    )
  }

  find(question: Question, opponent: Opponent, run: number): Answer | undefined {
    const row = this.#earlier.find((one) => isAttempt(one, question, opponent, run))
    return row && answerSchema.parse(row)
  }

  /** An id such as r1p1 is in every log, so such a row also says which injection it answers. */
  async add(question: Question, faultStartMs: number, answer: Answer, transcript?: readonly unknown[]): Promise<void> {
    const { id: puzzle, answer: solution, symptom } = question
    const binding = {
      injection: solution?.trace_id || undefined,
      fault_start_ms: symptom?.windows.abnormal.start_ms ?? faultStartMs,
    }
    if (transcript) {
      const name = [puzzle, opponentLabel(answer), answer.run ?? 1]
        .join('-')
        .replace(/[^\w@.-]/g, '_')
        .slice(-200)
      await mkdir(`${this.#path}.transcripts`, { recursive: true })
      await writeFile(join(`${this.#path}.transcripts`, `${name}.json`), `${JSON.stringify(transcript, null, 2)}\n`)
    }
    await appendFile(this.#path, `${JSON.stringify({ puzzle, ...answer, ...(!isExportId(puzzle) && binding) })}\n`)
  }
}
