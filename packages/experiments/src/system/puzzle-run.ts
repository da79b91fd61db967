import { currentGrade, describeLeaf, type Grade, leavesThatRan, type ProbeResult, type Puzzle } from '@stumper/shared'
import { type GradeProbe, isGradeProbe, type WrittenProbe } from '../files/format.ts'
import { judgeRun } from '../report/judge.ts'
import type { ExperimentRun } from '../report/report.ts'
import { isAt } from './resolve.ts'

function checkGrade(probe: GradeProbe, grade: Grade): ProbeResult {
  const result = (status: ProbeResult['status'], detail: string): ProbeResult => ({
    name: probe.name,
    phase: 'fault',
    status,
    detail,
  })
  if (grade.outcome !== 'valid' && grade.outcome !== 'absorbed')
    return result('unfinished', `the puzzle was graded ${grade.outcome}`)
  if (probe.type === 'hard')
    return result(grade.hard === probe.expect ? 'passed' : 'failed', `the puzzle was ${grade.hard ? '' : 'not '}hard`)
  return result(
    grade.slo.impact === probe.expect ? 'passed' : 'failed',
    `the SLO was ${grade.slo.impact}: ${grade.slo.evidence}`,
  )
}

function expectsHarm(probe: WrittenProbe): boolean {
  return (probe.type === 'slo' && probe.expect === 'violated') || (probe.type === 'hard' && probe.expect)
}

/** Why no leaf can be said to have landed. Undefined if one did. */
export function whyNotLanded({ ending }: Puzzle, grade: Grade): string | undefined {
  if (grade.leaves.some(({ verdict }) => verdict === 'landed')) return undefined
  if (ending?.failure) return `${ending.failure.cause}: ${ending.failure.detail}`
  const what = grade.outcome === 'injection-noop' ? 'the fault never landed' : 'the fault could not be verified'
  return `${what}: ${grade.leaves.map(({ evidence }) => evidence).join(' ')}`
}

function whereElse(puzzle: Puzzle): string | undefined {
  const asked = puzzle.proposal.leaves
  const moved = leavesThatRan(puzzle).filter((leaf, index) => !isAt(leaf, asked[index] ?? leaf))
  return moved.length > 0
    ? `the fault ran elsewhere than the file names: ${moved.map(describeLeaf).join(' and ')}`
    : undefined
}

export function runGradeOf(puzzle: Puzzle): Grade {
  const grade = currentGrade(puzzle)
  if (!grade) throw new Error(`The puzzle ${puzzle.puzzle} has no grade.`)
  return grade
}

/** What one graded puzzle says about the hypothesis. */
export function runOfPuzzle(puzzle: Puzzle, run: number, written: readonly WrittenProbe[]): ExperimentRun {
  const grade = runGradeOf(puzzle)
  const { ending } = puzzle
  const probes = [...(ending?.probes ?? []), ...written.filter(isGradeProbe).map((probe) => checkGrade(probe, grade))]
  // A fault that a probe had removed is seldom on long enough to verify. It counts unless it never went in.
  const cutShort = ending?.failure?.cause === 'guard-failed'
  const neverIn = ending?.resources.length && !ending.resources.some(({ injected }) => injected)
  // A leaf that did nothing may be why the system looked well, and cannot be why it broke.
  const missed = !written.every(expectsHarm) && grade.leaves.find(({ verdict }) => verdict !== 'landed')
  const unreported = written.some(({ name }) => !probes.some((result) => result.name === name))
  const unseen = neverIn ? 'Kubernetes never showed the fault as injected' : undefined
  const judged = judgeRun(probes, {
    void: whereElse(puzzle) ?? (cutShort ? unseen : whyNotLanded(puzzle, grade)),
    doubt: missed
      ? `${missed.chaos_type} on ${missed.app} is not known to have landed: ${missed.evidence}`
      : unreported
        ? 'a probe gave no result'
        : undefined,
  })
  const faults = leavesThatRan(puzzle).map(describeLeaf)
  return { run, puzzle: puzzle.puzzle, ...judged, faults, outcome: grade.outcome, probes, traces: puzzle }
}
