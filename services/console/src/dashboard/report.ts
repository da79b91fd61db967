import type { PuzzleRow, RowFilter } from '@stumper/operations/table'
import type { EventLog } from '@stumper/runtime'
import { type Campaign, counted } from '@stumper/shared'
import { passes, resultsOf } from '../read-model/puzzle-row.ts'
import { findPuzzle, listPuzzles } from '../read-model/queries.ts'
import type { ReadModel } from '../read-model/read-model.ts'
import { overview } from './campaign/overview.ts'
import { documentOf, page } from './document.ts'
import { type Content, html } from './markup.ts'
import { card, columnMeanings, type Links, puzzleTable, whole } from './parts.ts'
import type { CaseFile } from './puzzle/case-file.ts'
import { caseFileOf, puzzlePage } from './puzzle/puzzle-page.ts'

/** A count leads to a list of its own, which joins `lists`, if the report holds every puzzle that it counts. */
function linksWithin(rows: readonly PuzzleRow[], lists = new Map<string, PuzzleRow[]>()): Links {
  return {
    overview: () => undefined,
    puzzles(filter, count) {
      const [key, passing] = [JSON.stringify(filter), rows.filter((row) => passes(row, filter))]
      if (passing.length !== count) return undefined
      return `#list-${[...lists.set(key, passing).keys()].indexOf(key) + 1}`
    },
    puzzle(id) {
      const place = rows.findIndex((row) => row.id === id)
      return place < 0 ? undefined : `#puzzle-${place + 1}`
    },
  }
}

function listPage(title: string, note: Content, body: Content, id: string): Content {
  return page(html`<div><h1>${title}</h1><p class="facts">${note}</p></div>${body}`, id)
}

const tableCard = (rows: readonly PuzzleRow[], links: Links): Content =>
  html`<section class="card">${puzzleTable(rows, links)}</section>`

/** The hardest that the overview names, then the newest hard ones, then the valid, then the rest. */
async function rowsToReport(model: ReadModel, campaign: string | undefined, limit: number): Promise<PuzzleRow[]> {
  const { summary } = model
  const board = (campaign && summary.campaigns.get(campaign)) || summary.overall
  const rows = new Map(board.hardest.map(({ row }) => [row.id, row]))
  const filters: RowFilter[] = [{ hard: true }, { outcome: 'valid' }, {}]
  for (const filter of filters)
    for (let cursor: string | undefined | null; cursor !== null && rows.size < limit; ) {
      const found = await listPuzzles(model, { ...filter, campaign, limit, cursor })
      for (const row of found.puzzles) rows.set(row.id, row)
      cursor = found.next
    }
  return [...rows.values()].slice(0, limit)
}

export interface CampaignReportOptions {
  campaign: Campaign | undefined
  limit: number
  entrance: string | undefined
  signal: AbortSignal
}

export async function campaignReport(log: EventLog, model: ReadModel, options: CampaignReportOptions): Promise<string> {
  const { campaign, limit, entrance, signal } = options
  const { system, summary } = model
  const rows = await rowsToReport(model, campaign?.id, limit)
  const lists = new Map<string, PuzzleRow[]>()
  const links = linksWithin(rows, lists)
  const cut = rows.length === limit && `This report holds at most ${whole(limit)}; the overview's figures cover all.`
  const pages: Content[] = [
    page(overview(summary, campaign, links), 'overview'),
    listPage('Puzzles', html`Hard ones come first. ${columnMeanings} ${cut}`, tableCard(rows, links), 'puzzles'),
    ...[...lists.values()].map((some, index) =>
      listPage(counted(some.length, 'puzzle'), columnMeanings, tableCard(some, links), `list-${index + 1}`),
    ),
  ]
  for (const [index, { id }] of rows.entries()) {
    signal.throwIfAborted()
    const { puzzle } = await findPuzzle(log, model, id)
    pages.push(
      page(
        puzzlePage(await caseFileOf(log, puzzle, entrance), links),
        `puzzle-${index + 1}`,
        `${puzzle.campaign} ${id}`,
      ),
    )
  }
  const nav = [
    { label: 'Overview', href: '#overview' },
    { label: 'Puzzles', href: '#puzzles' },
  ]
  const simulated = campaign?.config.simulated ?? summary.simulated
  return documentOf({ title: `Report on ${system}`, home: '#overview', system, simulated, nav, report: true }, pages)
}

function rowOfCase({ id, leaves, grade }: CaseFile): PuzzleRow {
  return {
    id,
    campaign: '',
    round: 0,
    stage: 'graded',
    excluded: false,
    reached: null,
    answers: [],
    ...resultsOf(leaves, grade),
  }
}

/** Takes the datapacks one at a time, so only their pages are held. `failures` is read once they have all come. */
export async function datapackReport(
  cases: AsyncIterable<CaseFile & { simulated: boolean }>,
  failures: readonly string[],
): Promise<string> {
  const rows: PuzzleRow[] = []
  const pages: Content[] = []
  let simulated = false
  for await (const file of cases) {
    rows.push(rowOfCase(file))
    pages.push(page(puzzlePage(file, linksWithin([])), `puzzle-${rows.length}`, file.id))
    simulated ||= file.simulated
  }
  const count = (holds: (row: PuzzleRow) => boolean): string => whole(rows.filter(holds).length)
  const landed = count(({ leaves }) => leaves.some(({ verdict }) => verdict === 'landed'))
  const sums = `${whole(rows.length)} graded, ${landed} landed, ${count(({ outcome }) => outcome === 'valid')} valid, ${count(({ hard }) => hard)} hard.`
  const unread =
    failures.length > 0 &&
    card('Not read', '', html`<ul>${failures.map((line) => html`<li>${line}</li>`)}</ul>`, 'alert')
  const list = listPage(
    'Datapacks',
    `${sums} ${columnMeanings}`,
    [unread, tableCard(rows, linksWithin(rows))],
    'puzzles',
  )
  const frame = {
    title: 'Report on datapacks',
    home: '#puzzles',
    simulated,
    nav: [{ label: 'Datapacks', href: '#puzzles' }],
    report: true,
  }
  return documentOf(frame, rows.length === 1 && !unread ? [pages, list] : [list, pages])
}
