import { randomBytes } from 'node:crypto'
import Fastify from 'fastify'
import { validatorCompiler, type ZodTypeProvider } from 'fastify-type-provider-zod'
import { z } from 'zod'
import type { Lab } from './lab.ts'
import type { Runs } from './runs/runs.ts'
import { runRequestSchema } from './wire.ts'

const params = z.object({ label: z.string().regex(/^[\w-]{1,200}$/) })

/**
 * Serves the lab on loopback, under a path that is a secret, and gives that address. A request names faults and
 * services. It never carries a command or a file's path.
 */
export async function serveLab(lab: Lab, runs: Runs): Promise<string> {
  const root = `/${randomBytes(16).toString('hex')}`
  const run = `${root}/runs/:label`
  const api = Fastify({ routerOptions: { maxParamLength: 200 } })
    .setValidatorCompiler(validatorCompiler)
    .withTypeProvider<ZodTypeProvider>()
  api.get(root, async () => lab.facts)
  api.get(`${root}/normal-window`, () => lab.firstWindow())
  api.get(`${root}/cost`, async () => lab.cost())
  api.put(run, { schema: { params, body: runRequestSchema } }, async (request) =>
    runs.start(request.params.label, request.body),
  )
  api.get(run, { schema: { params } }, async (request) => runs.state(request.params.label) ?? null)
  api.delete(run, { schema: { params } }, async (request) => (await runs.cancel(request.params.label)) ?? null)
  api.get(`${run}/calls-met`, { schema: { params } }, async (request) => runs.callsMet(request.params.label) ?? null)
  return `${await api.listen({ host: '127.0.0.1', port: 0 })}${root}`
}
