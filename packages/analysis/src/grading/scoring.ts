import {
  type Answer,
  type AnswerScore,
  culpritsOf,
  type Grade,
  type Leaf,
  type LeafVerdict,
  serviceKey,
} from '@stumper/shared'

/** For each leaf that landed, the services that count as naming it. */
export type Culprits = readonly (readonly string[])[]

export function landedCulprits(leaves: readonly Leaf[], verdicts: readonly LeafVerdict[]): string[][] {
  return leaves.filter((_, index) => verdicts[index]?.verdict === 'landed').map(culpritsOf)
}

/** A service that is listed again under another spelling takes no second place. */
function distinct(services: readonly string[]): string[] {
  const keys = services.map(serviceKey)
  return services.filter((_, place) => keys[place] && keys.indexOf(keys[place]) === place)
}

/** An answer's suspects as they are scored. */
export function rankingOf({ causes, root_causes = [] }: Answer): string[] {
  return distinct(causes.length > 0 ? causes : root_causes)
}

export function isAmong(services: readonly string[], service: string): boolean {
  return services.some((other) => serviceKey(other) === serviceKey(service))
}

/** Where a ranking first names a true cause, counted from 1. 0 when it never does. */
export function placeOfCause(ranking: readonly string[], causes: readonly string[]): number {
  return ranking.findIndex((service) => isAmong(causes, service)) + 1
}

/** The scores that count toward an opponent's record. An absorbed fault is no puzzle, so its scores do not. */
export function countedScores({ outcome, scores }: Grade): AnswerScore[] {
  return outcome === 'valid' ? scores : []
}

export function scoreAnswer(answer: Answer, culprits: Culprits): AnswerScore {
  const causes = culprits.flat()
  const ranking = rankingOf(answer)
  const rank = placeOfCause(ranking, causes)
  // An opponent that commits to no set is taken at its first suspects, as many as there are faults.
  const named = answer.root_causes ? distinct(answer.root_causes) : ranking.slice(0, culprits.length)
  const found = culprits.filter((services) => placeOfCause(named, services) > 0)
  const isBatch = culprits.length > 1
  return {
    opponent: answer.opponent,
    version: answer.version,
    top1: rank === 1,
    top3: rank >= 1 && rank <= 3,
    reciprocal_rank: rank === 0 ? 0 : 1 / rank,
    precision: isBatch ? named.filter((service) => isAmong(causes, service)).length / Math.max(1, named.length) : null,
    recall: isBatch ? found.length / culprits.length : null,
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
