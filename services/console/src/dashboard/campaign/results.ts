import { counted, families } from '@stumper/shared'
import { type Cell, type Scoreboard, slot } from '../../read-model/scoreboard.ts'
import { html, joinedBy, type Markup } from '../markup.ts'
import {
  card,
  countLink,
  faultText,
  type Links,
  legend,
  link,
  nothing,
  percentOrDash,
  resultPill,
  table,
  whole,
} from '../parts.ts'

const picksShown = 4
const servicesShown = 120
/** A longer map is set in two columns. */
const rowsInOneColumn = 8

export function hardestCard({ hardest, total }: Scoreboard, links: Links): Markup {
  const title = 'The hardest puzzles'
  if (hardest.length === 0) return card(title, '', nothing('No puzzle has been valid yet.'))
  const picks = hardest.slice(0, picksShown).map(({ row }) => {
    const body = html`<span class="facts">${resultPill(row)} <b class="id">${row.id}</b>
        ${counted(row.hops ?? 0, 'hop')}, ${counted(row.decoys ?? 0, 'decoy')}</span>
      ${row.leaves.map(({ fault, app }) => faultText(fault, app))}
      <span class="go">${row.hard ? 'See why it is hard' : 'See how it was solved'} →</span>`
    return link(links.puzzle(row.id), body, `pick ${row.hard ? 'stumps' : ''}`)
  })
  const all =
    total.hard > picks.length &&
    links.puzzles({ reached: 'hard', excluded: false }, total.hard) &&
    countLink(links, { reached: 'hard' }, total.hard, `All ${whole(total.hard)} hard puzzles`)
  const note = total.hard === 0 && 'None has stumped its judge so far. These are the likeliest to.'
  return card(
    title,
    note,
    html`<div class="picks">${picks}</div>${all && html`<p class="more">${all}</p>`}`,
    '',
    'hardest',
  )
}

function cellClass({ graded, landed, valid, hard }: Cell): string {
  if (hard > 0) return hard * 2 >= graded ? 'is-hard' : 'some-hard'
  return valid > 0 ? 'is-valid' : landed > 0 ? 'is-landed' : 'is-injected'
}

function cellOf(cell: Cell | undefined, links: Links): Markup {
  if (!cell) return html`<span class="cell untried" aria-hidden="true"></span>`
  const { service, family, graded, landed, valid, hard } = cell
  const title = `${family} on ${service}: ${graded} tried, ${landed} landed, ${valid} valid, ${hard} hard`
  return html`<span title="${title}">${countLink(links, { service, family, reached: 'graded' }, graded, `${hard}/${graded}`, `cell ${cellClass(cell)}`)}</span>`
}

export function resultMapCard({ cells }: Scoreboard, links: Links): Markup {
  const title = 'Results by service and family'
  const byService = new Map<string, Cell[]>()
  for (const cell of cells.values()) if (cell.graded > 0) slot(byService, cell.service, () => []).push(cell)
  if (byService.size === 0) return card(title, '', nothing('No puzzle has been graded yet.'))
  const sum = (own: Cell[], step: 'hard' | 'valid'): number => own.reduce((total, cell) => total + cell[step], 0)
  const rows = [...byService]
    .sort(
      ([a, ofA], [b, ofB]) =>
        sum(ofB, 'hard') - sum(ofA, 'hard') || sum(ofB, 'valid') - sum(ofA, 'valid') || a.localeCompare(b),
    )
    .slice(0, servicesShown)
    .map(([service, own]) => [
      html`<span title="${service}">${service}</span>`,
      ...families.map((family) =>
        cellOf(
          own.find((cell) => cell.family === family),
          links,
        ),
      ),
    ])
  const half = Math.ceil(rows.length / 2)
  const parts = rows.length > rowsInOneColumn ? [rows.slice(0, half), rows.slice(half)] : [rows]
  const cut = byService.size > servicesShown ? ` The first ${servicesShown} of ${byService.size} are shown.` : ''
  return card(
    title,
    `Hard puzzles out of those that had such a fault. The most fruitful services come first.${cut}`,
    html`<div class="maps">${parts.map((part) => table(['Service', ...families], part, 'map'))}</div>
      ${legend([
        ['is-hard', 'half or more hard'],
        ['some-hard', 'some hard'],
        ['is-valid', 'valid, none hard'],
        ['is-landed', 'landed, SLO not broken'],
        ['is-injected', 'never landed'],
      ])}`,
    '',
    'map',
  )
}

export function opponentsCard({ opponents }: Scoreboard, links: Links): Markup {
  const rows = [...opponents.values()]
    .filter(({ answered }) => answered > 0)
    .map(({ opponent, answered, solved, top1, top3, reciprocal_ranks, agreed }) => [
      html`<b>${opponent}</b>`,
      countLink(links, { opponent }, answered),
      countLink(links, { opponent, solved: true }, solved),
      countLink(links, { opponent, solved: false }, answered - solved),
      percentOrDash(top1, answered),
      percentOrDash(top3, answered),
      Math.max(0, reciprocal_ranks / answered).toFixed(2),
      percentOrDash(agreed, answered),
    ])
  const none = html`No RCA agent has answered yet, so a built-in panel of blind methods judges what is hard.
    A run takes one with <code>--opponent name=command</code>.`
  if (rows.length === 0) return card('Opponents', '', nothing(none))
  const names = [...opponents.values()].flatMap(({ opponent, answered }) => (answered > 0 ? opponent : [])).sort()
  const pairs = names.slice(1).flatMap((versus, index) => {
    const href = links.api && links.puzzles({ opponent: names[index], versus, excluded: false }, 0)
    return href ? link(href, `${names[index]} and ${versus}`) : []
  })
  const headings = [
    'Opponent',
    '#Answered',
    '#Right',
    '#Wrong',
    '#Top-1',
    '#Top-3',
    '#Mean reciprocal rank',
    '#As the panel foretold',
  ]
  return card(
    'Opponents',
    'How real RCA agents did. Top-1 is the share in which their first suspect was right.',
    [
      table(headings, rows, 'stacked'),
      pairs.length > 0 && html`<p class="more">Side by side: ${joinedBy(' · ', pairs)}</p>`,
    ],
    '',
    'opponents',
  )
}
