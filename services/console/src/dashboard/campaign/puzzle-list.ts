import { funnelSteps, type PuzzlePage, type PuzzleQuery } from '@stumper/operations/table'
import { difficultySchema, families, outcomeSchema } from '@stumper/shared'
import { shellWord } from '../../api/commands.ts'
import type { SystemSummary } from '../../read-model/system-summary.ts'
import { type Content, html, type Markup } from '../markup.ts'
import { columnMeanings, type Links, link, nothing, puzzleTable } from '../parts.ts'

function choice(
  label: string,
  name: string,
  chosen: string | undefined,
  values: readonly string[],
  shown = new Map<string, string>(),
): Markup {
  const options = [...new Set([...values, ...(chosen ? [chosen] : [])])].map(
    (value) =>
      html`<option value="${value}" ${value === chosen && html`selected`}>${shown.get(value) ?? value}</option>`,
  )
  return html`<label>${label}<select id="by-${name}" name="${name}"><option value="">any</option>${options}</select></label>`
}

export function puzzleList(
  summary: SystemSummary,
  query: PuzzleQuery,
  found: PuzzlePage,
  links: Links,
  older: string | undefined,
): Content {
  const services = [...new Set([...summary.overall.cells.values()].map(({ service }) => service))].sort()
  const opponents = [...summary.overall.opponents.keys()].sort()
  const flag = (
    label: string,
    name: 'hard' | 'excluded' | 'solved' | 'versus_solved',
    yes = 'yes',
    no = 'no',
  ): Markup =>
    choice(
      label,
      name,
      query[name]?.toString(),
      ['true', 'false'],
      new Map([
        ['true', yes],
        ['false', no],
      ]),
    )
  const none = found.next ? 'None among the newer rounds.' : 'No puzzle fits.'
  const shown = [query.opponent ?? [], query.versus ?? []].flat()
  const test =
    shown.length > 1 &&
    links.command &&
    html`<p class="more soft">Whether they differ by more than chance: <code>${links.command('compare')} ${shown.map(shellWord).join(' ')}</code></p>`
  return html`<div><h1>Puzzles</h1><p class="facts">${columnMeanings}</p></div>
    <section class="card" id="filters"><form id="filter">
      ${flag('Hard', 'hard')}
      ${choice('Reached', 'reached', query.reached, funnelSteps)}
      ${choice('Outcome', 'outcome', query.outcome, outcomeSchema.options)}
      ${choice('Difficulty', 'difficulty', query.difficulty, difficultySchema.options)}
      ${choice('Family', 'family', query.family, families)}
      ${choice('Service', 'service', query.service, services)}
      ${choice('Campaign', 'campaign', query.campaign, summary.system.campaigns.map(({ id }) => id).toReversed())}
      ${flag('Excluded', 'excluded')}
      ${opponents.length > 0 && [choice('Opponent', 'opponent', query.opponent, opponents), flag('Its answer', 'solved', 'right', 'wrong')]}
      ${opponents.length > 1 && [choice('Beside', 'versus', query.versus, opponents), flag('That one’s answer', 'versus_solved', 'right', 'wrong')]}
      <button id="filter-button">Filter</button>
    </form>${test}</section>
    <section class="card" id="list">${found.puzzles.length > 0 ? puzzleTable(found.puzzles, links, shown) : nothing(none)}
      ${older && html`<p class="more">${link(older, 'Older puzzles →')}</p>`}</section>`
}
