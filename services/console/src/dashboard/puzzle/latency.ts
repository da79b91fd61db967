import { placeOf, quantile } from '@stumper/analysis'
import type { Histogram, Profiles } from '@stumper/shared'
import { html, type Markup } from '../markup.ts'
import { card, duration, nothing, percentOrDash, table, whole } from '../parts.ts'
import type { CaseFile } from './case-file.ts'
import { failsMore, type Spot, spotsOf } from './traffic.ts'

const [width, height] = [560, 150]
const margin = { side: 28, top: 34, bottom: 20 }
const labelWidth = 110
const floor = height - margin.bottom
const windows = ['normal', 'abnormal'] as const
/** Bins on the axis at least: a factor of sixteen. */
const narrowest = 16

function ticksOf(from: number, to: number): number[] {
  const steps = to - from > 36 ? [1] : [1, 3]
  const all = Array.from({ length: 10 }, (_, power) => steps.map((step) => step * 10 ** (power - 3))).flat()
  return all.filter((ms) => placeOf(ms) >= from && placeOf(ms) <= to)
}

/** Each window's share of calls by duration, on a logarithmic axis. */
function chart(spot: Spot): Markup {
  const filled = windows.filter((name) => spot[name].duration.n > 0)
  const histograms = filled.map((name) => spot[name].duration)
  const low = Math.min(...histograms.map(({ from }) => from))
  const high = Math.max(...histograms.map(({ from, counts }) => from + counts.length))
  const pad = Math.max(1, (narrowest - (high - low)) / 2)
  const xOf = (place: number): number =>
    margin.side + ((place - low + pad) * (width - 2 * margin.side)) / (high - low + 2 * pad)
  const tallest = Math.max(...histograms.map(({ counts, n }) => Math.max(...counts) / n))
  const outline = ({ from, counts, n }: Histogram): Markup => {
    const yOf = (count: number): number =>
      floor - (count && Math.max(1.5, (count / n / tallest) * (floor - margin.top)))
    return html`M${xOf(from)} ${floor}${counts.map((count, bin) => html`V${yOf(count)}H${xOf(from + bin + 1)}`)}V${floor}`
  }
  const p95s = histograms.map((histogram) => quantile(histogram, 0.95))
  const stats = filled.map((name, index) => {
    const p95 = p95s[index] ?? 0
    const x = xOf(placeOf(p95))
    // The labels point away from each other where there is room, and the inner one stands higher.
    const isLeft = index === p95s.indexOf(Math.min(...p95s))
    const before = isLeft ? x > labelWidth : x > width - labelWidth
    const y = isLeft === before ? 28 : 13
    return html`<path class="${name}" d="${outline(spot[name].duration)}"/><line class="${name}" x1="${x}" x2="${x}" y1="${y - 10}" y2="${floor}"/>
      <text class="${name}" x="${before ? x - 4 : x + 4}" y="${y}" text-anchor="${before ? 'end' : 'start'}">p95 ${duration(p95)}</text>`
  })
  const ticks = ticksOf(low - pad, high + pad).map(
    (
      ms,
    ) => html`<line class="grid" x1="${xOf(placeOf(ms))}" x2="${xOf(placeOf(ms))}" y1="${margin.top}" y2="${floor + 4}"/>
      <text class="axis" text-anchor="middle" x="${xOf(placeOf(ms))}" y="${height - 4}">${duration(ms)}</text>`,
  )
  return html`<svg class="latency" viewBox="0 0 ${width} ${height}" role="img" aria-label="Latency in the normal and the abnormal window">
    ${ticks}${stats}<line class="grid" x1="0" x2="${width}" y1="${floor}" y2="${floor}"/></svg>`
}

function spotCard(spot: Spot): Markup {
  const { title, operations } = spot
  if (spot.normal.duration.n + spot.abnormal.duration.n === 0)
    return card(title, '', nothing('No span came here in either window.'))
  const rows = windows.map((name) => {
    const { duration: times, count, errors } = spot[name]
    const at = (q: number): string => (times.n > 0 ? duration(quantile(times, q)) : '–')
    const label = html`<i class="key ${name}"></i>${name === 'normal' ? 'Normal' : 'Abnormal (fault on)'}`
    const worse = name === 'abnormal' && failsMore(spot.normal, spot.abnormal)
    const failed = html`<span class="${worse && 'wrong'}">${percentOrDash(errors, count)}</span>`
    return [label, whole(count), at(0.5), at(0.95), failed]
  })
  const named = operations.slice(0, 2).join(', ') + (operations.length > 2 ? ` and ${operations.length - 2} more` : '')
  return card(
    title,
    `Latency of ${named}`,
    html`${chart(spot)}${table(['Window', '#Spans', '#Median', '#p95', '#Failed'], rows)}`,
  )
}

export function latencyCards(file: CaseFile, profiles: Profiles): Markup {
  return html`<div class="row charts">${spotsOf(file, profiles).map(spotCard)}</div>`
}
