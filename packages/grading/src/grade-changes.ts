import { isDeepStrictEqual } from 'node:util'
import type { Grade } from '@stumper/shared'
import type { GradeChange } from './report-lines.ts'

/** The parts of a grade that people act on, as they are printed. */
const headlines: Record<string, (grade: Grade) => unknown> = {
  outcome: (grade) => grade.outcome,
  verdicts: (grade) => grade.leaves.map((leaf) => leaf.verdict).join('+'),
  slo: (grade) => grade.slo.impact,
  difficulty: (grade) => grade.simulated_rca?.estimated_difficulty,
  hops: (grade) => grade.simulated_rca?.inference_chain_length,
  decoys: (grade) => grade.decoys.length,
  hard: (grade) => grade.hard,
  hard_by: (grade) => grade.hard_by,
}

export function headlineChanges(before: Grade, after: Grade): GradeChange[] {
  return Object.entries(headlines)
    .map(([what, read]) => ({ what, from: String(read(before) ?? 'none'), to: String(read(after) ?? 'none') }))
    .filter(({ from, to }) => from !== to)
}

export function changedFields(before: Grade, after: Grade): string[] {
  const old = new Map(Object.entries(before))
  const fresh: object = JSON.parse(JSON.stringify(after))
  return Object.entries(fresh).flatMap(([field, value]) => (isDeepStrictEqual(value, old.get(field)) ? [] : [field]))
}
