import type { Answer } from './answer.ts'
import type { EventData, PuzzleEvent, PuzzleRef, RecordedPuzzleEvent } from './events.ts'
import type { Criteria, Grade } from './grade.ts'
import { type Ending, leavesOfEnding, type Submission } from './injection.ts'
import type { Leaf } from './leaf.ts'
import type { Proposal } from './proposal.ts'

export const stages = ['proposed', 'submitting', 'submitted', 'finished', 'verified', 'graded'] as const
export type Stage = (typeof stages)[number]

export interface GradeRevision {
  revision: number
  at: string
  grade: Grade
}

/** The fold of one puzzle's subject. Plain JSON. */
export interface Puzzle extends PuzzleRef {
  /** The last event's sequence, which the next append expects. */
  seq: number
  stage: Stage
  /** When each stage was last entered. */
  reached: Partial<Record<Stage, string>>
  proposal: Proposal
  /** The latest intent to submit. */
  intent: EventData<'puzzle.submitting'> | null
  submission: Submission | null
  ending: Ending | null
  verification: EventData<'puzzle.verified'> | null
  /** Oldest first. */
  grades: GradeRevision[]
  /** Oldest first; an opponent may have answered more than once. */
  answers: Answer[]
  /** The latest that a verification or a grade recorded. */
  criteria?: Criteria
  /** A verification or an answer has arrived since the latest grade. */
  stale: boolean
  excluded: boolean
}

const stageOfEvent: Partial<Record<PuzzleEvent['type'], Stage>> = {
  'puzzle.proposed': 'proposed',
  'puzzle.submitting': 'submitting',
  'puzzle.deferred': 'proposed',
  'puzzle.submitted': 'submitted',
  'puzzle.finished': 'finished',
  'puzzle.verified': 'verified',
  'puzzle.graded': 'graded',
}

/** A graded puzzle stays graded, also while it is verified anew. */
export function stageAfter(stage: Stage, type: PuzzleEvent['type']): Stage {
  return stage === 'graded' ? stage : (stageOfEvent[type] ?? stage)
}

function changeOf(state: Puzzle, event: RecordedPuzzleEvent): Partial<Puzzle> {
  switch (event.type) {
    case 'puzzle.proposed':
    case 'puzzle.deferred':
      return {}
    case 'puzzle.submitting':
      return { intent: event.data }
    case 'puzzle.submitted':
      return { submission: event.data }
    case 'puzzle.finished':
      return { ending: event.data }
    case 'puzzle.verified':
      return { verification: event.data, criteria: event.data.criteria ?? state.criteria, stale: true }
    case 'puzzle.graded':
      return {
        grades: [...state.grades, { ...event.data, at: event.at }],
        criteria: event.data.grade.criteria ?? state.criteria,
        stale: false,
      }
    case 'puzzle.answered':
      return { answers: [...state.answers, event.data], stale: true }
    case 'puzzle.retracted': {
      const place = state.answers.findLastIndex((answer) => JSON.stringify(answer) === JSON.stringify(event.data))
      return { answers: state.answers.filter((_, index) => index !== place), stale: true }
    }
    case 'puzzle.excluded':
      return { excluded: event.data.excluded }
  }
}

export function evolvePuzzle(state: Puzzle | undefined, event: RecordedPuzzleEvent): Puzzle | undefined {
  if (state) {
    const stage = stageAfter(state.stage, event.type)
    const reached = stage === state.stage ? state.reached : { ...state.reached, [stage]: event.at }
    return { ...state, ...changeOf(state, event), seq: event.seq, stage, reached }
  }
  if (event.type !== 'puzzle.proposed') return undefined
  return {
    system: event.system,
    campaign: event.campaign,
    puzzle: event.puzzle,
    seq: event.seq,
    stage: 'proposed',
    reached: { proposed: event.at },
    proposal: event.data,
    intent: null,
    submission: null,
    ending: null,
    verification: null,
    grades: [],
    answers: [],
    stale: false,
    excluded: false,
  }
}

export function foldPuzzle(events: readonly RecordedPuzzleEvent[]): Puzzle | undefined {
  return events.reduce<Puzzle | undefined>(evolvePuzzle, undefined)
}

export function currentGrade(puzzle: Puzzle): Grade | undefined {
  return puzzle.grades.at(-1)?.grade
}

/** The leaves to verify and grade: those that really ran, as far as anyone knows. */
export function leavesThatRan(puzzle: Puzzle): Leaf[] {
  return leavesOfEnding(puzzle.proposal.leaves, puzzle.ending)
}

/** An ending may name no namespace, and then it is the one that the puzzle was submitted to. */
export function namespaceOf({ ending, submission }: Puzzle): string | null {
  return ending?.namespace ?? submission?.namespace ?? null
}
