import { defaultRules, gradeOf, verificationOf } from '@stumper/analysis'
import { type EventLog, systemSubject } from '@stumper/runtime'
import {
  answerSchema,
  campaignConfigSchema,
  endingSchema,
  evolvePuzzle,
  type NewPuzzleEvent,
  type NewSystemEvent,
  proposalSchema,
  puzzleIdOf,
} from '@stumper/shared'
import { type SimulatedPuzzle, simulatedPuzzles } from './simulated-puzzles.ts'

export interface GeneratedLog {
  puzzles: number
  /** The puzzles that the log repeats. 40 are simulated by default. */
  pool?: SimulatedPuzzle[]
}

const system = 'shop'
const roundSize = 10
const criteria = { rules: defaultRules, judges: [] }

/** Everything after `proposed`. Every third valid puzzle is answered and so has a second revision. */
async function historyOf(
  log: EventLog,
  { leaves, windows, profiles }: SimulatedPuzzle,
  index: number,
): Promise<NewPuzzleEvent[]> {
  const { namespace } = profiles
  const data = proposalSchema.parse({ id: 'r1p1', round: 1, leaves, hypothesis: '' })
  const recorded = { system, campaign: 'c', puzzle: data.id, seq: 0, at: '' }
  const proposed = evolvePuzzle(undefined, { ...recorded, type: 'puzzle.proposed', data })
  if (!proposed) throw new Error('a proposal did not start a puzzle')
  const ending = endingSchema.parse({ namespace, windows })
  const verification = {
    ...verificationOf({ ...proposed, ending }, profiles, criteria),
    profiles: await log.objects.put(profiles),
  }
  const puzzle = { ...proposed, ending, verification }
  const grade = gradeOf(puzzle, profiles, criteria)
  const events: NewPuzzleEvent[] = [
    { type: 'puzzle.finished', data: ending },
    { type: 'puzzle.verified', data: verification },
    { type: 'puzzle.graded', data: { revision: 1, grade } },
  ]
  if (grade.outcome !== 'valid' || index % 3 !== 0) return events
  const answer = answerSchema.parse({
    opponent: 'errors-first',
    version: '1',
    causes: grade.suspects.slice(index % 2, 5),
  })
  const revised = gradeOf({ ...puzzle, answers: [answer] }, profiles, criteria)
  return [
    ...events,
    { type: 'puzzle.answered', data: answer },
    { type: 'puzzle.graded', data: { revision: 2, grade: revised } },
  ]
}

/** Appends one finished campaign on `shop`, in rounds of ten, to a log with no such system. Its grades are the current rules' own. */
export async function generateLog(
  log: EventLog,
  { puzzles, pool }: GeneratedLog,
): Promise<{ system: string; campaign: string }> {
  const simulated = pool ?? (await simulatedPuzzles(Math.min(puzzles, 40)))
  const histories = await Promise.all(simulated.map((puzzle, index) => historyOf(log, puzzle, index)))
  const campaign = 'generated'
  let systemSeq = 0
  const appendToSystem = async (event: NewSystemEvent): Promise<void> => {
    const seq = await log.appendToSystem(system, event, systemSeq)
    if (seq === undefined) throw new Error(`${systemSubject(system)} has another writer`)
    systemSeq = seq
  }
  const rounds = Math.ceil(puzzles / roundSize)
  const config = campaignConfigSchema.parse({ rounds, k_outer: roundSize, simulated: true })
  await appendToSystem({ type: 'campaign.started', data: { campaign, config, first_round: 1 } })
  for (let round = 1; round <= rounds; round++) {
    const done = (round - 1) * roundSize
    const proposals = Array.from({ length: Math.min(roundSize, puzzles - done) }, (_, place) => ({
      id: puzzleIdOf(round, place + 1),
      round,
      leaves: simulated[(done + place) % simulated.length]?.leaves ?? [],
      hypothesis: 'A generated puzzle.',
    }))
    await appendToSystem({ type: 'round.planned', data: { campaign, round, puzzles: proposals } })
    await Promise.all(
      proposals.map(async (data, place) => {
        const events: NewPuzzleEvent[] = [
          { type: 'puzzle.proposed', data },
          {
            type: 'puzzle.submitting',
            data: { label: `${campaign}-${data.id}`, backend: 'aegis', namespace: 'shop0', attempt: 1 },
          },
          { type: 'puzzle.submitted', data: { trace_id: `trace-${data.id}`, namespace: 'shop0' } },
          ...(histories[(done + place) % histories.length] ?? []),
        ]
        let seq = 0
        for (const event of events)
          seq = (await log.appendToPuzzle({ system, campaign, puzzle: data.id }, event, seq)) ?? seq
      }),
    )
  }
  await appendToSystem({ type: 'campaign.finished', data: { campaign } })
  return { system, campaign }
}
