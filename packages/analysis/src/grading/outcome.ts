import type { Ending, Grade, Outcome, Prediction, Verification } from '@stumper/shared'
import { percent } from '@stumper/shared'

export type EndingFacts = Partial<Pick<Ending, 'failure' | 'cancelled' | 'detector'>>

/** A fault that landed keeps its verdict whatever became of its trace, unless we cut it short ourselves. */
export function outcomeOf({ leaves, slo }: Verification, ending: EndingFacts): Outcome {
  if (ending.cancelled) return 'cancelled'
  const landed = leaves.some((leaf) => leaf.verdict === 'landed')
  if (landed && slo.impact) return slo.impact === 'violated' ? 'valid' : 'absorbed'
  if (leaves.length > 0 && leaves.every((leaf) => leaf.verdict === 'noop'))
    return ending.failure?.cause === 'injection-failed' ? 'environment-failure' : 'injection-noop'
  return ending.failure && !landed ? 'environment-failure' : 'inconclusive'
}

/** The detector, the landing and the SLO are three witnesses, and each can be wrong. */
export function retroGrade({ leaves, slo }: Verification, ending: EndingFacts): Grade['retro_grade'] {
  const detector = ending.detector?.verdict ?? null
  const landed = leaves.some((leaf) => leaf.verdict === 'landed')
  const noop = leaves.length > 0 && leaves.every((leaf) => leaf.verdict === 'noop')
  const notes = [
    detector === 'fired' && noop && 'The detector fired, though no leaf landed.',
    detector === 'fired' &&
      slo.impact === 'intact' &&
      'The detector fired, though every endpoint stayed within the SLO.',
    detector === 'silent' && slo.impact === 'violated' && 'The detector was silent, though the SLO broke.',
    noop && slo.impact === 'violated' && 'The SLO broke, though no leaf landed: something else did it.',
    landed && slo.impact === 'intact' && 'The fault landed and the system absorbed it.',
    ending.failure && `The platform reported ${ending.failure.cause}: ${ending.failure.detail.slice(0, 500)}`,
  ].filter(Boolean)
  return { detector_verdict: detector, slo_impact: slo.impact, notes: notes.join(' ') || null }
}

/** A prediction held when each of its three chances was on the right side of even. */
export function predictionResult(
  prediction: Prediction | undefined,
  { outcome, hard }: Pick<Grade, 'outcome' | 'hard'>,
): Grade['prediction'] {
  if (!prediction || !['valid', 'absorbed', 'injection-noop'].includes(outcome)) return null
  const claims = [
    { chance: prediction.landed, happened: outcome !== 'injection-noop', to: 'land', did: 'did' },
    { chance: prediction.valid, happened: outcome === 'valid', to: 'break the SLO', did: 'did' },
    { chance: prediction.hard, happened: hard, to: 'be hard', did: 'was' },
  ]
  const note = claims
    .map(({ chance, happened, to, did }) => `${percent(chance)} to ${to}, and it ${did}${happened ? '' : ' not'}`)
    .join('; ')
  return { held: claims.every(({ chance, happened }) => chance >= 0.5 === happened), note: `Given ${note}.` }
}
