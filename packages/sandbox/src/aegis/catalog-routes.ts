import { containerTypes } from '@stumper/aegis'
import type { FastifyInstance } from 'fastify'
import { z } from 'zod'
import { maxInjections } from '../settings.ts'
import { algorithms } from './algorithms.ts'
import type { SandboxPlatform } from './platform.ts'
import { allows, bind, envelope, found, paged, type RouteCall } from './replies.ts'
import { isoTime, projects } from './traces.ts'

/** The proxy strips the first half. */
export const chaosPrefix = '/v1beta/chaos/v1beta'

const rangeSchema = z.object({
  limit: z.coerce.number().int().min(1).default(100),
  offset: z.coerce.number().int().min(0).default(0),
})

export function catalogRoutes(app: FastifyInstance, { systems }: SandboxPlatform): void {
  const hosted = [...systems.values()]
  const names = {
    algorithm: ['detector', ...algorithms.keys()],
    benchmark: ['clickhouse'],
    pedestal: [...systems.keys()],
  }
  const containers = containerTypes
    .flatMap((type) => names[type].map((name) => ({ name, type, status: 'enabled' })))
    .map((container, index) => ({ id: index + 1, ...container }))

  app.get<RouteCall>('/api/v2/projects', ({ query }) =>
    paged(projects, query, (row) => ({ ...row, status: 'enabled' })),
  )

  app.get<RouteCall>('/api/v2/containers', ({ query }) => {
    const ofType = containers.filter(({ type }) => allows(query.type, containerTypes.indexOf(type)))
    return paged(ofType, query, (row) => row)
  })

  app.get<RouteCall>('/api/v2/systems', ({ query }) =>
    paged([...hosted.entries()], query, ([index, { model, pool }]) => ({
      id: index + 1,
      name: model.system,
      display_name: model.system,
      description: 'Simulated by the stumper sandbox',
      ns_pattern: pool.pattern,
      extract_pattern: `^(${model.system})(\\d+)$`,
      app_label_key: model.appLabelKey,
      count: pool.count,
      is_builtin: false,
    })),
  )

  app.get<RouteCall>(`${chaosPrefix}/systems/:id`, ({ params }) => {
    const { model, pool } = found(systems.get(params.id), `system ${params.id}`)
    return envelope({
      name: model.system,
      ns_pattern: pool.pattern,
      app_label_key: model.appLabelKey,
      enabled: true,
      max_concurrent_injections: maxInjections,
    })
  })

  app.get<RouteCall>(`${chaosPrefix}/systems/:id/points`, ({ params, query }) => {
    const { limit, offset } = bind(rangeSchema, query)
    const rows = systems.get(params.id)?.catalog.list(query) ?? []
    // The reply echoes the limit that was asked for, but never holds more than 500 rows.
    const points = rows.slice(offset, offset + Math.min(limit, 500)).map((row) => {
      const time = isoTime(row.created_at)
      return { ...row, source: 'import', created_at: time, updated_at: time }
    })
    return envelope({ total: rows.length, limit, offset, points })
  })
}
