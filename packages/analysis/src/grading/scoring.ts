import { type Answer, type AnswerScore, culpritsOf, type Grade, type Leaf, serviceKey } from '@stumper/shared'

/** What an answer is scored against. */
export type AnswerKey = Pick<Grade, 'culprits' | 'passed_over'>

/** A grade of meaning 1 has no `culprits`, and took every landed leaf for a cause. */
export function answerKeyOf(grade: Grade, leaves: readonly Leaf[]): AnswerKey {
  if (grade.meaning > 1) return { culprits: grade.culprits, passed_over: grade.passed_over }
  const landed = leaves.filter((_, index) => grade.leaves[index]?.verdict === 'landed')
  return { culprits: landed.map(culpritsOf), passed_over: [] }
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

const counting = (services: readonly string[], { passed_over }: AnswerKey): string[] =>
  distinct(services).filter((service) => !isAmong(passed_over, service))

/** The causes that a ranking's first suspects, as many as there are causes, do not name. */
export function missedCauses(ranking: readonly string[], key: AnswerKey): string[][] {
  const first = counting(ranking, key).slice(0, key.culprits.length)
  return key.culprits.filter((services) => placeOfCause(first, services) === 0)
}

export function solves(ranking: readonly string[], key: AnswerKey): boolean {
  return missedCauses(ranking, key).length === 0
}

/** The shortcut that missed the fewest causes. A grade of meaning 1 was judged by the sum of its methods, and has none. */
export function bestShortcutOf(grade: Grade): { name: string; ranking: string[] } | undefined {
  const tried = Object.entries(grade.meaning > 1 ? grade.panel : {}).filter(([, ranking]) => ranking.length > 0)
  const [best] = tried.sort(([, a], [, b]) => missedCauses(a, grade).length - missedCauses(b, grade).length)
  return best && { name: best[0], ranking: best[1] }
}

export function isSolved({ solved, top1 }: AnswerScore): boolean {
  return solved ?? top1
}

export function scoreAnswer(answer: Answer, key: AnswerKey): AnswerScore {
  const { culprits } = key
  const causes = culprits.flat()
  const ranking = counting(rankingOf(answer), key)
  const rank = placeOfCause(ranking, causes)
  // An opponent that commits to no set is taken at its first suspects, as many as there are causes.
  const named = answer.root_causes ? counting(answer.root_causes, key) : ranking.slice(0, culprits.length)
  const found = culprits.filter((services) => placeOfCause(named, services) > 0)
  const right = named.filter((service) => isAmong(causes, service))
  const isBatch = culprits.length > 1
  return {
    opponent: answer.opponent,
    version: answer.version,
    solved: found.length === culprits.length && right.length === named.length,
    ...(answer.unconfined && { unconfined: true }),
    top1: rank === 1,
    top3: rank >= 1 && rank <= 3,
    reciprocal_rank: rank === 0 ? 0 : 1 / rank,
    precision: isBatch ? right.length / Math.max(1, named.length) : null,
    recall: isBatch ? found.length / culprits.length : null,
  }
}

/** Means over some scores. Each is null where nothing was scored. */
export interface ScoreSummary {
  solved: number | null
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
    solved: meanOf(scores.map(isSolved)),
    top1: meanOf(scores.map((score) => score.top1)),
    top3: meanOf(scores.map((score) => score.top3)),
    mrr: meanOf(scores.map((score) => score.reciprocal_rank)),
    precision: meanOf(scores.map((score) => score.precision)),
    recall: meanOf(scores.map((score) => score.recall)),
  }
}
