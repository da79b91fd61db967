import { grade, verify } from '@stumper/analysis'
import type { SystemModel } from '@stumper/sandbox/simulator'
import { culpritsOf, describeLeaf, families, familyOf } from '@stumper/shared'
import { Scorecard } from './scorecard.ts'
import { drawLeaves, runTrials } from './trials.ts'

/** Compares verdicts with the simulator's own record of which requests each fault altered. */
export async function scoreSimulated(
  model: SystemModel,
  perFamily: number,
  seed: number,
  spansPerWindow?: number,
): Promise<{ card: Scorecard; wrong: string[] }> {
  const card = new Scorecard()
  const wrong: string[] = []
  const batches = families.flatMap((family) => drawLeaves(model, family, perFamily, seed)).map((leaf) => [leaf])
  for await (const trial of runTrials(model, batches, seed, spansPerWindow)) {
    const { leaves, outcome, slo, suspects, panel } = grade({ ...trial, verification: verify(trial) })
    const [[leaf], [truth], [verdict]] = [trial.leaves, trial.truth, leaves]
    if (!leaf || !truth || !verdict) throw new Error('A trial has no leaf.')
    const landed = verdict.verdict === 'landed'
    // Such an offset moves every span out of the window, and spans that were lost look the same.
    const { start_ms, end_ms } = trial.profiles.abnormal.window
    if (truth.hadEffect && Math.abs(Number(leaf.params.time_offset ?? 0)) * 1000 >= end_ms - start_ms) {
      card.count('clock offsets longer than the window, called a no-op', verdict.verdict === 'noop')
      continue
    }
    for (const group of [familyOf(leaf), 'all'])
      card.count(`${group}, ${truth.hadEffect ? 'with an' : 'with no'} effect, confirmed`, landed)
    if (landed !== truth.hadEffect)
      wrong.push(`${describeLeaf(leaf)} altered ${truth.requests} requests. ${verdict.evidence}`)
    if (!truth.hadEffect) card.count('all, with no effect, called a breach', slo.impact === 'violated')
    if (outcome !== 'valid') continue
    for (const [method, [first = '']] of Object.entries({ suspects, ...panel }))
      card.count(`first suspect right, ${method}`, culpritsOf(leaf).includes(first))
  }
  return { card, wrong }
}
