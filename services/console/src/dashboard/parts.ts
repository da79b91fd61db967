import type { PuzzleRow, RowFilter } from '@stumper/operations/table'
import { chaosTypeSchema, chaosTypes, type Outcome } from '@stumper/shared'
import { type Content, html, joinedBy, type Markup } from './markup.ts'

/** Where a page's links lead. A report holds only some pages, and then a link is left out. */
export interface Links {
  overview(campaign?: string): string | undefined
  /** The list of exactly the `count` puzzles that pass the filter. */
  puzzles(filter: RowFilter, count: number): string | undefined
  puzzle(id: string): string | undefined
  /** A command of this console's, ready to paste. */
  command?(verb: string): string
  /** Where the system's operations are. A report has no controls. */
  api?: string
}

export function link(href: string | undefined, content: Content, className = ''): Markup {
  return href
    ? html`<a class="${className}" href="${href}">${content}</a>`
    : html`<span class="${className}">${content}</span>`
}

export function card(title: string, note: Content, body: Content, className = '', id?: string): Markup {
  return html`<section class="card ${className}" ${id && html`id="${id}"`}><h2>${title}</h2>${note && html`<p class="note">${note}</p>`}${body}</section>`
}

export function nothing(text: Content): Markup {
  return html`<p class="nothing">${text}</p>`
}

const labelOf = (heading: string): string => heading.replace(/^#/, '')

/** A heading that starts with `#` is over a column of numbers. */
export function table(
  headings: readonly string[],
  rows: readonly (readonly Content[])[],
  className = '',
  ids: readonly string[] = [],
): Markup {
  const kind = (column: number): string => (headings[column]?.startsWith('#') ? 'number' : '')
  return html`<div class="scroll" tabindex="0" role="group" aria-label="Table: ${headings.map(labelOf).join(', ')}"><table class="${className}">
    <thead><tr>${headings.map((name, column) => html`<th scope="col" class="${kind(column)}">${labelOf(name)}</th>`)}</tr></thead>
    <tbody>${rows.map((row, index) => html`<tr ${ids[index] && html`id="${ids[index]}"`}>${row.map((cell, column) => html`<td class="${kind(column)}" data-label="${labelOf(headings[column] ?? '')}">${cell}</td>`)}</tr>`)}</tbody>
  </table></div>`
}

export function legend(items: readonly (readonly [className: string, label: string] | false)[]): Markup {
  return html`<ul class="legend">${items.map((item) => item && html`<li><i class="key ${item[0]}"></i>${item[1]}</li>`)}</ul>`
}

export function bar(share: number, className = ''): Markup {
  return html`<span class="track"><i class="${className}" style="width:${Math.min(1, share || 0) * 100}%"></i></span>`
}

export const whole = (count: number): string => count.toLocaleString('en-US')

/** A number that leads to the puzzles that it counts. */
export function countLink(
  links: Links,
  filter: RowFilter,
  count: number,
  content: Content = whole(count),
  className = '',
): Markup {
  return link(count > 0 ? links.puzzles({ excluded: false, ...filter }, count) : undefined, content, className)
}

export function percentOrDash(part: number, of: number): string {
  if (of <= 0) return '–'
  const share = (100 * part) / of
  return `${share > 0 && share < 1 ? share.toFixed(1) : Math.round(share)}%`
}

export function duration(ms: number): string {
  const short = (value: number): number => Number(value.toPrecision(value < 100 ? 2 : 3))
  if (ms < 0.1) return `${short(ms * 1000)} µs`
  return ms >= 1000 ? `${short(ms / 1000)} s` : `${short(ms)} ms`
}

/** Keeps a figure on one line with its unit. */
export function prose(text: string): Content {
  return text
    .split(/(\b[\d.]+ (?:µs|ms|s)\b|\(p [<=] \S+\))/)
    .map((part, index) => (index % 2 === 1 ? html`<span class="figure">${part}</span>` : part))
}

export function moment(at: string): Markup {
  return html`<time datetime="${at}">${at.slice(0, 19).replace('T', ' ')} UTC</time>`
}

export const outcomeMeanings: Record<Outcome, string> = {
  valid: 'The fault landed and broke the SLO.',
  absorbed: 'The fault landed, and the SLO held.',
  'injection-noop': 'The fault had no effect.',
  inconclusive: 'The spans could not tell whether the fault landed.',
  'environment-failure': 'The platform failed, which says nothing about the fault.',
  cancelled: 'It was stopped before its end.',
}

export function resultPill({
  outcome,
  hard,
  stage,
  excluded,
}: Pick<PuzzleRow, 'outcome' | 'hard' | 'stage' | 'excluded'>): Content {
  const pill = outcome
    ? html`<span class="pill ${hard ? 'hard' : outcome}" title="${outcomeMeanings[outcome]}">${hard ? 'hard' : outcome}</span>`
    : html`<span class="pill open">${stage}</span>`
  return [pill, excluded && html` <span class="pill">excluded</span>`]
}

/** A leaf's description begins with its type and its service. */
export function faultText(fault: string, app: string): Markup {
  const type = fault.slice(0, fault.indexOf(' '))
  const known = chaosTypeSchema.safeParse(type).data
  const withUnit = (whole: string, name: string): string => {
    const parameter = known && chaosTypes[known].params[name]
    if (parameter?.kind !== 'integer') return whole
    return parameter.unit === '%'
      ? `${whole}%`
      : /^(ms|s|MiB)$/.test(parameter.unit)
        ? `${whole}\u00a0${parameter.unit}`
        : whole
  }
  const rest = fault
    .slice(`${type} ${app}`.length)
    .replace(' -> ', ' → ')
    .replace(/ (\w+)=-?\d+(?= |$)/g, withUnit)
  return html`<span class="fault">${type} on <b>${app}</b><span class="soft">${rest}</span></span>`
}

export const columnMeanings =
  'Hops are the services from the entrance to the fault. A decoy looks guilty and is not. A puzzle is hard if it is fair and its judge missed a cause.'

function answerCell({ answers }: PuzzleRow, name: string): Content {
  const answer = answers.find(({ opponent }) => opponent === name)
  const mark = answer?.solved ? 'right' : 'wrong'
  return answer && html`<span class="${mark}">${mark}</span> <span class="soft">${answer.blamed.join(', ')}</span>`
}

/** `opponents` each get a column. In a live list each row has an id, so that an update leaves the reader's row alone. */
export function puzzleTable(rows: readonly PuzzleRow[], links: Links, opponents: readonly string[] = []): Markup {
  const rest = opponents.length > 0 ? opponents : ['#Hops', '#Decoys', 'Difficulty', 'Judge']
  return table(
    ['Puzzle', 'Fault', 'Result', ...rest],
    rows.map((row) => [
      link(links.puzzle(row.id), row.id, 'id'),
      joinedBy(
        html`<br>`,
        row.leaves.map(({ fault, app }) => faultText(fault, app)),
      ),
      resultPill(row),
      ...(opponents.length > 0
        ? opponents.map((name) => answerCell(row, name))
        : [row.hops, row.decoys, row.difficulty, row.hard_by]),
    ]),
    'puzzles stacked',
    links.api ? rows.map(({ id }) => `row-${id}`) : [],
  )
}
