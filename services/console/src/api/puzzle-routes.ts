import { postAnswer, requestPuzzle } from '@stumper/operations'
import { operations, type RequestStatus } from '@stumper/operations/table'
import { poll } from '@stumper/runtime'
import { roundFileName, roundFileOf } from '@stumper/shared'
import { findPuzzle, listPuzzles, NotFound } from '../read-model/queries.ts'
import { loadRound } from '../read-model/round-state.ts'
import type { ConsoleContext } from './api.ts'
import { addRoute, type RouteContext } from './operation-routes.ts'

/** Waits up to `waitS` for the planner to accept or refuse it. */
async function proposalStatus(
  { models }: ConsoleContext,
  { system, signal, model }: RouteContext,
  id: string,
  waitS: number,
): Promise<RequestStatus> {
  const look = async (): Promise<RequestStatus> => {
    const status = (await model()).summary.requests.find((request) => request.id === id)
    if (status) return status
    throw new NotFound(`${id} is not among the latest proposals for ${system}.`)
  }
  const settled = await poll({ everyMs: models.watchMs / 4, withinMs: waitS * 1000, signal }, () =>
    look().then((status) => (status.status === 'waiting' ? undefined : status)),
  )
  return settled ?? look()
}

export function addPuzzleRoutes(context: ConsoleContext): void {
  const { log } = context
  addRoute(context, operations.rounds, async ({ model }, { cursor, limit }) => {
    const rounds = []
    for await (const { round, campaign, at, rows } of (await model()).index.newestFirst(
      cursor ? Number(cursor) : undefined,
    )) {
      if (rounds.length === limit) return { rounds, next: `${round + 1}` }
      rounds.push({ round, campaign, at, file: `rounds/${roundFileName(round, at)}`, puzzles: rows })
    }
    return { rounds, next: null }
  })
  addRoute(context, operations.round, async ({ system, model }, { round }) => {
    const indexed = await (await model()).index.get(round)
    const state = indexed && (await loadRound(log, indexed, Number.POSITIVE_INFINITY))
    if (!state) throw new NotFound(`stumper has planned no round ${round} on ${system}.`)
    return roundFileOf(state, [...state.puzzles.values()])
  })
  addRoute(context, operations.puzzles, async ({ model }, query) => listPuzzles(await model(), query))
  addRoute(context, operations.puzzle, async ({ model }, input) => {
    const { puzzle, simulated } = await findPuzzle(log, await model(), input.puzzle)
    return { ...puzzle, simulated }
  })
  addRoute(context, operations.answer, async (route, answer) =>
    postAnswer(route, (await findPuzzle(log, await route.model(), answer.puzzle)).puzzle, answer),
  )
  addRoute(context, operations.propose, async (route, proposal) => {
    await route.model()
    return proposalStatus(context, route, await requestPuzzle(route, proposal), proposal.wait_s)
  })
  addRoute(context, operations.proposal, (route, { id, wait_s }) => proposalStatus(context, route, id, wait_s))
}
