import {
  exclude,
  excludeOptionsSchema,
  regrade,
  regradeOptionsSchema,
  reverify,
  reverifyOptionsSchema,
} from '@stumper/operations'
import { hangUpOf } from '@stumper/opponents'
import { type Console, readModelOf, sendLines, systemParams } from './api.ts'

const schemaOf = <Body>(summary: string, body: Body) => ({
  tags: ['replay'],
  summary,
  description:
    'Answers with JSON lines: one for each change, and last `{"puzzles": N, "changed": N}`. Hanging up stops it.',
  params: systemParams,
  body,
})

export function addReplayRoutes(context: Console): void {
  const { routes, log, env } = context
  routes.post(
    '/api/systems/:system/regrade',
    { schema: schemaOf("Grade puzzles again under this console's rules", regradeOptionsSchema.strict().nullish()) },
    async ({ params, body }, reply) => {
      const { system } = await readModelOf(context, params.system)
      return sendLines(context, reply, regrade(log, system, body ?? {}, { env, signal: hangUpOf(reply.raw) }))
    },
  )
  routes.post(
    '/api/systems/:system/reverify',
    { schema: schemaOf("Rebuild puzzles' profiles from telemetry", reverifyOptionsSchema.strict().nullish()) },
    async ({ params, body }, reply) => {
      const { system } = await readModelOf(context, params.system)
      return sendLines(context, reply, reverify(log, system, body ?? {}, { env, signal: hangUpOf(reply.raw) }))
    },
  )
  routes.post(
    '/api/systems/:system/exclude',
    { schema: schemaOf('Take puzzles out of learning and exports, or put them back', excludeOptionsSchema.strict()) },
    async ({ params, body }, reply) => {
      const { system } = await readModelOf(context, params.system)
      return sendLines(context, reply, exclude(log, system, body, { env, signal: hangUpOf(reply.raw) }))
    },
  )
}
