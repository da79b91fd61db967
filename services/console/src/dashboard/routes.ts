import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { operations, puzzleQuerySchema, reportQuerySchema } from '@stumper/operations/table'
import { settingsOfSystem } from '@stumper/runtime'
import type { Campaign } from '@stumper/shared'
import type { FastifyReply } from 'fastify'
import { z } from 'zod'
import { type ConsoleContext, errorReplyOf, puzzleParams, type Routes, readModelOf, systemParams } from '../api/api.ts'
import { interruptionOf, localCommand } from '../api/commands.ts'
import { filesOf, memoryOf } from '../api/file-routes.ts'
import { addRoute } from '../api/operation-routes.ts'
import { signInOf } from '../api/safety.ts'
import { campaignInView, findPuzzle, listPuzzles, withOpponents } from '../read-model/queries.ts'
import type { ReadModel } from '../read-model/read-model.ts'
import type { SystemSummary } from '../read-model/system-summary.ts'
import { allCampaigns, overview } from './campaign/overview.ts'
import { statusPill } from './campaign/progress.ts'
import { puzzleList } from './campaign/puzzle-list.ts'
import { memoryPage } from './controls.ts'
import { documentOf, type Frame, morphScript, page, pagePolicy } from './document.ts'
import { type Content, html, joinedBy } from './markup.ts'
import { countLink, type Links, link, nothing, table, whole } from './parts.ts'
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

function linksOf(
  context: ConsoleContext,
  reply: FastifyReply,
  { system, summary }: ReadModel,
  campaign?: string,
): Links {
  return {
    overview: (id) => address(`/systems/${system}`, { campaign: id }),
    puzzles: (filter) => address(`/systems/${system}/puzzles`, { campaign, ...filter }),
    puzzle: (id) => `/systems/${system}/puzzles/${encodeURIComponent(id)}`,
    command: (verb) =>
      localCommand(context, verb, system, summary.simulated) ?? `stumper ${verb} ${system} ${serverFlagOf(reply)}`,
    api: `/api/systems/${system}`,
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
  context: ConsoleContext,
  { system, summary, seq }: ReadModel,
  title: string,
  section: string,
  simulated = summary.simulated,
): Frame {
  const nav = [
    { label: 'Overview', href: `/systems/${system}` },
    { label: 'Puzzles', href: `/systems/${system}/puzzles` },
    { label: 'Memory', href: `/systems/${system}/memory` },
    { label: 'Report', href: `/api/systems/${system}/report` },
    apiLink,
  ].map((item) => ({ ...item, current: item.label === section }))
  const reopenWith = localCommand(context, 'dashboard', system, summary.simulated)
  return {
    title,
    home: '/',
    system,
    simulated,
    nav,
    reopenWith,
    events: address('/api/events', { system, after: seq }),
  }
}

async function systemsPage(context: ConsoleContext, reply: FastifyReply): Promise<FastifyReply> {
  const systems = context.models.systems()
  if (systems.length === 1) return reply.redirect(`${signInOf(reply.request)}/systems/${systems[0]}`)
  const all = await Promise.all(systems.map((system) => readModelOf(context, system)))
  const rowOf = async (model: ReadModel): Promise<Content[]> => {
    const { system, summary } = model
    const campaign = campaignInView(summary)
    const counts = (['graded', 'valid', 'hard'] as const).map((reached) =>
      countLink(linksOf(context, reply, model), { reached }, summary.overall.total[reached]),
    )
    const status =
      campaign &&
      html`${statusPill(campaign, await interruptionOf(context, system, campaign))} ${campaign.pause?.reason}`
    const name = html`${link(`/systems/${system}`, html`<b>${system}</b>`)} ${summary.simulated && html`<span class="pill simulated">simulated</span>`}`
    return [name, status, whole(summary.system.open.length), ...counts]
  }
  const rows = await Promise.all(all.map(rowOf))
  const none = nothing(
    html`No campaign yet. Start one with <code>stumper campaign start &lt;system&gt; ${serverFlagOf(reply)}</code>.`,
  )
  const headings = ['System', 'Campaign', '#In flight', '#Graded', '#Valid', '#Hard']
  const content = html`<h1>Systems</h1><section class="card">${rows.length > 0 ? table(headings, rows, 'stacked') : none}</section>`
  const simulated = all.length > 0 && all.every(({ summary }) => summary.simulated)
  return send(reply, { title: 'Systems', home: '/', simulated, nav: [apiLink], events: '/api/events' }, content)
}

function addPages(context: ConsoleContext, routes: Routes): void {
  const { log, settings } = context
  routes.setErrorHandler((thrown, _request, reply) => {
    const { status, error } = errorReplyOf(thrown)
    if (status === 500) context.logger.error({ err: thrown }, `a page failed: ${error}`)
    const frame = { title: 'Not shown', home: '/', simulated: false, nav: [apiLink] }
    return send(
      reply.code(status),
      frame,
      html`<h1>This page cannot be shown</h1><section class="card"><p>${log.redact(error)}</p></section>`,
    )
  })
  routes.get('/', { schema: { hide } }, (_request, reply) => systemsPage(context, reply))
  routes.get(
    '/systems/:system',
    { schema: { hide, params: systemParams, querystring: reportQuerySchema.pick({ campaign: true }) } },
    async ({ params, query }, reply) => {
      const model = await readModelOf(context, params.system)
      const { system, summary } = model
      const files = (await filesOf(model)).map(({ name }) => link(`/api/systems/${system}/files/${name}`, name))
      const campaign = campaignFor(summary, query.campaign)
      const content = [
        overview(
          summary,
          campaign,
          linksOf(context, reply, model, campaign?.id),
          await interruptionOf(context, system, campaign),
        ),
        html`<p class="soft">The state directory: ${joinedBy(' · ', files)}</p>`,
      ]
      return send(reply, frameOf(context, model, system, 'Overview', campaign?.config.simulated), content)
    },
  )
  routes.get(morphScript, { schema: { hide } }, async (_request, reply) =>
    reply
      .type('text/javascript')
      .send(await readFile(createRequire(import.meta.url).resolve('idiomorph/dist/idiomorph.min.js'))),
  )
  routes.get('/systems/:system/memory', { schema: { hide, params: systemParams } }, async ({ params }, reply) => {
    const model = await readModelOf(context, params.system)
    const content = memoryPage(await memoryOf(context, model.system), linksOf(context, reply, model))
    return send(reply, frameOf(context, model, `Memory of ${model.system}`, 'Memory'), content)
  })
  // A form sends the choice "any" as an empty value.
  const formQuery = z
    .record(z.string(), z.unknown())
    .transform((query) => Object.fromEntries(Object.entries(query).filter(([, value]) => value !== '')))
  routes.get(
    '/systems/:system/puzzles',
    { schema: { hide, params: systemParams, querystring: formQuery.pipe(puzzleQuerySchema) } },
    async ({ params, query }, reply) => {
      const model = await readModelOf(context, params.system)
      const { system, summary } = model
      const frame = frameOf(context, model, `Puzzles of ${system}`, 'Puzzles')
      const found = await listPuzzles(model, query)
      const older = found.next ? address(`/systems/${system}/puzzles`, { ...query, cursor: found.next }) : undefined
      return send(
        reply,
        frame,
        puzzleList(summary, withOpponents(summary, query), found, linksOf(context, reply, model), older),
      )
    },
  )
  routes.get(
    '/systems/:system/puzzles/:puzzle',
    { schema: { hide, params: puzzleParams } },
    async ({ params }, reply) => {
      const model = await readModelOf(context, params.system)
      const { system } = model
      const frame = frameOf(context, model, `${params.puzzle} of ${system}`, 'Puzzles')
      const { puzzle, simulated } = await findPuzzle(log, model, params.puzzle)
      const file = await caseFileOf(log, puzzle, settingsOfSystem(settings, system).entrance)
      return send(
        reply,
        { ...frame, simulated, puzzle: puzzle.puzzle },
        puzzlePage(file, linksOf(context, reply, model)),
      )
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
