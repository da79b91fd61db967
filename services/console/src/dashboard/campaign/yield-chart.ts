import type { Period, Scoreboard } from '../../read-model/scoreboard.ts'
import { html, type Markup } from '../markup.ts'
import { card, legend, nothing } from '../parts.ts'

const mostLabels = 8

/** Each layer is drawn from the floor, over the one before it. */
const layers = [
  ['graded', 'is-lost', 'not injected'],
  ['injected', 'is-injected', 'not shown to land'],
  ['landed', 'is-landed', 'landed, SLO not broken'],
  ['valid', 'is-valid', 'valid, not hard'],
  ['hard', 'is-hard', 'hard'],
] as const

function roundsOf({ first_round, last_round }: Period): string {
  return first_round === last_round ? `round ${first_round}` : `rounds ${first_round}–${last_round}`
}

export function yieldCard({ periods, total, roundsPerPeriod }: Scoreboard): Markup {
  const title = 'Yield over time'
  if (total.graded === 0) return card(title, '', nothing('No puzzle has been graded yet.'))
  const labelEvery = Math.ceil(periods.length / mostLabels)
  const oneDay = periods[0]?.at.slice(0, 10) === periods.at(-1)?.at.slice(0, 10)
  const columns = periods.map((period, index) => {
    const counts = layers.map(([name]) => `${period[name]} ${name}`).join(', ')
    const bars = layers.map(
      ([name, className]) =>
        period[name] > 0 && html`<i class="${className}" style="height:${(100 * period[name]) / period.graded}%"></i>`,
    )
    const when = oneDay ? period.at.slice(11, 16) : period.at.slice(5, 10)
    const label = index % labelEvery === 0 && html`<span>r${period.first_round}<br>${when}</span>`
    return html`<div title="${roundsOf(period)}, from ${period.at}: ${counts}">${bars}${label}</div>`
  })
  return card(
    title,
    `What became of the graded puzzles of ${roundsPerPeriod === 1 ? 'each round' : `every ${roundsPerPeriod} rounds`}. Times are UTC.`,
    html`<div class="yield" role="img" aria-label="${title}">
        <p><span>100%</span><span>50%</span><span>0%</span></p><div class="columns">${columns}</div></div>
      ${legend(layers.toReversed().map(([, className, label]) => [className, label]))}`,
  )
}
