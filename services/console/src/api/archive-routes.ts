import { archiveCalls } from '@stumper/operations'
import { hangUpOf } from '@stumper/opponents'
import { type Console, sendLines, servedSystem, systemParams } from './api.ts'
import { limits } from './wire.ts'

/** What `stumper import` and `stumper export` call. Each answers with JSON lines. */
export function addArchiveRoutes(context: Console): void {
  const { routes, log, systems, env } = context
  for (const call of archiveCalls)
    routes.post(
      `/api/systems/:system/archive/${call.name}`,
      {
        bodyLimit: limits.importBytes,
        schema: { tags: ['import and export'], summary: call.summary, params: systemParams, body: call.request },
      },
      ({ params, body }, reply) => {
        const access = { log, systems, env, signal: hangUpOf(reply.raw) }
        return sendLines(context, reply, call.run(access, servedSystem(context, params.system), body))
      },
    )
}
