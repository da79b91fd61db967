import type { Answer, AnswerScore, Grade, OfflineRca } from '@stumper/shared'
import { BadInput, opponentLabel } from '@stumper/shared'
import { type AnswerKey, isSolved, scoreAnswer } from './scoring.ts'

/** The judge where no opponent has answered. */
export const panelName = 'panel'

export function refusePanelName(opponent: string): void {
  if (opponent.toLowerCase() === panelName)
    throw new BadInput(`"${panelName}" is the built-in judge. Give the opponent another name.`)
}

/** The preferred names first, then the rest by name, so the order in which answers arrive plays no part. */
export function inJudgeOrder(names: Iterable<string>, preferred: readonly string[]): string[] {
  const known = new Set(names)
  return [...new Set([...preferred.filter((name) => known.has(name)), ...[...known].sort()])]
}

/** The latest real answer of each version of each opponent. A crash or a time-out does not take back an earlier one. */
export function standingAnswers(answers: readonly Answer[]): Map<string, Answer> {
  const real = answers.filter((answer) => answer.status === 'answered' && answer.opponent !== panelName)
  return new Map(real.map((answer) => [opponentLabel(answer), answer]))
}

/** A judge is a name or `name@version`. A name alone stands for its highest version. */
function inOrderOfJudges(answers: readonly Answer[], preferred: readonly string[]): Answer[] {
  const order = [
    ...preferred,
    ...inJudgeOrder(
      answers.map(({ opponent }) => opponent),
      [],
    ),
  ]
  const place = (answer: Answer): number =>
    order.findIndex((judge) => judge === answer.opponent || judge === opponentLabel(answer))
  return answers.toSorted((a, b) => place(a) - place(b) || b.version.localeCompare(a.version, 'en', { numeric: true }))
}

function offlineRcaOf(answer: Answer, score: AnswerScore): OfflineRca {
  const who = [answer.opponent, answer.version].filter(Boolean).join(' ')
  const rank = Math.round(1 / score.reciprocal_rank)
  const missed = rank === 1 && !isSolved(score) ? ', but did not name exactly the causes' : ''
  return {
    correct: isSolved(score),
    named_cause: answer.causes[0] ?? answer.root_causes?.[0] ?? '',
    details:
      score.reciprocal_rank === 0 ? `${who} named no true cause.` : `${who} ranked a true cause at ${rank}${missed}.`,
  }
}

/** Scores the answers, and lets a real opponent decide `hard` in the panel's place. The judge's score comes first. */
export function judged(
  grade: Grade,
  key: AnswerKey,
  answers: readonly Answer[],
  preferredJudges: readonly string[],
): Grade {
  const standing = standingAnswers(key.culprits.length > 0 ? answers : [])
  const scored = inOrderOfJudges([...standing.values()], preferredJudges).map((answer) => {
    const score = scoreAnswer(answer, key)
    return { answer, score: grade.meaning > 1 ? score : { ...score, solved: score.top1 } }
  })
  const [judge] = scored
  const isValid = grade.outcome === 'valid'
  const isFair = (grade.fairness ?? 'fair') === 'fair'
  return {
    ...grade,
    scores: scored.map(({ score }) => score),
    offline_rca: judge ? offlineRcaOf(judge.answer, judge.score) : null,
    hard: isValid && isFair && (judge ? !isSolved(judge.score) : grade.panel_hard),
    hard_by: isValid ? (judge?.answer.opponent ?? panelName) : null,
  }
}
