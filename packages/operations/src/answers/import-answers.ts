import { answerKeyOf, applicationServices, isAmong, scoreAnswer } from '@stumper/analysis'
import { type EventLog, loadProfiles } from '@stumper/runtime'
import { type Answer, BadInput, currentGrade, leavesThatRan, type Puzzle } from '@stumper/shared'
import type { z } from 'zod'
import { isExportId } from '../benchmark/identity.ts'
import type { ImportLine } from '../files/schemas.ts'
import type { OperationContext } from '../operation.ts'
import { isOfAnotherLog, isUnbound, type Named, puzzlesNamed, seemForeign } from './binding.ts'
import { answerRecorder, answerRetractor } from './record-answer.ts'
import type { AnswerEntry, importAnswersSchema } from './schemas.ts'

/** A pod's name or another spelling is scored as wrong, and would make every puzzle look hard unnoticed. */
async function isUnknownService(log: EventLog, puzzle: Puzzle, name: string): Promise<boolean> {
  if (isAmong(currentGrade(puzzle)?.suspects ?? [], name)) return false
  const profiles = await loadProfiles(log, puzzle).catch(() => null)
  return profiles !== null && !isAmong([...applicationServices(profiles)], name)
}

async function describe(log: EventLog, puzzle: Puzzle, answer: Answer): Promise<string> {
  const grade = currentGrade(puzzle)
  const who = `${answer.opponent} on ${puzzle.puzzle}`
  if (answer.status !== 'answered') return `${who}: ${answer.status}`
  if (grade?.outcome !== 'valid') return `${who}: kept, but the puzzle is ${grade?.outcome ?? 'not graded yet'}`
  const { solved, reciprocal_rank } = scoreAnswer(answer, answerKeyOf(grade, leavesThatRan(puzzle)))
  if (solved) return `${who}: right`
  if (reciprocal_rank === 1) return `${who}: wrong, as it does not name exactly the causes`
  const [first] = answer.causes
  const place = reciprocal_rank > 0 ? `, with the cause in place ${Math.round(1 / reciprocal_rank)}` : ''
  const doubt = first && (await isUnknownService(log, puzzle, first)) ? `; its spans show no service ${first}` : ''
  return `${who}: wrong${place}${doubt}`
}

const rowsSampled = 200

async function refuseForeign(
  { log, system }: OperationContext,
  answers: readonly AnswerEntry[],
  refs: Map<string, Named>,
): Promise<void> {
  const rows = []
  for (const { puzzle, answer } of answers.filter(isUnbound).slice(0, rowsSampled)) {
    const ref = refs.get(puzzle.toLowerCase())
    if (answer) rows.push({ answer, puzzle: typeof ref === 'object' ? await log.loadPuzzle(ref) : undefined })
  }
  if (seemForeign(rows))
    throw new BadInput(
      `Nothing was imported: these seem to be answers to another log's puzzles. They go by ids such as r1p1, which every log has, and seldom name a service that changed in that puzzle of ${system}. If they are this log's, pass --same-log.`,
    )
}

export async function* importAnswers(
  context: OperationContext,
  { file, answers, dry_run, undo, same_log }: z.infer<typeof importAnswersSchema>,
): AsyncGenerator<ImportLine> {
  const { log, system, signal } = context
  const [record, retract] = [answerRecorder(context, dry_run), answerRetractor(context, dry_run)]
  const refs = await puzzlesNamed(context, new Set(answers.map(({ puzzle }) => puzzle.toLowerCase())))
  if (!undo && !same_log) await refuseForeign(context, answers, refs)

  async function take(entry: AnswerEntry): Promise<Pick<ImportLine, 'result' | 'detail'>> {
    const { puzzle: name, system: stated = system, answer: given } = entry
    const ref = refs.get(name.toLowerCase())
    const ofAnotherLog = new BadInput(`It answers ${name} of another log, and not a puzzle of this one.`)
    if (stated !== system) throw new BadInput(`It answers a puzzle of ${stated}, not of ${system}.`)
    if (!ref)
      throw isExportId(name)
        ? ofAnotherLog
        : new BadInput(`${system} has no puzzle ${JSON.stringify(name)}. An id reads like r3p1.`)
    if (ref === 'control') return { result: 'known', detail: `${name} is a control, which only stumper score counts.` }
    if (undo) {
      const isTaken = given !== null && (await retract(ref, given))
      return {
        result: isTaken ? 'imported' : 'known',
        detail: `${given?.opponent} on ${ref.puzzle}: ${isTaken ? 'taken back' : 'not in the log'}`,
      }
    }
    const known = await log.loadPuzzle(ref)
    if (known && isOfAnotherLog(entry, known)) throw ofAnotherLog
    const { puzzle, answer, recorded } = await record(ref, given)
    return { result: recorded ? 'imported' : 'known', detail: await describe(log, puzzle, answer) }
  }

  for (const entry of answers) {
    signal?.throwIfAborted()
    const outcome = await take(entry).catch((error: unknown) => {
      if (!(error instanceof BadInput)) throw error
      return { result: 'refused', detail: error.message } as const
    })
    yield { kind: 'answer', source: `${file}, ${entry.place}`, ...outcome }
  }
}
