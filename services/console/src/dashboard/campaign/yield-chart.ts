import type { Period, Scoreboard } from '../../chronicle/scoreboard.ts'
import { html, type Markup } from '../markup.ts'
import { card, legend, nothing } from '../parts.ts'

const [width, height] = [760, 190]
const margin = { left: 38, top: 8, bottom: 34 }
const plotHeight = height - margin.top - margin.bottom
const widestColumn = 90

/** Each layer is drawn from the floor, over the one before it. */
const layers = [
  ['graded', 'is-lost', 'not injected'],
  ['injected', 'is-injected', 'not shown to land'],
  ['landed', 'is-landed', 'landed, SLO not broken'],
  ['valid', 'is-valid', 'valid, solved'],
  ['hard', 'is-hard', 'hard'],
] as const

function roundsOf({ first_round, last_round }: Period): string {
  return first_round === last_round ? `round ${first_round}` : `rounds ${first_round}–${last_round}`
}

export function yieldCard({ periods, total, roundsPerPeriod }: Scoreboard): Markup {
  const title = 'Yield over time'
  if (total.graded === 0) return card(title, '', nothing('No puzzle has been graded yet.'))
  const step = Math.min(widestColumn, (width - margin.left - 20) / periods.length)
  const yOf = (share: number): number => margin.top + plotHeight * (1 - share)
  const labelEvery = Math.ceil(80 / step)
  const oneDay = periods[0]?.at.slice(0, 10) === periods.at(-1)?.at.slice(0, 10)
  const columns = periods.map((period, index) => {
    const [x, middle] = [margin.left + (index + 0.12) * step, margin.left + (index + 0.5) * step]
    const when = oneDay ? period.at.slice(11, 19) : period.at.slice(5, 16).replace('T', ' ')
    const counts = layers.map(([name]) => `${period[name]} ${name}`).join(', ')
    const bars = layers.map(([name, className]) => {
      const share = period[name] / period.graded
      return (
        share > 0 &&
        html`<rect class="${className}" x="${x}" y="${yOf(share)}" width="${step * 0.76}" height="${plotHeight * share}"/>`
      )
    })
    const label = html`<text class="axis" text-anchor="middle" x="${middle}" y="${height - 19}">round ${period.first_round}</text>
      <text class="axis" text-anchor="middle" x="${middle}" y="${height - 5}">${when}</text>`
    return html`<g><title>${roundsOf(period)}: ${counts}</title>${bars}</g>${index % labelEvery === 0 && label}`
  })
  const grid = [0, 0.5, 1].map(
    (share) => html`<line class="grid" x1="${margin.left}" x2="${width}" y1="${yOf(share)}" y2="${yOf(share)}"/>
      <text class="axis" text-anchor="end" x="${margin.left - 5}" y="${yOf(share) + 4}">${share * 100}%</text>`,
  )
  return card(
    title,
    `What became of the graded puzzles of ${roundsPerPeriod === 1 ? 'each round' : `every ${roundsPerPeriod} rounds`}. Times are UTC.`,
    html`<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${title}">${grid}${columns}</svg>
      ${legend(layers.toReversed().map(([, className, label]) => [className, label]))}`,
  )
}
