import {
  type ChaosType,
  currentGrade,
  describeLeaf,
  type Grade,
  type LeafVerdict,
  leavesThatRan,
  type NoopCause,
  type Puzzle,
} from '@stumper/shared'
import { judgedByOpponent } from './puzzle-row.ts'
import { bump, type Sign, slot } from './scoreboard.ts'

const landed = (leaf: LeafVerdict | undefined): boolean => leaf?.verdict === 'landed'

/** What can be said of one leaf of a graded puzzle. */
const findings = {
  tried: () => true,
  valid: (grade, leaf) => landed(leaf) && grade.outcome === 'valid',
  hard: (grade, leaf) => landed(leaf) && grade.hard,
  inBatch: (grade, leaf) => landed(leaf) && grade.hard && grade.leaves.length > 1,
  confirmed: (grade, leaf) => landed(leaf) && grade.hard && judgedByOpponent(grade),
  overrated: (grade, leaf) => landed(leaf) && judgedByOpponent(grade) && grade.panel_hard && !grade.hard,
  underrated: (grade, leaf) => landed(leaf) && judgedByOpponent(grade) && !grade.panel_hard && grade.hard,
  absorbed: (grade, leaf) => landed(leaf) && grade.outcome === 'absorbed',
  missed: (grade, leaf) => landed(leaf) && grade.outcome === 'valid' && grade.retro_grade.detector_verdict === 'silent',
  noop: (_grade, leaf) => leaf?.verdict === 'noop',
  unclear: (grade) => grade.outcome === 'inconclusive',
  lost: (grade) => grade.outcome === 'environment-failure',
} satisfies Record<string, (grade: Grade, leaf: LeafVerdict | undefined) => boolean>
export type Finding = keyof typeof findings

/** One type of fault on one service. */
export interface Shape {
  type: ChaosType
  app: string
  /** When it was last graded. */
  at: string
  counts: Map<string, number>
  judges: Map<string, number>
  noopCauses: Map<NoopCause, number>
  /** The latest puzzle in which it was hard. */
  example?: { puzzle: string; fault: string; hops: number; decoys: string[] }
}

/** What the lessons in `memory.md` are distilled from. Its size follows the catalog, not the log's length. */
export interface Experience {
  at: string
  shapes: Map<string, Shape>
  decoys: Map<string, number>
  priorOnlyRounds: number
}

export function emptyExperience(): Experience {
  return { at: '', shapes: new Map(), decoys: new Map(), priorOnlyRounds: 0 }
}

export function countOf(shape: Shape, finding: Finding): number {
  return shape.counts.get(finding) ?? 0
}

export function learnFrom(experience: Experience, puzzle: Puzzle, sign: Sign, at: string): void {
  const grade = currentGrade(puzzle)
  if (!grade || puzzle.excluded || grade.outcome === 'cancelled') return
  experience.at = at
  const decoys = grade.decoys.map(({ service }) => service)
  if (grade.outcome === 'valid') for (const service of decoys) bump(experience.decoys, service, sign)
  for (const [index, leaf] of leavesThatRan(puzzle).entries()) {
    const { chaos_type: type, app } = leaf
    const shape = slot(
      experience.shapes,
      `${type}|${app}`,
      (): Shape => ({ type, app, at, counts: new Map(), judges: new Map(), noopCauses: new Map() }),
    )
    const verdict = grade.leaves[index]
    shape.at = at
    for (const [name, holds] of Object.entries(findings)) if (holds(grade, verdict)) bump(shape.counts, name, sign)
    if (verdict?.noop_cause) bump(shape.noopCauses, verdict.noop_cause, sign)
    if (grade.hard_by && landed(verdict)) bump(shape.judges, grade.hard_by, sign)
    if (!findings.hard(grade, verdict)) continue
    const hops = grade.simulated_rca?.inference_chain_length ?? 0
    if (sign > 0) shape.example = { puzzle: puzzle.puzzle, fault: describeLeaf(leaf), hops, decoys }
    else if (shape.example?.puzzle === puzzle.puzzle) shape.example = undefined
  }
}
