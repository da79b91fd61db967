import { missedCauses, shortcutNames } from '@stumper/analysis'
import type { Difficulty, FailureCause, Grade, Leaf, Outcome, Proposal, PuzzleShape, Verdict } from '@stumper/shared'

/** What the planner keeps of a grade. */
export interface PuzzleResult {
  outcome: Outcome
  verdicts: Verdict[]
  /** Absent for an imported round, and for a grade of meaning 1. */
  roles?: Grade['roles']
  shape?: PuzzleShape | undefined
  victims?: string[]
  /** For each cause, a bit for each of `shortcutNames` that ranked it high enough. */
  found_by?: number[]
  /** The leaves whose chaos resource never installed. */
  uninstalled: number[]
  hard: boolean
  /** From 0 to 1: `hard`, or the calibrated chance of it where no real opponent has answered. Null if unjudged. */
  reward: number | null
  judge: 'opponent' | 'calibrated' | 'panel'
  difficulty: Difficulty | null
  damage: number
  detector: Grade['retro_grade']['detector_verdict']
}

export interface PastPuzzle {
  /** Empty for a puzzle that the playbook's loop posed. */
  campaign: string
  id: string
  round: number
  at_ms: number
  origin: Proposal['origin'] | 'imported'
  /** As proposed, which is what the caps count. */
  leaves: Leaf[]
  /** As they really ran, where that differs. */
  ran?: Leaf[]
  trace_id?: string
  retry_count?: number
  /** It has been posed again. */
  retried?: true
  /** `seq` orders endings. `cause` is null when the platform completed it. */
  ended?: { seq: number; at_ms: number; cause: FailureCause | null; cancelled: boolean }
  result?: PuzzleResult
  graded_seq?: number
  excluded?: boolean
}

function findersOf(grade: Grade): number[] {
  const missed = shortcutNames.map((name) => missedCauses(grade.panel[name] ?? [], grade))
  return grade.culprits.map((cause) =>
    missed.reduce((bits, own, bit) => (own.includes(cause) ? bits : bits | (1 << bit)), 0),
  )
}

export function resultOf(grade: Grade): PuzzleResult {
  const answered = grade.hard_by !== null && grade.hard_by !== 'panel'
  const isFair = (grade.fairness ?? 'fair') === 'fair'
  return {
    outcome: grade.outcome,
    verdicts: grade.leaves.map((leaf) => leaf.verdict),
    uninstalled: grade.leaves.flatMap((leaf, index) => (leaf.noop_cause === 'never-injected' ? [index] : [])),
    ...(grade.meaning > 1 && {
      roles: grade.roles,
      shape: grade.shape ?? undefined,
      victims: grade.victims,
      found_by: findersOf(grade),
    }),
    hard: grade.hard,
    reward: !answered && grade.calibrated && isFair ? grade.calibrated.chance_hard : Number(grade.hard),
    judge: answered ? 'opponent' : grade.calibrated ? 'calibrated' : 'panel',
    difficulty: grade.calibrated?.difficulty ?? grade.simulated_rca?.estimated_difficulty ?? null,
    damage: grade.slo.damage,
    detector: grade.retro_grade.detector_verdict,
  }
}

export function importedResult(outcome: Outcome, hard: boolean | null, leaves: readonly Leaf[]): PuzzleResult {
  return {
    outcome,
    verdicts: leaves.map(() => (outcome === 'injection-noop' ? 'noop' : 'landed')),
    uninstalled: [],
    hard: hard === true,
    reward: hard === null ? null : Number(hard),
    judge: 'panel',
    difficulty: null,
    damage: 0,
    detector: null,
  }
}
