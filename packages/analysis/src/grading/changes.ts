import type { Grade } from '@stumper/shared'

/** The parts of a grade that people act on, as they are printed. */
const headlines: Record<string, (grade: Grade) => unknown> = {
  outcome: (grade) => grade.outcome,
  verdicts: (grade) => grade.leaves.map((leaf) => leaf.verdict).join('+'),
  slo: (grade) => grade.slo.impact,
  difficulty: (grade) => grade.simulated_rca?.estimated_difficulty,
  hops: (grade) => grade.simulated_rca?.inference_chain_length,
  decoys: (grade) => grade.decoys.length,
  meaning: (grade) => grade.meaning,
  fairness: (grade) => grade.fairness,
  hard: (grade) => grade.hard,
  hard_by: (grade) => grade.hard_by,
}

export function headlineChanges(before: Grade, after: Grade): { what: string; from: string; to: string }[] {
  return Object.entries(headlines)
    .map(([what, read]) => ({ what, from: String(read(before) ?? 'none'), to: String(read(after) ?? 'none') }))
    .filter(({ from, to }) => from !== to)
}
