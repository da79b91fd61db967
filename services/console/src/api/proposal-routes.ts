import { randomBytes } from 'node:crypto'
import { limitsOf } from '@stumper/backends'
import { hangUpOf } from '@stumper/opponents'
import {
  type Archive,
  explain,
  explanationSchema,
  historyProjection,
  questionSchema,
  specProblems,
  writtenLeafOf,
} from '@stumper/planning'
import { pause, settingsOfSystem, View } from '@stumper/runtime'
import { BadInput, type GuidedSpec, type Leaf, liveCampaign } from '@stumper/shared'
import { z } from 'zod'
import { NotFound } from '../read-model/queries.ts'
import type { ReadModel } from '../read-model/read-model.ts'
import { type Console, readModelOf, systemParams } from './api.ts'
import { type RequestStatus, requestSchema, requestStatusSchema, waitSchema } from './wire.ts'

const tags = ['proposals']
const response = { 200: requestStatusSchema }
const querystring = waitSchema

function leafOf(spec: GuidedSpec, context: Parameters<typeof specProblems>[1]): Leaf {
  const leaf = writtenLeafOf(spec)
  const problems = specProblems(spec, context)
  if (problems.length > 0) throw new BadInput(`${problems.map(({ rule, reason }) => `${rule}: ${reason}`).join('; ')}.`)
  return leaf
}

async function answerTo(
  context: Console,
  model: ReadModel,
  id: string,
  waitS: number,
  hangUp: AbortSignal,
): Promise<RequestStatus> {
  const giveUpAt = Date.now() + waitS * 1000
  for (;;) {
    await model.flush()
    const status = model.summary.requests.find((request) => request.id === id)
    if (!status) throw new NotFound(`${id} is not among the latest proposals for ${model.system}.`)
    if (status.status !== 'waiting' || Date.now() >= giveUpAt || hangUp.aborted || context.signal.aborted) return status
    await pause(context.models.watchMs / 4, hangUp)
  }
}

export function addProposalRoutes(context: Console): void {
  const { routes, log, systems } = context
  routes.post(
    '/api/systems/:system/proposals',
    {
      schema: {
        tags,
        summary: 'Propose a puzzle, which the planner holds to its own rules and caps',
        params: systemParams,
        querystring,
        body: requestSchema,
        response,
      },
    },
    async ({ params, query, body }, reply) => {
      const model = await readModelOf(context, params.system)
      const id = `q-${randomBytes(6).toString('hex')}`
      await systems.update(model.system, (state) => {
        const campaign = liveCampaign(state)
        if (!campaign)
          throw new BadInput(`${state.system} has no unfinished campaign to take the puzzle. Start one first.`)
        const leaves = body.faults.map((spec) => leafOf(spec, { limits: limitsOf(campaign.config.backend) }))
        return { type: 'proposal.requested', data: { campaign: campaign.id, id, leaves, hypothesis: body.hypothesis } }
      })
      return answerTo(context, model, id, query.wait_s, hangUpOf(reply.raw))
    },
  )
  routes.get(
    '/api/systems/:system/proposals/:id',
    {
      schema: {
        tags,
        summary: 'What became of a proposal',
        params: systemParams.extend({ id: z.string().max(64) }),
        querystring,
        response,
      },
    },
    async ({ params, query }, reply) =>
      answerTo(context, await readModelOf(context, params.system), params.id, query.wait_s, hangUpOf(reply.raw)),
  )
  routes.post(
    '/api/systems/:system/explain',
    {
      schema: {
        tags,
        summary: 'Why a puzzle was chosen, or whether faults would be refused',
        params: systemParams,
        body: z.union(questionSchema.options, 'give either `puzzle`, an id, or `faults`, a list of up to 10'),
        response: { 200: explanationSchema },
      },
    },
    async ({ params, body }) => {
      const { system, summary } = await readModelOf(context, params.system)
      const histories = await View.open(log, historyProjection, context.logger)
      await histories.close()
      const archive: Archive = {
        state: summary.system,
        history: histories.get(system),
        loadPuzzle: (ref) => log.loadPuzzle(ref),
        loadObject: (name) => log.objects.get(name),
      }
      const { STUMPER_EXACT_POINTS: exactPoints } = context.settings
      return explain(archive, body, {
        entrance: settingsOfSystem(context.settings, system).entrance,
        exactPoints,
        limitsOf,
      })
    },
  )
}
