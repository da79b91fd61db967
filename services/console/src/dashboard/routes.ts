import { operations, puzzleQuerySchema, reportQuerySchema } from '@stumper/operations/table'
import { settingsOfSystem } from '@stumper/runtime'
import type { Campaign } from '@stumper/shared'
import type { FastifyReply } from 'fastify'
import { z } from 'zod'
import { type ConsoleContext, errorReplyOf, puzzleParams, type Routes, readModelOf, systemParams } from '../api/api.ts'
import { filesOf } from '../api/file-routes.ts'
import { addRoute } from '../api/operation-routes.ts'
import { campaignInView, findPuzzle, listPuzzles } from '../read-model/queries.ts'
import type { ReadModel } from '../read-model/read-model.ts'
import type { SystemSummary } from '../read-model/system-summary.ts'
import { allCampaigns, overview } from './campaign/overview.ts'
import { puzzleList } from './campaign/puzzle-list.ts'
import { documentOf, type Frame, page, pagePolicy } from './document.ts'
import { type Content, html, joinedBy } from './markup.ts'
import { card, type Links, link, nothing, table, whole } from './parts.ts'
import { caseFileOf, puzzlePage } from './puzzle/puzzle-page.ts'
import { campaignReport } from './report.ts'

const hide = true
const apiLink = { label: 'API', href: '/docs' }

function address(path: string, query: object = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]))
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path
}

function serverFlagOf({ request }: FastifyReply): string {
  const secure = request.headers['x-forwarded-proto'] === 'https'
  return `--server ${secure ? 'https' : 'http'}://${request.host}`
}

function linksOf(system: string, campaign?: string): Links {
  return {
    overview: (id) => address(`/systems/${system}`, { campaign: id }),
    puzzles: (filter) => address(`/systems/${system}/puzzles`, { campaign, ...filter }),
    puzzle: (id) => `/systems/${system}/puzzles/${encodeURIComponent(id)}`,
  }
}

function campaignFor(summary: SystemSummary, id: string | undefined): Campaign | undefined {
  return id === allCampaigns ? undefined : campaignInView(summary, id)
}

function send(reply: FastifyReply, frame: Frame, content: Content): FastifyReply {
  return reply
    .type('text/html; charset=utf-8')
    .header('content-security-policy', pagePolicy)
    .send(documentOf(frame, page(content)))
}

/** The page follows events from where its model stood, so none slips between the two. */
function frameOf(
  { system, summary, seq }: ReadModel,
  title: string,
  section: string,
  simulated = summary.simulated,
): Frame {
  const nav = [
    { label: 'Overview', href: `/systems/${system}` },
    { label: 'Puzzles', href: `/systems/${system}/puzzles` },
    { label: 'Report', href: `/api/systems/${system}/report` },
    apiLink,
  ].map((item) => ({ ...item, current: item.label === section }))
  return { title, home: '/', system, simulated, nav, events: address('/api/events', { system, after: seq }) }
}

async function systemsPage(context: ConsoleContext, reply: FastifyReply): Promise<FastifyReply> {
  const systems = context.models.systems()
  if (systems.length === 1) return reply.redirect(`/systems/${systems[0]}`)
  const all = await Promise.all(systems.map((system) => readModelOf(context, system)))
  const rows = all.map(({ system, summary }) => {
    const campaign = campaignInView(summary)
    const { graded, valid, hard } = summary.overall.total
    const status =
      campaign && html`<span class="pill ${campaign.status}">${campaign.status}</span> ${campaign.pause?.reason}`
    const name = html`${link(`/systems/${system}`, html`<b>${system}</b>`)} ${summary.simulated && html`<span class="pill simulated">simulated</span>`}`
    return [name, status, ...[summary.system.open.length, graded, valid, hard].map(whole)]
  })
  const none = nothing(
    html`No campaign yet. Start one with <code>stumper campaign start &lt;system&gt; ${serverFlagOf(reply)}</code>.`,
  )
  const content = card(
    'Systems',
    '',
    rows.length > 0 ? table(['System', 'Campaign', '#In flight', '#Graded', '#Valid', '#Hard'], rows) : none,
  )
  const simulated = all.length > 0 && all.every(({ summary }) => summary.simulated)
  return send(reply, { title: 'Systems', home: '/', simulated, nav: [apiLink], events: '/api/events' }, content)
}

function addPages(context: ConsoleContext, routes: Routes): void {
  const { log, settings } = context
  routes.setErrorHandler((thrown, _request, reply) => {
    const { status, error } = errorReplyOf(thrown)
    if (status === 500) context.logger.error({ err: thrown }, `a page failed: ${error}`)
    const frame = { title: 'Not shown', home: '/', simulated: false, nav: [apiLink] }
    return send(reply.code(status), frame, card('This page cannot be shown', '', nothing(log.redact(error))))
  })
  routes.get('/', { schema: { hide } }, (_request, reply) => systemsPage(context, reply))
  routes.get(
    '/systems/:system',
    { schema: { hide, params: systemParams, querystring: reportQuerySchema.pick({ campaign: true }).strip() } },
    async ({ params, query }, reply) => {
      const model = await readModelOf(context, params.system)
      const { system, summary } = model
      const files = (await filesOf(model)).map(({ name }) => link(`/api/systems/${system}/files/${name}`, name))
      const campaign = campaignFor(summary, query.campaign)
      const content = [
        overview(summary, campaign, { ...linksOf(system, campaign?.id), serverFlag: serverFlagOf(reply) }),
        html`<p class="soft">The state directory: ${joinedBy(' · ', files)}</p>`,
      ]
      return send(reply, frameOf(model, system, 'Overview', campaign?.config.simulated), content)
    },
  )
  // A form sends the choice "any" as an empty value.
  const formQuery = z
    .record(z.string(), z.unknown())
    .transform((query) => Object.fromEntries(Object.entries(query).filter(([, value]) => value !== '')))
  routes.get(
    '/systems/:system/puzzles',
    { schema: { hide, params: systemParams, querystring: formQuery.pipe(puzzleQuerySchema.strip()) } },
    async ({ params, query }, reply) => {
      const model = await readModelOf(context, params.system)
      const { system, summary } = model
      const frame = frameOf(model, `Puzzles of ${system}`, 'Puzzles')
      const found = await listPuzzles(model, query)
      const older = found.next ? address(`/systems/${system}/puzzles`, { ...query, cursor: found.next }) : undefined
      return send(reply, frame, puzzleList(summary, query, found, linksOf(system), older))
    },
  )
  routes.get(
    '/systems/:system/puzzles/:puzzle',
    { schema: { hide, params: puzzleParams } },
    async ({ params }, reply) => {
      const model = await readModelOf(context, params.system)
      const { system } = model
      const frame = frameOf(model, `${params.puzzle} of ${system}`, 'Puzzles')
      const { puzzle, simulated } = await findPuzzle(log, model, params.puzzle)
      const file = await caseFileOf(log, puzzle, settingsOfSystem(settings, system).entrance)
      return send(reply, { ...frame, simulated, puzzle: puzzle.puzzle }, puzzlePage(file, linksOf(system)))
    },
  )
}

export function addDashboard(context: ConsoleContext): void {
  const { routes, log, settings } = context
  routes.register(async (scope) => addPages(context, scope))
  addRoute(context, operations.report, async ({ system, signal, reply, model }, { campaign, limit }) => {
    const found = await model()
    const { entrance } = settingsOfSystem(settings, system)
    const report = await campaignReport(log, found, {
      campaign: campaignFor(found.summary, campaign),
      limit,
      entrance,
      signal,
    })
    return reply
      .type('text/html; charset=utf-8')
      .header('content-disposition', `attachment; filename="stumper-${system}.html"`)
      .send(report)
  })
}
