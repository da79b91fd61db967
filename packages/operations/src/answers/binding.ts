import { isAmong } from '@stumper/analysis'
import { decodeEntry } from '@stumper/runtime'
import { type Answer, currentGrade, type Puzzle, type PuzzleRef } from '@stumper/shared'
import { exportIdsOf } from '../benchmark/identity.ts'
import type { OperationContext } from '../operation.ts'
import type { AnswerEntry } from './schemas.ts'

/** An answer to a control belongs to no puzzle of the log. */
export type Named = PuzzleRef | 'control'

/** The puzzles that go by these names, in lower case: their id here or in an export, their trace's or their datapack's. */
export async function puzzlesNamed(
  { log, system, signal }: OperationContext,
  names: Set<string>,
): Promise<Map<string, Named>> {
  const found = new Map<string, Named>()
  const proposedAt = new Map<string, string>()
  for await (const entry of log.entries({ system, signal })) {
    const event = /^puzzle\.(proposed|submitted|finished)$/.test(entry.type) ? decodeEntry(entry).event : undefined
    if (event?.puzzle === undefined) continue
    if (event.type === 'puzzle.proposed') proposedAt.set(entry.subject, event.at)
    const ref = { system, campaign: event.campaign, puzzle: event.puzzle }
    const trace_id = event.type === 'puzzle.submitted' ? event.data.trace_id : undefined
    const datapack = event.type === 'puzzle.finished' ? event.data.datapack?.name : undefined
    const exported = exportIdsOf({ ...ref, proposed_at: proposedAt.get(entry.subject), trace_id })
    for (const name of [event.puzzle, exported.id, trace_id, datapack])
      if (name && names.has(name.toLowerCase())) found.set(name.toLowerCase(), ref)
    if (names.has(exported.control)) found.set(exported.control, 'control')
  }
  return found
}

/** Whether a row says that it answers some other puzzle of the same id. */
export function isOfAnotherLog({ injection, fault_start_ms }: AnswerEntry, { submission, ending }: Puzzle): boolean {
  if (injection) return injection !== submission?.trace_id
  return fault_start_ms !== undefined && Math.abs(fault_start_ms - (ending?.windows?.abnormal.start_ms ?? 0)) >= 1000
}

/** Every log has an r1p1, so such an id alone does not say whose it is. */
export function isUnbound({ puzzle, injection, fault_start_ms }: AnswerEntry): boolean {
  return /^r\d+p\d+$/i.test(puzzle) && !injection && fault_start_ms === undefined
}

const fewestToJudge = 4
const suspectsThatFit = 3
/** How much more often an agent names a service that changed in its own puzzle than one that changed in another. */
const leastEdge = 0.4
const goodFit = 0.7

/**
 * Whether answers that go by bare ids were given to some other log's puzzles. Even a wrong answer nearly always names a
 * service that changed in its puzzle, and one to another log's does so only by chance. An agent that always says the same
 * shows nothing either way, and then only ids that are no valid puzzles here speak against it.
 */
export function seemForeign(rows: readonly { answer: Answer; puzzle: Puzzle | undefined }[]): boolean {
  const judged = rows.flatMap(({ answer, puzzle }) => {
    const [first, grade] = [answer.causes[0], puzzle && currentGrade(puzzle)]
    if (!first || !grade) return []
    const changed = [
      ...grade.culprits.flat(),
      ...grade.leaves.map(({ app }) => app),
      ...grade.suspects.slice(0, suspectsThatFit),
    ]
    return [{ first, changed, isValid: grade.outcome === 'valid' }]
  })
  if (judged.length < fewestToJudge) return false
  const fit = (shift: number): number =>
    judged.filter(({ first }, place) => isAmong(judged[(place + shift) % judged.length]?.changed ?? [], first)).length /
    judged.length
  const shifts = Array.from({ length: Math.min(20, judged.length - 1) }, (_, index) => index + 1)
  const byChance = shifts.reduce((sum, shift) => sum + fit(shift), 0) / shifts.length
  const hasStrangers = rows.some(({ puzzle }) => !puzzle) || judged.some(({ isValid }) => !isValid)
  const varies = new Set(judged.map(({ first }) => first)).size > 2
  return fit(0) < goodFit && fit(0) < byChance + leastEdge && (varies || hasStrangers)
}
