import swagger from '@fastify/swagger'
import swaggerUi from '@fastify/swagger-ui'
import { limits, type OperationContext } from '@stumper/operations/table'
import type { ServiceContext } from '@stumper/runtime'
import { BadInput, codeOf, messageOf, parseSystemName, Unreachable } from '@stumper/shared'
import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify'
import {
  hasZodFastifySchemaValidationErrors,
  jsonSchemaTransform,
  serializerCompiler,
  validatorCompiler,
  type ZodTypeProvider,
} from 'fastify-type-provider-zod'
import { z } from 'zod'
import { NotFound } from '../read-model/queries.ts'
import type { ReadModel } from '../read-model/read-model.ts'
import type { ReadModels } from '../read-model/read-models.ts'
import type { ConsoleSettings } from '../settings.ts'

export type Routes = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>

export interface ConsoleContext extends ServiceContext<ConsoleSettings> {
  routes: Routes
  models: ReadModels
  offlineCatalog?: OperationContext['offlineCatalog']
}

export const systemParams = z.object({ system: z.string().max(64) })
export const puzzleParams = systemParams.extend({ puzzle: z.string().max(64) })

/** For a client that sends its request slowly. Replies may take as long as they need. */
const requestTimeoutMs = 120_000

/** The system's name, for routes that may bring it into being. */
export function servedSystem({ models }: ConsoleContext, name: string): string {
  const system = parseSystemName(name)
  if (models.serves(system)) return system
  throw new NotFound(`This console serves only ${models.systems().join(', ')}.`)
}

/** Holds every event so far, so a client reads what it has just written. */
export async function readModelOf(context: ConsoleContext, name: string): Promise<ReadModel> {
  const { models, systems } = context
  const system = servedSystem(context, name)
  if (!models.systems().includes(system)) await systems.view.caughtUp()
  if (!models.systems().includes(system))
    throw new NotFound(
      `There has been no campaign on ${system}. Known systems: ${models.systems().join(', ') || 'none'}.`,
    )
  const model = await models.of(system)
  await model.flush()
  return model
}

export function errorReplyOf(error: unknown): { status: number; error: string } {
  if (hasZodFastifySchemaValidationErrors(error)) {
    const problems = error.validation.map(({ instancePath, message }) =>
      [instancePath.slice(1).replaceAll('/', '.'), message].filter(Boolean).join(': '),
    )
    return { status: 400, error: `Bad ${error.validationContext}: ${problems.slice(0, 5).join('; ').slice(0, 1000)}.` }
  }
  if (codeOf(error) === 'FST_ERR_CTP_BODY_TOO_LARGE')
    return { status: 413, error: `A body may have ${limits.bodyBytes} bytes, and an import ${limits.importBytes}.` }
  if (codeOf(error) === 'FST_ERR_CTP_INVALID_MEDIA_TYPE')
    return { status: 415, error: 'Send JSON, with Content-Type: application/json.' }
  const own = error instanceof Error && 'statusCode' in error ? Number(error.statusCode) : 500
  const status =
    error instanceof NotFound ? 404 : error instanceof BadInput ? 400 : error instanceof Unreachable ? 503 : own
  return { status, error: messageOf(error) }
}

export async function prepareApi({ http, log, logger, settings }: ServiceContext<ConsoleSettings>): Promise<Routes> {
  http.server.requestTimeout = requestTimeoutMs
  http.setValidatorCompiler(validatorCompiler)
  http.setSerializerCompiler(serializerCompiler)
  http.setErrorHandler((thrown, request, reply) => {
    const { status, error } = errorReplyOf(thrown)
    if (status === 500) logger.error({ err: thrown }, `${request.method} ${request.routeOptions.url} failed: ${error}`)
    return reply
      .code(status)
      .type('application/json')
      .send({ error: log.redact(error) })
  })
  http.setNotFoundHandler((_request, reply) => reply.code(404).send({ error: 'There is no such route. See /docs.' }))
  await http.register(swagger, {
    openapi: {
      info: { title: 'stumper console', version: '1', description: 'Every failure is answered with `{"error": "…"}`.' },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: settings.STUMPER_CONSOLE_TOKEN ? [{ token: [] }] : [],
    },
    transform: jsonSchemaTransform,
  })
  await http.register(swaggerUi, {
    routePrefix: '/docs',
    theme: { title: 'stumper console' },
    uiConfig: { layout: 'BaseLayout' },
    staticCSP: "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
  })
  return http.withTypeProvider<ZodTypeProvider>()
}
