import type { EventLog, Systems } from '@stumper/runtime'
import { campaignConfigSchema, gradeSchema, type Leaf, type NewPuzzleEvent, puzzleIdOf } from '@stumper/shared'

export const delayOn = (app: string): Leaf => ({
  chaos_type: 'NetworkDelay',
  app,
  target: { target_service: 'db' },
  params: { latency: 300 },
})

const windows = { normal: { start_ms: 0, end_ms: 300_000 }, abnormal: { start_ms: 300_000, end_ms: 600_000 } }

/** The grade of a valid puzzle that the panel solves, unless `changes` says otherwise. */
export function gradeOf(app: string, changes: object = {}) {
  return gradeSchema.parse({
    outcome: 'valid',
    leaves: [{ app, chaos_type: 'NetworkDelay', verdict: 'landed', evidence: 'Calls to db took 300 ms longer.' }],
    slo: { impact: 'violated', evidence: 'The p95 of checkout doubled.' },
    retro_grade: { detector_verdict: 'fired', slo_impact: 'violated', notes: null },
    simulated_rca: { inference_chain_length: 2, decoy_hypotheses: [], estimated_difficulty: 'low' },
    suspects: [app],
    path: ['web', app],
    hard_by: 'panel',
    ...changes,
  })
}

export const hard = {
  hard: true,
  panel_hard: true,
  suspects: ['web'],
  panel: { errors: ['web'] },
  decoys: [{ service: 'web', evidence: 'Its p95 doubled.' }],
  simulated_rca: { inference_chain_length: 4, decoy_hypotheses: ['web is slow'], estimated_difficulty: 'high' },
}
export const lost = { outcome: 'environment-failure', leaves: [], simulated_rca: null, hard_by: null }

/** Appends what the services would, so that a reader of the log can be tested alone. */
export async function scriptedCampaign({ log, systems }: { log: EventLog; systems: Systems }, system = 'shop') {
  const campaign = 'c1'
  await systems.command(system, { do: 'start', campaign, config: campaignConfigSchema.parse({ simulated: true }) })
  const append = (puzzle: string, event: NewPuzzleEvent) => log.updatePuzzle({ system, campaign, puzzle }, () => event)
  const plan = async (...apps: string[]) => {
    const round = systems.get(system).last_round + 1
    const puzzles = apps.map((app, index) => ({
      id: puzzleIdOf(round, index + 1),
      round,
      leaves: [delayOn(app)],
      hypothesis: `Delay on ${app} should slow checkout.`,
    }))
    await systems.update(system, () => ({ type: 'round.planned', data: { campaign, round, puzzles } }))
    await systems.proposePlanned(system)
    return puzzles.map(({ id }) => id)
  }
  const regrade = (puzzle: string, changes: object = {}) =>
    log.updatePuzzle({ system, campaign, puzzle }, (found) => ({
      type: 'puzzle.graded',
      data: {
        revision: (found?.grades.length ?? 0) + 1,
        grade: gradeOf(found?.proposal.leaves[0]?.app ?? '', changes),
      },
    }))
  const grade = async (puzzle: string, changes: object = {}) => {
    await append(puzzle, { type: 'puzzle.submitted', data: { trace_id: `trace-${puzzle}`, namespace: `${system}0` } })
    await append(puzzle, { type: 'puzzle.finished', data: { windows } })
    await regrade(puzzle, changes)
  }
  /** One round of one puzzle, from plan to grade. */
  const play = async (app: string, changes: object = {}) => {
    const [id = ''] = await plan(app)
    await grade(id, changes)
    return id
  }
  return { campaign, append, plan, grade, regrade, play }
}
