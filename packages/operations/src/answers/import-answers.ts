import { isDeepStrictEqual } from 'node:util'
import { landedCulprits, panelName, scoreAnswer } from '@stumper/analysis'
import { applicationServices } from '@stumper/opponents'
import { decodeEntry, type EventLog, loadProfiles } from '@stumper/runtime'
import {
  type Answer,
  answerSchema,
  currentGrade,
  leavesThatRan,
  type Puzzle,
  type PuzzleRef,
  serviceKey,
} from '@stumper/shared'
import { z } from 'zod'
import { type ArchiveCall, type ImportLine, importLineSchema, type LogAccess } from '../call.ts'
import { answerGrading } from '../grading/revisions.ts'

const entrySchema = z.object({
  place: z.string(),
  /** A puzzle's id, its trace's id or its datapack's name. */
  puzzle: z.string(),
  system: z.string().optional(),
  /** Null where the row was left empty. */
  answer: answerSchema.nullable(),
})
export type AnswerEntry = z.infer<typeof entrySchema>

const requestSchema = z.object({
  file: z.string(),
  answers: z.array(entrySchema),
  dry_run: z.boolean(),
})
type Request = z.infer<typeof requestSchema>
type Result = Pick<ImportLine, 'result' | 'detail'>

async function puzzlesNamed(
  { log, signal }: LogAccess,
  system: string,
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
  const isAmong = (services: Iterable<string>): boolean => [...services].map(serviceKey).includes(serviceKey(name))
  if (isAmong(currentGrade(puzzle)?.suspects ?? [])) return false
  const profiles = await loadProfiles(log, puzzle).catch(() => null)
  return profiles !== null && !isAmong(applicationServices(profiles))
}

async function describe(log: EventLog, puzzle: Puzzle, answer: Answer): Promise<string> {
  const grade = currentGrade(puzzle)
  const who = `${answer.opponent} on ${puzzle.puzzle}`
  if (answer.status !== 'answered') return `${who}: ${answer.status}`
  if (grade?.outcome !== 'valid') return `${who}: kept, but the puzzle is ${grade?.outcome ?? 'not graded yet'}`
  const { reciprocal_rank } = scoreAnswer(answer, landedCulprits(leavesThatRan(puzzle), grade.leaves))
  if (reciprocal_rank === 1) return `${who}: right`
  const [first] = answer.causes
  const place = reciprocal_rank > 0 ? `, with the cause in place ${Math.round(1 / reciprocal_rank)}` : ''
  const doubt = first && (await isUnknownService(log, puzzle, first)) ? `; its spans show no service ${first}` : ''
  return `${who}: wrong${place}${doubt}`
}

async function record({ log }: LogAccess, ref: PuzzleRef, answer: Answer, dryRun: boolean): Promise<Result> {
  let outcome: Result = { result: 'refused', detail: `${ref.puzzle} cannot be read from the log.` }
  await log.updatePuzzle(ref, async (puzzle) => {
    if (!puzzle) return undefined
    const last = puzzle.answers.findLast(
      ({ opponent, version }) => opponent === answer.opponent && version === answer.version,
    )
    const isKnown = isDeepStrictEqual(
      { ...last, source: answer.source },
      JSON.parse(log.redact(JSON.stringify(answer))),
    )
    outcome = { result: isKnown ? 'known' : 'imported', detail: await describe(log, puzzle, answer) }
    return isKnown || dryRun ? undefined : { type: 'puzzle.answered', data: answer }
  })
  return outcome
}

export const importAnswers: ArchiveCall<Request, ImportLine> = {
  name: 'import-answers',
  summary: "Record opponents' answers",
  request: requestSchema,
  line: importLineSchema,
  async *run(access, system, { file, answers, dry_run }) {
    const grade = dry_run ? undefined : await answerGrading(access.log, access.env)
    const refs = await puzzlesNamed(access, system, new Set(answers.map(({ puzzle }) => puzzle.toLowerCase())))
    for (const { place, puzzle, system: stated = system, answer } of answers) {
      access.signal?.throwIfAborted()
      const line = { kind: 'answer', source: `${file}, ${place}` } as const
      const refused = (detail: string): ImportLine => ({ ...line, result: 'refused', detail })
      const ref = refs.get(puzzle.toLowerCase())
      if (stated !== system) yield refused(`It answers a puzzle of ${stated}, not of ${system}.`)
      else if (!ref) yield refused(`${system} has no puzzle ${JSON.stringify(puzzle)}. An id reads like r3p1.`)
      else if (!answer)
        yield refused('It names no cause. Write [] for an answer without one, or give the status crashed.')
      else if (answer.opponent === panelName) yield refused(`"${panelName}" is the name of the built-in judge.`)
      else {
        const result = await record(access, ref, answer, dry_run)
        await grade?.(ref)
        yield { ...line, ...result }
      }
    }
  },
}
