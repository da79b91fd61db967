import { type Agreement, isSolved, summariseScores } from '@stumper/analysis'
import type { ScoredAnswer } from '@stumper/operations'
import type { Skipped } from '@stumper/operations/table'
import { type Answer, type AnswerScore, exitCodes, opponentLabel, type Tally } from '@stumper/shared'
import { printJson, printLine, printTable } from '../session/terminal.ts'

const percent = (share: number | null): string => (share === null ? '-' : `${Math.round(share * 100)}%`)
const decimal = (value: number | null): string => value?.toFixed(2) ?? '-'

const shownName = (answer: Pick<Answer, 'opponent' | 'version' | 'unconfined'>): string =>
  `${opponentLabel(answer)}${answer.unconfined ? ' (unconfined)' : ''}`

function textOf(line: ScoredAnswer | Skipped): string {
  if ('skipped' in line) return `${line.puzzle}  skipped: ${line.skipped}`
  const { puzzle, answer, score } = line
  if (answer.status !== 'answered') return `${puzzle}  ${shownName(answer)}: ${answer.status} (${answer.details})`
  const alarm = (answer.root_causes ?? answer.causes).length > 0 ? 'a false alarm' : 'right'
  const unscored = line.control ? `${alarm}: nothing was injected` : 'not scored, as no true cause is at hand'
  const verdict = score ? (isSolved(score) ? 'right' : 'wrong') : unscored
  return `${puzzle}  ${shownName(answer)}: ${answer.causes.slice(0, 3).join(', ') || 'no suspect'} (${verdict})`
}

/** Prints each attempt as it comes, and then each opponent's means. Gives the number of attempts. */
export async function printAttempts(lines: AsyncIterable<ScoredAnswer | Skipped>, json = false): Promise<number> {
  const records = new Map<string, { answer: Answer; asked: number; failed: number; scores: AnswerScore[] }>()
  for await (const line of lines) {
    if (!json) printLine(textOf(line))
    else printJson('skipped' in line ? line : { puzzle: line.puzzle, ...line.answer, score: line.score })
    if ('skipped' in line || line.answer.status !== 'answered') process.exitCode = exitCodes.checkFailed
    if ('skipped' in line) continue
    const record = records.get(opponentLabel(line.answer)) ?? { answer: line.answer, asked: 0, failed: 0, scores: [] }
    record.asked++
    if (line.answer.status !== 'answered') record.failed++
    if (line.score) record.scores.push(line.score)
    records.set(opponentLabel(line.answer), record)
  }
  const opponents = [...records.values()].map(({ answer: { opponent, version, unconfined }, scores, ...counts }) => ({
    opponent,
    version,
    unconfined,
    ...counts,
    scored: scores.length,
    ...summariseScores(scores),
  }))
  if (json) printJson({ opponents })
  else if (opponents.length > 0)
    printTable(
      [
        'opponent',
        'asked',
        'no answer',
        'scored',
        'solved',
        'top-1',
        'top-3',
        'MRR',
        'batch precision',
        'batch recall',
      ],
      opponents.map((row) => [
        shownName(row),
        row.asked,
        row.failed,
        row.scored,
        percent(row.solved),
        percent(row.top1),
        percent(row.top3),
        decimal(row.mrr),
        percent(row.precision),
        percent(row.recall),
      ]),
    )
  return opponents.reduce((sum, { asked }) => sum + asked, 0)
}

export function printAgreement(rows: readonly Agreement[]): void {
  const outOf = ({ stumped, answered }: Tally): string => (answered === 0 ? '-' : `${stumped}/${answered}`)
  printTable(
    [
      'opponent',
      'family',
      'top-1',
      'top-3',
      'MRR',
      'stumped',
      'low',
      'medium',
      'high',
      'estimate',
      'panel',
      'corrected',
    ],
    rows.map((row) => [
      opponentLabel(row),
      row.family,
      percent(row.top1),
      percent(row.top3),
      decimal(row.mrr),
      ...[row, row.by_difficulty.low, row.by_difficulty.medium, row.by_difficulty.high].map(outOf),
      ...[row.agreement, row.panel_agreement, row.corrected_agreement].map(percent),
    ]),
  )
  process.stdout.write(
    'low, medium, high: puzzles that stumped it, of those with that estimate.\n' +
      'estimate, panel, corrected: how often each agreed with the real answer on whether a puzzle is hard.\n' +
      'corrected covers fewer puzzles: those graded once the judge had answered five of their family.\n',
  )
}
