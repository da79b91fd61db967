import {
  isAmong,
  isSolved,
  missedCauses,
  placeOfCause,
  rankingOf,
  shortcutMethods,
  solves,
  standingAnswers,
} from '@stumper/analysis'
import { type Answer, counted, type Grade, opponentLabel } from '@stumper/shared'
import { type Content, html, joinedBy } from '../markup.ts'
import { card, table } from '../parts.ts'
import { type CaseFile, causesOf } from './case-file.ts'

const suspectsShown = 3

const mark = (isRight: boolean): Content =>
  isRight ? html`<span class="right">right</span>` : html`<span class="wrong">wrong</span>`

function suspectsOf(file: CaseFile, ranking: readonly string[]): Content {
  const { services, key } = causesOf(file)
  const names = ranking
    .slice(0, Math.max(suspectsShown, key.culprits.length))
    .map((name) =>
      isAmong(services, name) ? html`<b class="cause">${name}</b>` : html`<span class="word">${name}</span>`,
    )
  return joinedBy(', ', names)
}

function isRight(file: CaseFile, grade: Grade, ranking: readonly string[]): boolean {
  const { key, services } = causesOf(file)
  return grade.meaning > 1 ? solves(ranking, key) : placeOfCause(ranking, services) === 1
}

/** What led a wrong ranking astray, in a line. */
export function whyWrong(file: CaseFile, grade: Grade, ranking: readonly string[]): string {
  const { key, services } = causesOf(file)
  const missed = missedCauses(ranking, key)
    .map(([service]) => service)
    .join(' and ')
  const wrong = ranking.slice(0, key.culprits.length).find((name) => !isAmong([...services, ...key.passed_over], name))
  if (wrong === undefined)
    return missed ? `It saw nothing that points at ${missed}.` : 'It did not commit to exactly the causes.'
  const isDistractor = file.leaves.some(
    ({ app }, index) => grade.roles[index] === 'distractor' && isAmong([app], wrong),
  )
  const why =
    (isDistractor && 'has a fault that harms nobody') ||
    (isAmong(grade.victims, wrong) && 'only queues behind the cause') ||
    (isAmong(grade.path, wrong) && 'only passes the harm on') ||
    (grade.decoys.some(({ service }) => isAmong([service], wrong)) && 'changed but is no cause') ||
    'is no cause'
  return `${wrong} ${why}${missed && `, and it missed ${missed}`}.`
}

function answerOf(file: CaseFile, grade: Grade, answer: Answer): Content {
  const { status, calls = [], details, unconfined } = answer
  const name = opponentLabel(answer)
  if (status !== 'answered') return html`<li><p><b>${name}</b> ${status}, which does not count as stumped.</p></li>`
  const [ranking, score] = [rankingOf(answer), grade.scores.find((one) => opponentLabel(one) === name)]
  const right = score ? isSolved(score) : isRight(file, grade, ranking)
  const made = calls.map(
    ({ tool, args, says }) =>
      html`<li>${says && html`<span class="soft">${says}</span> `}<code>${tool}(${args})</code></li>`,
  )
  return html`<li><p><b>${name}</b> ${mark(right)} ${score && score === grade.scores[0] && html`<span class="pill">judge</span>`}
      ${unconfined && html`<span class="pill paused">unconfined</span>`}</p>
    <p>Blamed ${ranking.length > 0 ? suspectsOf(file, ranking) : 'nobody'}. ${!right && whyWrong(file, grade, ranking)}</p>
    ${details && html`<p class="soft">“${details}”</p>`}
    ${calls.length > 0 && html`<details ${calls.length <= 12 && 'open'}><summary>${counted(calls.length, 'call')} to the evidence tools</summary><ol>${made}</ol></details>`}</li>`
}

export function opponentsCard(file: CaseFile, grade: Grade): Content {
  const answers = file.puzzle?.answers ?? []
  const shown = new Map([
    ...answers.map((answer) => [opponentLabel(answer), answer] as const),
    ...standingAnswers(answers),
  ])
  if (shown.size === 0 || !causesOf(file).landed) return false
  return card(
    'What opponents answered',
    '',
    html`<ul class="answers">${[...shown.values()].map((answer) => answerOf(file, grade, answer))}</ul>`,
  )
}

export function panelCard(file: CaseFile, grade: Grade): Content {
  if (!causesOf(file).landed) return false
  const rowOf = (name: string, method: string | undefined, ranking: readonly string[]): Content[] => {
    const right = isRight(file, grade, ranking)
    return [
      html`<b class="word">${name}</b>`,
      method,
      suspectsOf(file, ranking),
      html`${mark(right)}${!right && `: ${whyWrong(file, grade, ranking)}`}`,
    ]
  }
  const shortcuts = Object.entries(grade.panel)
  const solved = shortcuts.filter(([, ranking]) => isRight(file, grade, ranking)).length
  return card(
    'The panel',
    `${solved} of ${counted(shortcuts.length, 'shortcut')} ${solved === 1 ? 'solves' : 'solve'} it. None is told the fault. The first row is the careful reasoning, which is no part of the panel.`,
    table(
      ['Method', 'It blames', 'First suspects', 'Result'],
      [
        rowOf('suspects', 'where each alert’s harm begins, by every signal', grade.suspects),
        ...shortcuts.map(([name, ranking]) => rowOf(name, shortcutMethods[name], ranking)),
      ],
      'stacked panel',
    ),
  )
}
