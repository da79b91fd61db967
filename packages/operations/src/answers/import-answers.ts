import { answerKeyOf, applicationServices, isAmong, scoreAnswer } from '@stumper/analysis'
import { decodeEntry, type EventLog, loadProfiles } from '@stumper/runtime'
import { type Answer, BadInput, currentGrade, leavesThatRan, type Puzzle, type PuzzleRef } from '@stumper/shared'
import type { z } from 'zod'
import type { ImportLine } from '../files/schemas.ts'
import type { OperationContext } from '../operation.ts'
import { answerRecorder } from './record-answer.ts'
import type { importAnswersSchema } from './schemas.ts'

async function puzzlesNamed(
  { log, system, signal }: OperationContext,
  names: Set<string>,
): Promise<Map<string, PuzzleRef>> {
  const found = new Map<string, PuzzleRef>()
  for await (const entry of log.entries({ system, signal })) {
    const event = /^puzzle\.(proposed|submitted|finished)$/.test(entry.type) ? decodeEntry(entry).event : undefined
    if (event?.puzzle === undefined) continue
    const traceId = event.type === 'puzzle.submitted' ? event.data.trace_id : undefined
    const datapack = event.type === 'puzzle.finished' ? event.data.datapack?.name : undefined
    for (const name of [event.puzzle, traceId, datapack])
      if (name && names.has(name.toLowerCase()))
        found.set(name.toLowerCase(), { system, campaign: event.campaign, puzzle: event.puzzle })
  }
  return found
}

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

export async function* importAnswers(
  context: OperationContext,
  { file, answers, dry_run }: z.infer<typeof importAnswersSchema>,
): AsyncGenerator<ImportLine> {
  const { log, system, signal } = context
  const record = answerRecorder(context, dry_run)
  const refs = await puzzlesNamed(context, new Set(answers.map(({ puzzle }) => puzzle.toLowerCase())))
  for (const { place, puzzle: name, system: stated = system, answer: given } of answers) {
    signal?.throwIfAborted()
    const line = { kind: 'answer', source: `${file}, ${place}` } as const
    const ref = refs.get(name.toLowerCase())
    try {
      if (stated !== system) throw new BadInput(`It answers a puzzle of ${stated}, not of ${system}.`)
      if (!ref) throw new BadInput(`${system} has no puzzle ${JSON.stringify(name)}. An id reads like r3p1.`)
      const { puzzle, answer, recorded } = await record(ref, given)
      yield { ...line, result: recorded ? 'imported' : 'known', detail: await describe(log, puzzle, answer) }
    } catch (error) {
      if (!(error instanceof BadInput)) throw error
      yield { ...line, result: 'refused', detail: error.message }
    }
  }
}
