import { panelName } from '@stumper/analysis'
import { answerSchema, BadInput, roundFileName, roundFileOf, roundFileSchema } from '@stumper/shared'
import { z } from 'zod'
import { findPuzzle, listPuzzles, NotFound } from '../read-model/queries.ts'
import { loadRound } from '../read-model/round-state.ts'
import { type Console, puzzleParams, readModelOf, systemParams } from './api.ts'
import { postedAnswerSchema, puzzlePageSchema, puzzleQuerySchema, roundPageSchema, roundQuerySchema } from './wire.ts'

const tags = ['rounds and puzzles']

function addRoundRoutes(context: Console): void {
  context.routes.get(
    '/api/systems/:system/rounds',
    {
      schema: {
        tags,
        summary: 'Rounds, the newest first',
        params: systemParams,
        querystring: roundQuerySchema,
        response: { 200: roundPageSchema },
      },
    },
    async ({ params, query }) => {
      const { index } = await readModelOf(context, params.system)
      const rounds = []
      for await (const { round, campaign, at, rows } of index.newestFirst(
        query.cursor ? Number(query.cursor) : undefined,
      )) {
        if (rounds.length === query.limit) return { rounds, next: `${round + 1}` }
        rounds.push({ round, campaign, at, file: `rounds/${roundFileName(round, at)}`, puzzles: rows })
      }
      return { rounds, next: null }
    },
  )
  const params = systemParams.extend({ round: z.coerce.number().int().min(0) })
  context.routes.get(
    '/api/systems/:system/rounds/:round',
    { schema: { tags, summary: 'A round, as its round file has it', params, response: { 200: roundFileSchema } } },
    async ({ params }) => {
      const indexed = await (await readModelOf(context, params.system)).index.get(params.round)
      const state = indexed && (await loadRound(context.log, indexed, Number.POSITIVE_INFINITY))
      if (!state) throw new NotFound(`stumper has planned no round ${params.round} on ${params.system}.`)
      return roundFileOf(state, [...state.puzzles.values()])
    },
  )
}

export function addPuzzleRoutes(context: Console): void {
  const { routes, log } = context
  addRoundRoutes(context)
  routes.get(
    '/api/systems/:system/puzzles',
    {
      schema: {
        tags,
        summary: 'Puzzles, the newest first',
        params: systemParams,
        querystring: puzzleQuerySchema,
        response: { 200: puzzlePageSchema },
      },
    },
    async ({ params, query }) => listPuzzles(await readModelOf(context, params.system), query),
  )
  routes.get(
    '/api/systems/:system/puzzles/:puzzle',
    {
      schema: {
        tags,
        summary: 'A puzzle, with its proposal, ending, answers and every revision of its grade',
        params: puzzleParams,
      },
    },
    async ({ params }) => {
      const { puzzle, simulated } = await findPuzzle(log, await readModelOf(context, params.system), params.puzzle)
      return { ...puzzle, simulated }
    },
  )
  routes.post(
    '/api/systems/:system/puzzles/:puzzle/answers',
    {
      schema: {
        tags,
        summary: "Post an RCA agent's answer, which the grader then scores",
        params: puzzleParams,
        body: postedAnswerSchema,
        response: {
          200: z.object({ recorded: z.boolean().describe("False when it repeats the opponent's last answer.") }),
        },
      },
    },
    async ({ params, body }) => {
      if (body.opponent.toLowerCase() === panelName)
        throw new BadInput(`"${panelName}" names the built-in judge. Choose another name.`)
      if (body.status === 'answered' && body.causes.length === 0 && !body.root_causes?.length)
        throw new BadInput('An answer names at least one cause.')
      const { puzzle } = await findPuzzle(log, await readModelOf(context, params.system), params.puzzle)
      if (!puzzle.ending) throw new BadInput(`${puzzle.puzzle} has not ended, so there is nothing to answer yet.`)
      const data = answerSchema.parse(body)
      const recorded = await log.updatePuzzle(puzzle, (current) => {
        const last = current?.answers.findLast(({ opponent }) => opponent === data.opponent)
        return JSON.stringify(last) === JSON.stringify(data) ? undefined : { type: 'puzzle.answered', data }
      })
      return { recorded }
    },
  )
}
