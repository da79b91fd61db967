import { type Answer, type AnswerScore, culpritsOf, type Leaf, type LeafVerdict, serviceKey } from '@stumper/shared'

/** For each leaf that landed, the services that count as naming it. */
export type Culprits = readonly (readonly string[])[]

export function landedCulprits(leaves: readonly Leaf[], verdicts: readonly LeafVerdict[]): string[][] {
  return leaves.filter((_, index) => verdicts[index]?.verdict === 'landed').map(culpritsOf)
}

/** A service that is listed again under another spelling takes no second place. */
function distinctKeys(services: readonly string[]): string[] {
  return [...new Set(services.map(serviceKey).filter(Boolean))]
}

export function scoreAnswer(answer: Answer, culprits: Culprits): AnswerScore {
  const leaves = culprits.map(distinctKeys)
  const isRight = (key: string): boolean => leaves.some((keys) => keys.includes(key))
  const ranking = distinctKeys(answer.causes.length > 0 ? answer.causes : (answer.root_causes ?? []))
  const rank = ranking.findIndex(isRight) + 1
  // An opponent that commits to no set is taken at its first suspects, as many as there are faults.
  const named = answer.root_causes ? distinctKeys(answer.root_causes) : ranking.slice(0, leaves.length)
  const found = leaves.filter((keys) => keys.some((key) => named.includes(key)))
  const isBatch = leaves.length > 1
  return {
    opponent: answer.opponent,
    version: answer.version,
    top1: rank === 1,
    top3: rank >= 1 && rank <= 3,
    reciprocal_rank: rank === 0 ? 0 : 1 / rank,
    precision: isBatch ? named.filter(isRight).length / Math.max(1, named.length) : null,
    recall: isBatch ? found.length / leaves.length : null,
  }
}

/** Means over some scores. Each is null where nothing was scored. */
export interface ScoreSummary {
  top1: number | null
  top3: number | null
  mrr: number | null
  precision: number | null
  recall: number | null
}

export function meanOf(values: readonly (number | boolean | null)[]): number | null {
  const known = values.filter((value) => value !== null).map(Number)
  return known.length === 0 ? null : known.reduce((sum, value) => sum + value, 0) / known.length
}

export function summariseScores(scores: readonly AnswerScore[]): ScoreSummary {
  return {
    top1: meanOf(scores.map((score) => score.top1)),
    top3: meanOf(scores.map((score) => score.top3)),
    mrr: meanOf(scores.map((score) => score.reciprocal_rank)),
    precision: meanOf(scores.map((score) => score.precision)),
    recall: meanOf(scores.map((score) => score.recall)),
  }
}
