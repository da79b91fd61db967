import type { PuzzlePage, PuzzleQuery } from '@stumper/operations/table'
import { difficultySchema, families, outcomeSchema } from '@stumper/shared'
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
  return html`<label>${label}<select name="${name}"><option value="">any</option>${options}</select></label>`
}

export function puzzleList(
  summary: SystemSummary,
  query: PuzzleQuery,
  found: PuzzlePage,
  links: Links,
  older: string | undefined,
): Content {
  const services = [...new Set([...summary.overall.cells.values()].map(({ service }) => service))].sort()
  const yesOrNo = new Map([
    ['true', 'yes'],
    ['false', 'no'],
  ])
  const none = found.next ? 'None among the newer rounds.' : 'No puzzle fits.'
  return html`<div><h1>Puzzles</h1><p class="facts">${columnMeanings}</p></div>
    <section class="card"><form>
      ${choice('Hard', 'hard', query.hard?.toString(), [...yesOrNo.keys()], yesOrNo)}
      ${choice('Outcome', 'outcome', query.outcome, outcomeSchema.options)}
      ${choice('Difficulty', 'difficulty', query.difficulty, difficultySchema.options)}
      ${choice('Family', 'family', query.family, families)}
      ${choice('Service', 'service', query.service, services)}
      ${choice('Campaign', 'campaign', query.campaign, summary.system.campaigns.map(({ id }) => id).toReversed())}
      <button>Filter</button>
    </form></section>
    <section class="card">${found.puzzles.length > 0 ? puzzleTable(found.puzzles, links) : nothing(none)}
      ${older && html`<p class="more">${link(older, 'Older puzzles →')}</p>`}</section>`
}
